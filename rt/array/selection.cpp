// Making slices, and their domains.
#include "rt/array/selection.hpp"

#include <fmt/core.h>

#include <cstring>

#include "rt/array/distribute.hpp"
#include "rt/array/held_array.hpp"
#include "rt/array/outcome.hpp"

namespace corbel::rt::array {

static_assert(sizeof(selection) == sizeof(corbel_selection));

selection selection_of(const layout& array, const corbel_selection* given) {
  selection chosen;
  if (is_whole(given)) {
    chosen.array_rank = array.rank;
    chosen.kept = (1U << array.rank) - 1;
    for (std::size_t d = 0; d < array.rank; ++d) {
      chosen.along[d] = {array.dimensions[d].indices.first, array.dimensions[d].indices.count, 1, 0, 1};
    }
    return chosen;
  }
  std::memcpy(&chosen, given, sizeof chosen);
  bool fits = chosen.array_rank == array.rank && chosen.kept != 0 && chosen.kept >> array.rank == 0;
  for (std::size_t d = 0; fits && d < array.rank; ++d) {
    const progression& each = chosen.along[d];
    fits = each.step > 0 && each.pace > 0 && each.at >= 0 && each.count >= 0 &&
           each.ordinals_at({0, array.dimensions[d].indices.count}).last == each.count;
  }
  if (!fits) throw failure(CORBEL_BAD_ARGUMENT, "a selection is used with another array than it was made for");
  return chosen;
}

layout layout_of(const layout& array, const selection& chosen) noexcept {
  layout slice;
  std::memcpy(&slice, &array, offsetof(layout, dimensions));
  slice.rank = 0;
  for (std::size_t d = 0; d < array.rank; ++d) {
    const dimension met = chosen.met_in(array, d);
    if (chosen.keeps(d)) {
      slice.dimensions[slice.rank++] = met;
    } else {
      slice.first_cell += met.parts.cell_of(met.indices.at) * met.parts.weight;
    }
  }
  return slice;
}

namespace {

// Runs `change(selection, refuse)` on a copy of `from`. `refuse(status, what was asked)` throws.
template <class Change>
corbel_status derive(corbel_selection* made, const corbel_array& name, const corbel_selection* from, corbel_site site,
                     Change change) noexcept {
  return attempt("taking a slice", [&] {
    const held_array array(name_in_force(name), telemetry::id_of(site));
    const selection before = selection_of(array.indices(), from);
    selection after{before.array_rank, before.kept, {}};
    std::copy_n(before.along.begin(), before.array_rank, after.along.begin());
    change(after, [&](corbel_status status, const std::string& asked) {
      throw array.misuse(status, fmt::format("{} {}, which has the indices {}", asked, array.describe(from),
                                             describe_indices(layout_of(array.indices(), before))));
    });
    *made = std::bit_cast<corbel_selection>(after);
  });
}

bool stays_within(const progression& own, corbel_range wanted, std::int64_t step) noexcept {
  if (wanted.last <= wanted.first) return true;
  const std::uint64_t span = static_cast<std::uint64_t>(wanted.last - 1) - static_cast<std::uint64_t>(wanted.first);
  const std::int64_t highest = wanted.last - 1 - static_cast<std::int64_t>(span % static_cast<std::uint64_t>(step));
  if (own.count == 0 || wanted.first < own.first) return false;
  // Up to the next index of a stride is within it, as in slice({0, 10}) of 0, 3, 6, 9.
  const std::int64_t last = own.index(own.count - 1);
  return highest <= last ||
         static_cast<std::uint64_t>(highest) - static_cast<std::uint64_t>(last) < static_cast<std::uint64_t>(own.step);
}

}  // namespace
}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_select_indices(corbel_selection* made, corbel_array array, const corbel_selection* from,
                                    const corbel_range* indices, const int64_t* steps, corbel_site site) noexcept {
  return derive(made, array, from, site, [&](selection& chosen, const auto& refuse) {
    const std::span wanted(indices, chosen.rank());
    const bool is_empty = std::ranges::any_of(wanted, [](corbel_range each) { return each.last <= each.first; });
    for (std::size_t d = 0; d < wanted.size(); ++d) {
      const std::int64_t step = steps != nullptr ? steps[d] : 1;
      if (step < 1) refuse(CORBEL_BAD_ARGUMENT, "a stride must be positive, to slice");
      if (!is_empty && !stays_within(chosen[d], wanted[d], step)) {
        refuse(CORBEL_OUT_OF_RANGE, fmt::format("the slice {} reaches outside", describe_box(wanted)));
      }
      chosen[d] = chosen[d].narrowed(wanted[d], step);
    }
  });
}

corbel_status corbel_select_fixed(corbel_selection* made, corbel_array array, const corbel_selection* from,
                                  int dimension, int64_t index, corbel_site site) noexcept {
  return derive(made, array, from, site, [&](selection& chosen, const auto& refuse) {
    const auto own = static_cast<std::size_t>(dimension);
    if (chosen.rank() < 2 || own >= chosen.rank()) {
      refuse(CORBEL_BAD_ARGUMENT, fmt::format("dimension {} cannot be dropped from", dimension));
    }
    progression& along = chosen[own];
    const std::int64_t ordinal = along.ordinal_of(index);
    if (ordinal < 0) refuse(CORBEL_OUT_OF_RANGE, fmt::format("index {} of dimension {} is outside", index, dimension));
    along = {index, 1, 1, along.position(ordinal), 1};
    chosen.kept &= ~(1U << chosen.dimension_of(own));
  });
}

corbel_status corbel_select_reindexed(corbel_selection* made, corbel_array array, const corbel_selection* from,
                                      const corbel_range* indices, corbel_site site) noexcept {
  return derive(made, array, from, site, [&](selection& chosen, const auto& refuse) {
    const std::span wanted(indices, chosen.rank());
    count_indices(static_cast<int>(wanted.size()), indices);
    for (std::size_t d = 0; d < wanted.size(); ++d) {
      if (std::max(wanted[d].first, wanted[d].last) - wanted[d].first != chosen[d].count) {
        refuse(CORBEL_BAD_ARGUMENT, fmt::format("the new indices {} have another shape than", describe_box(wanted)));
      }
      chosen[d].first = wanted[d].first;
      chosen[d].step = 1;
    }
  });
}

corbel_status corbel_array_domain(corbel_array array, const corbel_selection* selection, corbel_domain* domain,
                                  corbel_site site) noexcept {
  return attempt("an array's domain", [&] {
    const held_array held(name_in_force(array), telemetry::id_of(site));
    *domain = domain_of(layout_of(held.indices(), selection_of(held.indices(), selection)));
  });
}
