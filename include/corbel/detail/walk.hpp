// Numbering the points of an index set, so that a loop over any of them is cut like a loop over a range.
#pragma once

#include <corbel/range.hpp>

#include <algorithm>
#include <cstdint>
#include <tuple>

namespace corbel {
inline namespace v1 {
namespace detail {

// `visit(first, last, f)` calls f with the indices of each point from that position up to that position.
class range_walk {
 public:
  explicit range_walk(range indices) noexcept : indices_(indices) {}
  [[nodiscard]] range positions() const noexcept { return indices_; }

  template <class F>
  [[gnu::always_inline]] static void visit(index_t first, index_t last, const F& f) {
    for (index_t i = first; i < last; ++i) f(index_t{i});
  }

 private:
  range indices_;
};

// Positions go through the points in row-major order. The arithmetic is unsigned, so no bound can overflow it.
template <std::size_t R, bool Strided>
class box_walk {
 public:
  box_walk(const box<R>& bounds, const point<R>& steps) {
    bool too_many = false;
    for (std::size_t d = 0; d < R; ++d) {
      firsts_[d] = static_cast<std::uint64_t>(bounds[d].first);
      steps_[d] = static_cast<std::uint64_t>(steps[d]);
      counts_[d] =
          bounds[d].empty() ? 0 : (static_cast<std::uint64_t>(bounds[d].last) - firsts_[d] - 1) / steps_[d] + 1;
      too_many = (__builtin_mul_overflow(total_, counts_[d], &total_) || too_many);
    }
    if (too_many && std::ranges::count(counts_, 0U) == 0) {
      throw_error(CORBEL_BAD_ARGUMENT, "a loop over a box or a stride must have fewer than 2^63 points");
    }
  }

  [[nodiscard]] range positions() const noexcept { return {0, total_}; }

  template <class F>
  [[gnu::always_inline]] void visit(index_t first, index_t last, const F& f) const {
    std::array<std::uint64_t, R> at{};
    auto rest = static_cast<std::uint64_t>(first);
    for (std::size_t d = R; d-- > 0; rest /= counts_[d]) at[d] = rest % counts_[d];

    for (auto left = static_cast<std::uint64_t>(last - first); left > 0;) {
      const std::uint64_t run = std::min(left, counts_[R - 1] - at[R - 1]);
      visit_row(at, static_cast<index_t>(run), f, std::make_index_sequence<R - 1>{});
      left -= run;
      at[R - 1] = 0;
      for (std::size_t d = R - 1; d-- > 0 && ++at[d] == counts_[d];) at[d] = 0;
    }
  }

 private:
  [[nodiscard]] index_t index_at(std::size_t d, std::uint64_t position) const noexcept {
    return static_cast<index_t>(firsts_[d] + position * (Strided ? steps_[d] : 1));
  }

  template <class F, std::size_t... Outer>
  [[gnu::always_inline]] void visit_row(const std::array<std::uint64_t, R>& at, index_t run, const F& f,
                                        std::index_sequence<Outer...> /*all*/) const {
    [[maybe_unused]] const point<R> row{index_at(Outer, at[Outer])..., 0};
    const index_t start = index_at(R - 1, at[R - 1]);
    for (index_t k = 0; k < run; ++k) {
      f(index_t{row[Outer]}..., Strided ? index_at(R - 1, at[R - 1] + static_cast<std::uint64_t>(k)) : start + k);
    }
  }

  std::array<std::uint64_t, R> firsts_{};
  std::array<std::uint64_t, R> steps_{};
  std::array<std::uint64_t, R> counts_{};
  index_t total_ = 1;
};

inline range_walk walk_of(range indices) noexcept { return range_walk(indices); }

template <std::size_t R>
box_walk<R, false> walk_of(const box<R>& indices) {
  point<R> ones;
  ones.fill(1);
  return {indices, ones};
}

template <std::size_t R>
box_walk<R, true> walk_of(const strided<R>& indices) {
  return {indices.bounds, indices.steps};
}

template <class Indices>
concept index_set = requires(const Indices& indices) { detail::walk_of(indices); };

template <class Indices>
inline constexpr std::size_t rank_of_set = 1;
template <template <std::size_t> class Set, std::size_t R>
inline constexpr std::size_t rank_of_set<Set<R>> = R;

}  // namespace detail
}  // namespace v1
}  // namespace corbel
