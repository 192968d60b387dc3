// The replicas of resident arrays, which outlast a loop.
#pragma once

#include "rt/gpu/loop/cell.hpp"

namespace corbel::rt::gpu {

inline bool is_resident(const array::held_array& of) noexcept {
  return (of.name().generation & array::resident_bit) != 0;
}

// For an array that is resident. They last while it is held.
cell_list& resident_cells(const array::held_array& of);

}  // namespace corbel::rt::gpu
