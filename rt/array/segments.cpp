// Cells with one run narrow the range. Cyclic ones repeat, so one common period of them is walked, and no more.
#include "rt/array/segments.hpp"

#include <numeric>

namespace corbel::rt::array {
namespace {

// The first run of the cyclic cell within `ordinals`; empty at their end if there is none.
corbel_range first_run_in(cell_along of, corbel_range ordinals) noexcept {
  const progression& indices = of.along->indices;
  const cut& parts = of.along->parts;
  for (std::int64_t next = ordinals.first; next < ordinals.last;) {
    const std::int64_t position = indices.position(next);
    const std::int64_t tiles_ahead = (of.cell + parts.cells - position / parts.tile % parts.cells) % parts.cells;
    const std::int64_t to_border = std::max<std::int64_t>(tiles_ahead, 1) * parts.tile - position % parts.tile;
    const std::int64_t border = next + std::min(divide_up(to_border, indices.pace), ordinals.last - next);
    if (tiles_ahead == 0) return {next, border};
    next = border;
  }
  return {ordinals.last, ordinals.last};
}

class common_runs {
 public:
  void add(cell_along cyclic) { cells_.push_back(cyclic); }
  [[nodiscard]] bool has_cells() const noexcept { return !cells_.empty(); }

  // After how many ordinals the runs repeat, or `most` if that is less.
  [[nodiscard]] std::int64_t period(std::int64_t most) const noexcept {
    std::int64_t common = 1;
    for (const cell_along& each : cells_) {
      const std::int64_t cycle = each.along->parts.tile * each.along->parts.cells;
      const std::int64_t own = cycle / std::gcd(cycle, each.along->indices.pace);
      if (__builtin_mul_overflow(common, own / std::gcd(common, own), &common) || common > most) return most;
    }
    return common;
  }

  // Each cell in turn moves the start forward, until all agree.
  [[nodiscard]] corbel_range first_in(corbel_range ordinals) const noexcept {
    corbel_range run = ordinals;
    for (std::size_t agreed = 0, turn = 0; agreed < cells_.size() && run.first < ordinals.last; ++turn) {
      const corbel_range own = first_run_in(cells_[turn % cells_.size()], {run.first, ordinals.last});
      const bool agrees = own.first == run.first;
      run = {own.first, agrees ? std::min(run.last, own.last) : own.last};
      agreed = agrees ? agreed + 1 : 1;
    }
    return run;
  }

  // Appends the runs within `ordinals`, joining those that advance evenly if `how` allows. Returns their number.
  std::int64_t append(segment_list& found, corbel_range ordinals, repeating how) const {
    std::int64_t runs = 0;
    for (corbel_range run = first_in(ordinals); run.first < run.last;
         run = first_in({run.last, ordinals.last}), ++runs) {
      if (how == repeating::freely && !found.empty() && continues(found.back(), run)) {
        if (found.back().repeats++ == 1) found.back().period = run.first - found.back().first;
      } else {
        found.push_back({run.first, run.last - run.first, 1, 0});
      }
    }
    return runs;
  }

 private:
  [[nodiscard]] bool continues(const segment& before, corbel_range run) const noexcept {
    if (run.last - run.first != before.length) return false;
    if (before.repeats == 1) return true;
    const std::int64_t latest = before.end() - before.length;
    return run.first - latest == before.period && std::ranges::all_of(cells_, [&](const cell_along& each) {
             const auto stored_at = [&](std::int64_t ordinal) {
               return each.along->parts.held_below(each.cell, each.along->indices.position(ordinal));
             };
             return stored_at(run.first) - stored_at(latest) == stored_at(latest) - stored_at(latest - before.period);
           });
  }

  boost::container::small_vector<cell_along, 4> cells_;
};

// Appends a run of the first period and its repeats below `end`, the last of them apart.
void append_repeats(segment_list& found, std::int64_t first, std::int64_t length, std::int64_t period,
                    std::int64_t end) {
  const std::int64_t before_last = (end - 1 - first) / period;
  const std::int64_t last = first + before_last * period;
  if (before_last > 0) found.push_back({first, length, before_last, period});
  found.push_back({last, std::min(length, end - last), 1, 0});
}

}  // namespace

segment_list segments_in(std::span<const cell_along> cells, repeating how) {
  corbel_range all{0, cells.front().along->indices.count};
  common_runs cyclic;
  for (const cell_along& each : cells) {
    if (each.along->parts.is_cyclic()) {
      cyclic.add(each);
    } else if (each.along->parts.cells > 1) {
      const corbel_range own = each.along->indices.ordinals_at(each.along->parts.run_of(each.cell));
      all = {std::max(all.first, own.first), std::min(all.last, own.last)};
    }
  }
  if (all.last <= all.first) return {};
  if (!cyclic.has_cells()) return {{all.first, all.last - all.first, 1, 0}};

  const std::int64_t period = cyclic.period(all.last - all.first);
  const std::int64_t start = cyclic.first_in({all.first, all.first + period}).first;
  if (start == all.first + period) return {};
  // The period starts after the first run, so that its ends cut no run in two.
  const corbel_range head = cyclic.first_in({start, all.last});
  segment_list found{{head.first, head.last - head.first, 1, 0}};
  const corbel_range window{head.last, head.last + std::min(period, all.last - head.last)};
  segment_list once;
  const std::int64_t runs = cyclic.append(once, window, how);
  const std::int64_t periods = divide_up(all.last - window.first, period);
  if (periods <= 1 || static_cast<std::int64_t>(once.size()) < runs / periods) {
    found.insert(found.end(), once.begin(), once.end());
    cyclic.append(found, {window.last, all.last}, how);
    return found;
  }
  for (const segment& each : once) {
    for (std::int64_t repeat = 0; repeat < each.repeats; ++repeat) {
      append_repeats(found, each.first + repeat * each.period, each.length, period, all.last);
    }
  }
  return found;
}

std::int64_t size_of(const segment_list& segments) noexcept {
  std::int64_t total = 0;
  for (const segment& each : segments) total += each.size();
  return total;
}

corbel_range bounds_of(const segment_list& segments) noexcept {
  corbel_range all{INT64_MAX, 0};
  for (const segment& each : segments) all = {std::min(all.first, each.first), std::max(all.last, each.end())};
  return all;
}

}  // namespace corbel::rt::array
