// Sizes are powers of two, so there are few: some drivers compile a kernel again for each.
#include "rt/gpu/loop/geometry.hpp"

#include <algorithm>
#include <bit>

#include "rt/gpu/source/source.hpp"

namespace corbel::rt::gpu {
namespace {

std::size_t groups_for(std::size_t count, std::size_t size) noexcept { return (count + size - 1) / size; }

// A GPU wants a few warps in a group. A CPU runs a group as one loop, and pays for each group. In a reduction its work
// items have loops of their own, and would only run one after another.
std::size_t items_in_group(std::size_t indices, const device_traits& device, std::size_t most, bool reduces) noexcept {
  std::size_t items = std::bit_floor(std::min(most, !device.is_cpu ? largest_group : reduces ? 1 : 4096));
  // A short loop may have long iterations, so it is spread over all the units.
  const std::size_t least = device.is_cpu ? 1 : 32;
  while (items > least && indices / items < 16 * device.compute_units) items /= 2;
  return items;
}

std::array<std::size_t, 3> shape_of_group(const std::array<std::size_t, 3>& counts, std::size_t items, bool is_cpu) {
  const std::size_t row = is_cpu ? 64 : 32;
  const std::size_t deepest = 64;  // CUDA's limit
  const std::size_t least_x = std::min({items, std::bit_ceil(counts[0]), row});
  const std::size_t y = std::min({items / least_x, std::bit_ceil(counts[1]), std::size_t{16}});
  const std::size_t x = std::min(items / y, std::bit_ceil(counts[0]));
  const std::size_t taller = std::min(items / x, std::bit_ceil(counts[1]));
  return {x, taller, std::min({items / x / taller, std::bit_ceil(counts[2]), deepest})};
}

}  // namespace

geometry geometry_for(const std::array<std::size_t, 3>& counts, const device_traits& device, std::size_t most_items,
                      bool reduces) {
  geometry made;
  auto& [groups, size] = made.shape;
  size = shape_of_group(counts, items_in_group(counts[0] * counts[1] * counts[2], device, most_items, reduces),
                        device.is_cpu);
  constexpr std::array<std::size_t, 3> most_in_cuda{INT32_MAX, 65535, 65535};
  // A core is idle while another runs the last group, so there the groups are short.
  std::size_t left = std::min(most_groups, (device.is_cpu ? 256 : 16) * device.compute_units);
  // The outer dimensions first, so that a work item's steps are along a row.
  for (std::size_t d = 3; d-- > 0;) {
    groups[d] = groups_for(counts[d], size[d]);
    if (reduces) {
      groups[d] = std::min(groups[d], left);
      left /= groups[d];
    } else if (device.backend == CORBEL_CUDA) {
      groups[d] = std::min(groups[d], most_in_cuda[d]);
    }
    // On a GPU, neighbouring work items take neighbouring indices. On a CPU each takes a run of its own.
    const std::size_t across = groups[d] * size[d];
    axis_walk& walk = made.walks[d];
    if (device.is_cpu) {
      walk.pitch = walk.span = static_cast<std::int64_t>(groups_for(counts[d], across));
    } else {
      walk.step = static_cast<std::int64_t>(across);
      walk.span = static_cast<std::int64_t>(counts[d]);
    }
  }
  return made;
}

}  // namespace corbel::rt::gpu
