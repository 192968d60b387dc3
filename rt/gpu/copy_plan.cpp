// Up to two dimensions become the rows and the slices of each copy. The others are loops.
#include "rt/gpu/copy_plan.hpp"

#include <algorithm>
#include <vector>

namespace corbel::rt::gpu {
namespace {

using axis = comm::section::axis;

bool can_be_rows(const axis& rows, std::size_t run_bytes) noexcept {
  return std::cmp_greater_equal(std::min(rows.remote_stride, rows.local_stride), run_bytes);
}

bool can_be_slices(const axis& slices, const axis& rows) noexcept {
  const auto holds_them = [&](std::int64_t slice_pitch, std::int64_t row_pitch) {
    return slice_pitch % row_pitch == 0 && std::cmp_greater_equal(slice_pitch / row_pitch, rows.count);
  };
  return holds_them(slices.remote_stride, rows.remote_stride) && holds_them(slices.local_stride, rows.local_stride);
}

struct box_axes {
  const axis* rows = nullptr;
  const axis* slices = nullptr;
};

box_axes largest_box(const comm::section& layout) noexcept {
  box_axes best;
  std::uint64_t most_runs = 1;
  const auto consider = [&](box_axes box, std::uint64_t runs) {
    if (runs <= most_runs) return;
    best = box;
    most_runs = runs;
  };
  for (const axis& rows : layout.axes()) {
    if (!can_be_rows(rows, layout.run_bytes())) continue;
    consider({&rows, nullptr}, rows.count);
    for (const axis& slices : layout.axes()) {
      if (&slices != &rows && can_be_slices(slices, rows)) consider({&rows, &slices}, rows.count * slices.count);
    }
  }
  return best;
}

void repeat_over(std::span<const axis> axes, box_axes box, pitched_copy one, const copy_visitor& visit) {
  if (axes.empty()) return visit(one);
  const axis& outer = axes.back();
  const std::uint64_t count = &outer == box.rows || &outer == box.slices ? 1 : outer.count;
  for (std::uint64_t step = 0; step < count; ++step) {
    repeat_over(axes.first(axes.size() - 1), box, one, visit);
    one.target.offset += static_cast<std::size_t>(outer.remote_stride);
    one.source.offset += static_cast<std::size_t>(outer.local_stride);
  }
}

}  // namespace

void for_each_pitched_copy(const comm::section& layout, const pitched_copy::end& target,
                           const pitched_copy::end& source, const copy_visitor& visit) {
  const box_axes box = largest_box(layout);
  pitched_copy first{target, source, layout.run_bytes()};
  if (box.rows != nullptr) {
    first.rows = box.rows->count;
    first.target.row_pitch = static_cast<std::size_t>(box.rows->remote_stride);
    first.source.row_pitch = static_cast<std::size_t>(box.rows->local_stride);
  }
  if (box.slices != nullptr) {
    first.slices = box.slices->count;
    first.target.slice_pitch = static_cast<std::size_t>(box.slices->remote_stride);
    first.source.slice_pitch = static_cast<std::size_t>(box.slices->local_stride);
  }
  repeat_over(layout.axes(), box, first, visit);
}

bool ends_overlap(const comm::section& layout, std::size_t target, std::size_t source) {
  if (target >= source + layout.extent_on(comm::side::local).bytes ||
      source >= target + layout.extent_on(comm::side::remote).bytes) {
    return false;
  }
  // They may still only interleave, as two columns of a matrix do.
  std::vector<std::size_t> written;
  written.reserve(layout.runs());
  layout.for_each({0, layout.runs()},
                  [&](std::int64_t to, std::int64_t) { written.push_back(target + static_cast<std::size_t>(to)); });
  std::ranges::sort(written);
  bool overlaps = false;
  layout.for_each({0, layout.runs()}, [&](std::int64_t, std::int64_t from) {
    const std::size_t start = source + static_cast<std::size_t>(from);
    const auto beyond = std::ranges::lower_bound(written, start + layout.run_bytes());
    overlaps = overlaps || (beyond != written.begin() && beyond[-1] + layout.run_bytes() > start);
  });
  return overlaps;
}

}  // namespace corbel::rt::gpu
