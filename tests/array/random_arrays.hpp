// Random arrays and slices, each beside a plain serial one that says what it should hold.
#pragma once

#include <rapidcheck.h>

#include <corbel/array.hpp>
#include <corbel/job.hpp>
#include <numeric>
#include <string>
#include <vector>

namespace random_arrays {

using corbel::box;
using corbel::index_t;
using corbel::point;

// From `low` to `high`, both included, whatever RapidCheck's size.
inline index_t pick(index_t low, index_t high) { return *rc::gen::resize(100, rc::gen::inRange(low, high + 1)); }
inline bool one_in(index_t chances) { return pick(1, chances) == chances; }
inline int pick_locale() { return static_cast<int>(pick(0, corbel::num_locales() - 1)); }

template <class T>
T element_for(index_t number) {
  if constexpr (std::is_same_v<T, std::string>) {
    return std::string(static_cast<std::size_t>(number % 23), 'x') + std::to_string(number);
  } else {
    return static_cast<T>(number);
  }
}

inline std::vector<int> some_locales() {
  std::vector<int> all(static_cast<std::size_t>(corbel::num_locales()));
  std::iota(all.begin(), all.end(), 0);
  for (index_t i = std::ssize(all) - 1; i > 0; --i) std::iter_swap(all.begin() + i, all.begin() + pick(0, i));
  all.resize(static_cast<std::size_t>(pick(1, std::ssize(all))));
  return all;
}

template <std::size_t R>
box<R> box_with_at_least(const point<R>& least) {
  box<R> indices;
  for (std::size_t d = 0; d < R; ++d) {
    const index_t first = pick(-20, 20);
    indices.ranges[d] = {first, first + least[d] + (one_in(4) ? 0 : pick(0, R == 1 ? 200 : 36 / (R * R)))};
  }
  return indices;
}

template <std::size_t R>
corbel::distribution_options placement_for(const box<R>& indices, bool may_have_boundaries) {
  corbel::distribution_options where;
  if (one_in(2)) where.locales = some_locales();
  const int locales = where.locales.empty() ? corbel::num_locales() : static_cast<int>(where.locales.size());
  const auto cut = static_cast<std::size_t>(pick(0, R - 1));
  if (may_have_boundaries && one_in(3)) {
    where.boundaries.resize(R);
    for (int run = 1; run < locales; ++run)
      where.boundaries[cut].push_back(pick(indices[cut].first, indices[cut].last));
    std::ranges::sort(where.boundaries[cut]);
  } else if (one_in(3)) {
    where.grid.assign(R, 1);
    where.grid[cut] = 0;
  }
  return where;
}

template <std::size_t R>
corbel::domain<R> domain_over(const box<R>& indices) {
  point<R> sizes{};
  for (index_t& each : sizes) each = one_in(6) ? pick(1, 40) : pick(1, 4);
  switch (pick(0, 8)) {
    case 0:
      return corbel::local(indices);
    case 1:
    case 2:
      return corbel::block(indices, placement_for(indices, true));
    case 3:
      return corbel::cyclic(indices, placement_for(indices, false));
    case 4:
    case 5:
      return corbel::block_cyclic(indices, sizes, placement_for(indices, false));
    case 6:
      return corbel::stencil(indices, pick(1, 2), placement_for(indices, true));
    case 7:
      return corbel::replicated(indices, {.locales = one_in(2) ? some_locales() : std::vector<int>()});
    default:
      return corbel::tiled(indices, sizes, [salt = pick(0, 99)](auto... tile) {
        index_t mixed = salt;
        ((mixed = (mixed * 31 + tile * 17 + 5) % 1009), ...);
        return mixed % corbel::num_locales();
      });
  }
}

template <std::size_t R>
point<R> first_of(const box<R>& indices) {
  point<R> first{};
  for (std::size_t d = 0; d < R; ++d) first[d] = indices[d].first;
  return first;
}

// A slice, and along each dimension its indices and where they are in the serial array.
template <class T, std::size_t R>
struct mirrored_slice {
  corbel::strided_slice<T, R> items;
  std::vector<T>* serial;
  index_t start = 0;
  point<R> counts{}, firsts{}, steps{}, strides{};

  // Calls `visit(point, serial element)` in row-major order.
  template <class Visit>
  void for_each(Visit visit) const {
    index_t total = 1;
    for (const index_t count : counts) total *= count;
    for (index_t number = 0; number < total; ++number) {
      point<R> at{};
      index_t place = start;
      index_t rest = number;
      for (std::size_t d = R; d-- > 0; rest /= counts[d]) {
        at[d] = firsts[d] + rest % counts[d] * steps[d];
        place += rest % counts[d] * strides[d];
      }
      visit(at, serial->at(static_cast<std::size_t>(place)));
    }
  }

  [[nodiscard]] std::vector<T> expected() const {
    std::vector<T> all;
    for_each([&](const point<R>&, const T& element) { all.push_back(element); });
    return all;
  }

  // A random slice of it with those counts, which fit. Some are strided twice, and some get other indices.
  [[nodiscard]] mirrored_slice narrowed(const point<R>& wanted) const {
    mirrored_slice part = *this;
    corbel::strided<R> chosen{};
    box<R> renumbered;
    for (std::size_t d = 0; d < R; ++d) {
      const index_t room = counts[d] - 1;
      const index_t every = wanted[d] <= 1 || one_in(2) ? 1 : pick(1, room / (wanted[d] - 1));
      const index_t skipped = wanted[d] == 0 ? 0 : pick(0, room - (wanted[d] - 1) * every);
      part.start += skipped * strides[d];
      part.counts[d] = wanted[d];
      part.firsts[d] += skipped * steps[d];
      chosen.steps[d] = part.steps[d] *= every;
      part.strides[d] *= every;
      chosen.bounds.ranges[d] = {part.firsts[d], part.firsts[d] + (wanted[d] - 1) * part.steps[d] + 1};
      const index_t first = pick(-9, 9);
      renumbered.ranges[d] = {first, first + wanted[d]};
    }
    part.items = items.slice(chosen);
    if (one_in(3)) {
      part.items = part.items.reindex(renumbered);
      part.firsts = first_of(renumbered);
      part.steps.fill(1);
    }
    return part;
  }

  [[nodiscard]] mirrored_slice with_shape(const point<R>& wanted) const {
    point<R> between{};
    for (std::size_t d = 0; d < R; ++d) between[d] = pick(wanted[d], counts[d]);
    return one_in(3) ? narrowed(between).narrowed(wanted) : narrowed(wanted);
  }

  template <std::size_t D>
  [[nodiscard]] mirrored_slice<T, R - 1> fixed() const {
    const index_t ordinal = pick(0, counts[D] - 1);
    mirrored_slice<T, R - 1> part{items.template fix<D>(firsts[D] + ordinal * steps[D]), serial,
                                  start + ordinal * strides[D]};
    for (std::size_t d = 0; d + 1 < R; ++d) {
      const std::size_t from = d < D ? d : d + 1;
      part.counts[d] = counts[from];
      part.firsts[d] = firsts[from];
      part.steps[d] = steps[from];
      part.strides[d] = strides[from];
    }
    return part;
  }
};

template <class T, std::size_t R>
struct mirrored_array {
  // Sometimes it is over a slice of a larger domain.
  mirrored_array(const point<R>& least, index_t first_number) : indices(box_with_at_least(least)) {
    box<R> larger = indices;
    if (one_in(4)) {
      for (corbel::range& each : larger.ranges) each = {each.first - pick(0, 5), each.last + pick(0, 5)};
    }
    items = {domain_over(larger).slice(indices), "random"};
    for (index_t i = 0; i < indices.size(); ++i) serial.push_back(element_for<T>(first_number + i));
    items.put(first_of(indices), serial);
  }

  [[nodiscard]] mirrored_slice<T, R> whole() {
    mirrored_slice<T, R> all{items.ref(), &serial};
    index_t stride = 1;
    for (std::size_t d = R; d-- > 0; stride *= indices[d].size()) {
      all.counts[d] = indices[d].size();
      all.firsts[d] = indices[d].first;
      all.steps[d] = 1;
      all.strides[d] = stride;
    }
    return all;
  }

  // As each locale reads it, so that every copy of a replicated one is seen.
  void require_agreement() const {
    for (int locale = 0; locale < corbel::num_locales(); ++locale) {
      const auto read = [all = items.ref(), first = first_of(indices), count = serial.size()] {
        std::vector<T> found(count);
        all.get(first, found);
        return found;
      };
      RC_ASSERT(corbel::on(locale, read) == serial);
    }
  }

  box<R> indices;
  corbel::array<T, R> items;
  std::vector<T> serial;
};

template <std::size_t R>
point<R> random_shape() {
  point<R> shape{};
  for (index_t& count : shape) count = one_in(30) ? 0 : pick(1, R == 1 ? 60 : 12 / R);
  return shape;
}

}  // namespace random_arrays
