// Cutting a chunk's indices into groups of work items. rt/gpu/source/source.hpp says how a kernel reads the result.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "rt/gpu/backend/driver.hpp"

namespace corbel::rt::gpu {

// How the work items of a kernel with loops go along one axis.
struct axis_walk {
  std::int64_t pitch = 1;
  std::int64_t step = 1;
  std::int64_t span = 1;
};

struct geometry {
  grid shape;
  std::array<axis_walk, 3> walks;

  [[nodiscard]] std::size_t groups() const noexcept { return shape.groups[0] * shape.groups[1] * shape.groups[2]; }
};

// `counts` are those of x, y and z, and none is zero. `most_items` is what the function allows in a group.
geometry geometry_for(const std::array<std::size_t, 3>& counts, const device_traits& device, std::size_t most_items,
                      bool reduces);

}  // namespace corbel::rt::gpu
