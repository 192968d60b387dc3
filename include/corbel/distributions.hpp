// The ways to make a domain. Each takes a range or a box, and sends no message. <corbel/abi/domain.h> has the rules.
#pragma once

#include <corbel/domain.hpp>
#include <cstddef>
#include <vector>

namespace corbel {
inline namespace v1 {

// What may be said besides, as in `block(indices, {.locales = {2, 3}})`. Each list may be left empty.
struct distribution_options {
  // Those that take part, in row-major order of the grid. By default, all.
  std::vector<int> locales = {};
  // How many locales each dimension has; 0 lets Corbel choose.
  std::vector<int> grid = {};
  // For `block` and `stencil`, in place of a grid: for each dimension, where each run but the first begins.
  std::vector<std::vector<index_t>> boundaries = {};
  // For `stencil`: for each dimension, whether its halo wraps round.
  std::vector<bool> periodic = {};
};

namespace detail {

// A size for each dimension: a point, `{a, b}`, or one integer for all.
template <std::size_t R>
struct sizes : position<R> {
  using position<R>::position;
  constexpr sizes(std::integral auto each) noexcept
    requires(R > 1)
      : position<R>(point<R>{}) {
    this->fill(static_cast<index_t>(each));
  }
};

// Keeps a parameter from taking part in deduction, so that the indices alone decide the rank.
template <std::size_t R>
using sizes_for = std::type_identity_t<sizes<R>>;

inline corbel_distribution distribution_of_kind(int kind) noexcept {
  corbel_distribution how{};
  how.size = sizeof how;
  how.kind = kind;
  return how;
}

inline corbel_domain distribute(std::size_t rank, const corbel_range* indices, corbel_distribution how,
                                const distribution_options& given, site where) {
  for (const std::size_t count : {given.grid.size(), given.boundaries.size(), given.periodic.size()}) {
    if (count != 0 && count != rank) {
      throw_error(CORBEL_BAD_ARGUMENT,
                  "a distribution's grid, boundaries and periodic need one entry for each dimension");
    }
  }
  if (!given.grid.empty() && !given.boundaries.empty()) {
    throw_error(CORBEL_BAD_ARGUMENT, "a distribution's boundaries imply its grid, so give only one of the two");
  }
  std::vector<int> grid = given.grid;
  std::vector<index_t> boundaries;
  for (const std::vector<index_t>& along : given.boundaries) {
    grid.push_back(static_cast<int>(along.size()) + 1);
    boundaries.insert(boundaries.end(), along.begin(), along.end());
  }
  for (std::size_t d = 0; d < given.periodic.size(); ++d) how.periodic |= given.periodic[d] ? 1U << d : 0U;
  how.locale_count = static_cast<int>(given.locales.size());
  if (!given.locales.empty()) how.locales = given.locales.data();
  if (!grid.empty()) how.grid = grid.data();
  if (!boundaries.empty()) how.boundaries = boundaries.data();
  corbel_domain made;
  check(corbel_domain_make(&made, static_cast<int>(rank), indices, &how, where.handle()));
  return made;
}

template <std::size_t R>
domain<R> distribute(const box<R>& indices, const corbel_distribution& how, const distribution_options& given,
                     site where) {
  return domain<R>(detail::distribute(R, detail::to_c(indices).data(), how, given, where));
}

}  // namespace detail

// All on this locale. An array over it sends no message to be made or freed.
template <std::size_t R>
[[nodiscard]] domain<R> local(const box<R>& indices, site where = std::source_location::current()) {
  return detail::distribute(indices, detail::distribution_of_kind(CORBEL_LOCAL), {}, where);
}

// One box for each locale of a grid. Along a dimension, their sizes differ by one at most.
template <std::size_t R>
[[nodiscard]] domain<R> block(const box<R>& indices, const distribution_options& given = {},
                              site where = std::source_location::current()) {
  return detail::distribute(indices, detail::distribution_of_kind(CORBEL_BLOCK), given, where);
}

// As `block`. Round its box, each locale also keeps copies of the elements up to `halo` away.
template <std::size_t R>
[[nodiscard]] domain<R> stencil(const box<R>& indices, const detail::sizes_for<R>& halo,
                                const distribution_options& given = {}, site where = std::source_location::current()) {
  corbel_distribution how = detail::distribution_of_kind(CORBEL_BLOCK);
  how.halo = halo.data();
  return detail::distribute(indices, how, given, where);
}

// Tiles of that size, dealt to a grid of locales in turn along each dimension, as in ScaLAPACK.
template <std::size_t R>
[[nodiscard]] domain<R> block_cyclic(const box<R>& indices, const detail::sizes_for<R>& tile,
                                     const distribution_options& given = {},
                                     site where = std::source_location::current()) {
  corbel_distribution how = detail::distribution_of_kind(CORBEL_CYCLIC);
  how.tile = tile.data();
  return detail::distribute(indices, how, given, where);
}

template <std::size_t R>
[[nodiscard]] domain<R> cyclic(const box<R>& indices, const distribution_options& given = {},
                               site where = std::source_location::current()) {
  return corbel::block_cyclic(indices, 1, given, where);
}

// Each locale has every index.
template <std::size_t R>
[[nodiscard]] domain<R> replicated(const box<R>& indices, const distribution_options& given = {},
                                   site where = std::source_location::current()) {
  return detail::distribute(indices, detail::distribution_of_kind(CORBEL_REPLICATED), given, where);
}

// Tiles of that size, numbered from 0 in each dimension. `owner(ti, tj, ...)` gives each its locale. It is called here
// and now, once for each, so it may capture anything.
template <std::size_t R, class Owner>
[[nodiscard]] domain<R> tiled(const box<R>& indices, const detail::sizes_for<R>& tile, Owner owner,
                              site where = std::source_location::current()) {
  corbel_distribution how = detail::distribution_of_kind(CORBEL_TILED);
  how.tile = tile.data();
  how.context = static_cast<void*>(&owner);
  how.owner = [](void* context, const index_t* numbers, int* locale) {
    return detail::invoke_body(
        [&] { *locale = static_cast<int>(std::apply(*static_cast<Owner*>(context), detail::point_from<R>(numbers))); });
  };
  return detail::distribute(indices, how, {}, where);
}

// The same for a range.
[[nodiscard]] inline domain<1> local(range indices, site where = std::source_location::current()) {
  return corbel::local(box<1>(indices), where);
}
[[nodiscard]] inline domain<1> block(range indices, const distribution_options& given = {},
                                     site where = std::source_location::current()) {
  return corbel::block(box<1>(indices), given, where);
}
[[nodiscard]] inline domain<1> stencil(range indices, const detail::sizes<1>& halo,
                                       const distribution_options& given = {},
                                       site where = std::source_location::current()) {
  return corbel::stencil(box<1>(indices), halo, given, where);
}
[[nodiscard]] inline domain<1> block_cyclic(range indices, const detail::sizes<1>& tile,
                                            const distribution_options& given = {},
                                            site where = std::source_location::current()) {
  return corbel::block_cyclic(box<1>(indices), tile, given, where);
}
[[nodiscard]] inline domain<1> cyclic(range indices, const distribution_options& given = {},
                                      site where = std::source_location::current()) {
  return corbel::cyclic(box<1>(indices), given, where);
}
[[nodiscard]] inline domain<1> replicated(range indices, const distribution_options& given = {},
                                          site where = std::source_location::current()) {
  return corbel::replicated(box<1>(indices), given, where);
}
template <class Owner>
[[nodiscard]] domain<1> tiled(range indices, const detail::sizes<1>& tile, Owner owner,
                              site where = std::source_location::current()) {
  return corbel::tiled(box<1>(indices), tile, std::move(owner), where);
}

}  // namespace v1
}  // namespace corbel
