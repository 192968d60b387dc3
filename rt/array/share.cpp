// A share's numbers go cell by cell, and within a cell in row-major order of its segments.
#include "rt/array/share.hpp"

#include <fmt/core.h>

#include "rt/array/alignment.hpp"
#include "rt/array/view.hpp"

namespace corbel::rt::array {
namespace {

[[noreturn, gnu::cold]] void throw_not_aligned(const loop_array& use, const layout& loop, const layout& slice,
                                               std::string_view problem, std::string_view remedy) {
  throw failure(CORBEL_BAD_ARGUMENT,
                fmt::format("{}{} is not aligned with the loop at {}: {}\n"
                            "  The loop is over {}. The array has {}, and was created at {}.\n  {}",
                            use.is_slice ? "a slice of " : "", use.array.describe(),
                            telemetry::describe_site(use.array.used_at()), problem, describe_indices(loop),
                            describe_indices(slice), telemetry::describe_site(use.array.record().site), remedy));
}

void require_aligned(const loop_array& use, const layout& loop, const layout& slice) {
  const misfit found = misfit_of(loop, slice);
  if (found != misfit::none) {
    constexpr std::array<std::string_view, 5> problems{"", "it has another rank", "it lacks some of the loop's indices",
                                                       "it has some of the loop's indices on other locales",
                                                       "its tiles cut through the loop's"};
    throw_not_aligned(use, loop, slice, problems[static_cast<std::size_t>(found)],
                      "Loop over the array's domain or a slice of it, assign it to an array over the loop's domain, or "
                      "reach it through get and put.");
  }
  if (writes(use.intent) && slice.is_replicated() && loop.copies != slice.copies && loop.size() != 0) {
    throw_not_aligned(use, loop, slice, "it is replicated, and the loop would not write every copy",
                      "Write it in a loop over its own domain, or by assign or put.");
  }
}

// The commonest way to be aligned on one locale, where a loop may be short enough for the full check to show.
bool is_within_only_cell(const layout& loop, const layout& array) noexcept {
  if (loop.rank != array.rank || loop.first_cell != array.first_cell || loop.table != nullptr ||
      array.table != nullptr || loop.copies != 1 || array.copies != 1) {
    return false;
  }
  for (std::size_t d = 0; d < loop.rank; ++d) {
    const corbel_range wanted = loop.dimensions[d].indices.bounds();
    const progression& held = array.dimensions[d].indices;
    if (loop.dimensions[d].parts.cells != 1 || array.dimensions[d].parts.cells != 1 || wanted.first < held.first ||
        wanted.last > held.first + held.count) {
      return false;
    }
  }
  return true;
}

// The run that starts `offset` ordinals into a list of segments, and its repeats.
segment stretch_at(const segment_list& segments, std::int64_t offset) noexcept {
  const segment* next = segments.data();
  for (; offset >= next->size(); ++next) offset -= next->size();
  const std::int64_t repeat = next->repeats == 1 ? 0 : offset / next->length;
  const std::int64_t within = offset - repeat * next->length;
  const std::int64_t first = next->first + repeat * next->period + within;
  if (within != 0) return {first, next->length - within, 1, 0};
  return {first, next->length, next->repeats - repeat, next->period};
}

}  // namespace

loop_array& share::add(const array_name& name, const corbel_selection* given, int intent) {
  loop_array& use = arrays_.emplace_back(name, given, intent, site_);
  for (const dimension& each : use.array.indices().all()) has_cyclic_array_ |= each.parts.is_cyclic();
  return use;
}

void share::add_checked(std::span<const corbel_array_use> uses) {
  arrays_.reserve(uses.size());
  for (const corbel_array_use& each : uses) {
    require_intent(each.intent);
    const loop_array& use = add(name_of(each.array), each.selection, each.intent);
    if (use.is_slice) {
      require_aligned(use, indices_, layout_of(use.array.indices(), use.chosen));
    } else if (!is_within_only_cell(indices_, use.array.indices())) {
      require_aligned(use, indices_, use.array.indices());
    }
  }
}

// An array that is aligned can only cut a run further if it is cyclic in another way than the loop.
segment_list share::segments_along(std::size_t d, int cell) const {
  const dimension& loop = indices_.dimensions[d];
  segment_list own = segments_in({&loop, cell});
  boost::container::small_vector<dimension, 1> others;
  for (const loop_array& use : arrays_) {
    const std::size_t in_array = use.is_slice ? use.chosen.dimension_of(d) : d;
    if (own.empty() || !use.array.indices().dimensions[in_array].parts.is_cyclic()) continue;
    const dimension met = along_loop(loop.indices, use.chosen.met_in(use.array.indices(), in_array));
    if (!met.parts.cuts_as(loop.parts) || met.indices != loop.indices) others.push_back(met);
  }
  if (others.empty()) return own;
  std::vector<cell_along> cells{{&loop, cell}};
  for (const dimension& each : others)
    cells.push_back({&each, each.parts.cell_of(each.indices.position(own[0].first))});
  return segments_in(cells, repeating::by_tiles);
}

std::int64_t share::find_segments(segment_list& found, std::size_t d, int cell) const {
  const auto& [along, parts] = indices_.dimensions[d];
  if (parts.is_cyclic() || has_cyclic_array_) return size_of(found = segments_along(d, cell));
  const corbel_range own = parts.cells == 1 ? corbel_range{0, along.count} : along.ordinals_at(parts.run_of(cell));
  found.push_back({own.first, own.last - own.first, 1, 0});
  return own.last - own.first;
}

void share::number_indices(int locale) {
  if (indices_.size() == 0) return;
  indices_.for_each_cell_of(locale, [&](const cell_place& place) {
    own_cell& cell = cells_.emplace_back();
    cell.first_number = size_;
    std::int64_t count = 1;
    for (std::size_t d = 0; d < indices_.rank && count != 0; ++d) {
      cell.counts[d] = find_segments(cell.segments.emplace_back(), d, place[d]);
      count *= cell.counts[d];
    }
    size_ += count;
    if (count == 0) cells_.pop_back();
  });
}

void share::view_of(const loop_array& use, const by_dimension<std::int64_t>& ordinals,
                    corbel_view& view) const noexcept {
  by_dimension<std::int64_t> in_slice{};
  for (std::size_t d = 0; d < indices_.rank; ++d) {
    in_slice[d] = use.chosen[d].ordinal_of(indices_.dimensions[d].indices.index(ordinals[d]));
  }
  view_at(view, use.array, use.chosen, in_slice, use.intent);
}

void share::take_chunk(corbel_range& numbers, corbel_chunk& chunk, corbel_view* views) const noexcept {
  if (whole_ != nullptr) [[unlikely]] {
    corbel_range in_whole{numbers.first + first_number_, numbers.last + first_number_};
    whole_->take_chunk(in_whole, chunk, views);
    numbers.first = in_whole.first - first_number_;
    for (corbel_view& view : std::span(views, narrows_ ? arrays().size() : 0)) {
      std::copy_n(chunk.indices, indices_.rank, view.indices);
      if (view.advance == 0) view.indices[indices_.rank - 1].last += (chunk.repeats - 1) * chunk.period;
    }
    return;
  }
  const own_cell& cell = *(std::ranges::upper_bound(cells_, numbers.first, {}, &own_cell::first_number) - 1);
  const std::int64_t left = numbers.last - numbers.first;
  const std::size_t last = indices_.rank - 1U;
  by_dimension<std::int64_t> ordinals{};
  std::int64_t rest = numbers.first - cell.first_number;
  std::int64_t taken = 1;
  std::int64_t period = 0;
  // While the chunk has all of each later dimension, it may take more than one index of this one.
  bool has_all_so_far = true;
  for (std::size_t d = last + 1; d-- > 0;) {
    const progression& along = indices_.dimensions[d].indices;
    const std::int64_t offset = d == 0 ? rest : rest % cell.counts[d];
    if (d != 0) rest /= cell.counts[d];
    segment runs = stretch_at(cell.segments[d], offset);
    const std::int64_t most = has_all_so_far ? (taken == 1 ? left : left / taken) : 1;
    if (d != last) {
      runs = {runs.first, along.step == 1 ? std::min(runs.length, most) : 1, 1, 0};
    } else if (runs.length > 1 && along.step != 1) {
      runs = {runs.first, 1, std::min(runs.length, most), 1};
    } else if (runs.size() > most) {
      runs = {runs.first, std::min(runs.length, most), std::max<std::int64_t>(most / runs.length, 1), runs.period};
    }
    if (d == last) {
      chunk.repeats = runs.repeats;
      period = runs.repeats > 1 ? runs.period : 0;
      chunk.period = period * along.step;
    }
    ordinals[d] = runs.first;
    chunk.indices[d] = {along.index(runs.first), along.index(runs.first) + runs.length};
    taken *= runs.size();
    has_all_so_far = has_all_so_far && runs.size() == cell.counts[d];
  }
  numbers.first += taken;

  for (const loop_array& use : arrays_) {
    corbel_view& view = *views++;
    if (!use.is_slice && view_uncut(view, use.array, chunk.indices, use.intent)) continue;
    view_of(use, ordinals, view);
    if (period == 0) continue;
    by_dimension<std::int64_t> further = ordinals;
    further[last] += period;
    corbel_view next;
    view_of(use, further, next);
    view.advance = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(next.base) -
                                             reinterpret_cast<std::uintptr_t>(view.base));
  }
}

}  // namespace corbel::rt::array

int64_t corbel_share_size(const corbel_share* share) noexcept { return share->size(); }

int corbel_share_next(const corbel_share* share, corbel_range* numbers, corbel_chunk* chunk,
                      corbel_view* views) noexcept {
  numbers->last = std::min(numbers->last, share->size());
  if (numbers->first < 0 || numbers->first >= numbers->last) return 0;
  share->take_chunk(*numbers, *chunk, views);
  return 1;
}
