// What one chunk of a loop touches through one view, and how a GPU sees those elements.
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <cstddef>

#include "rt/gpu/loop/cell.hpp"

namespace corbel::rt::gpu {

struct footprint {
  // The host's view, cut down to the indices that the chunk may use, halo included.
  corbel_view view;
  std::int64_t period = 0;
  lattice reach;  // an axis for each of the view's dimensions, and one more for the repeats if it advances
  lattice own;    // the elements at the chunk's own indices, which a loop may write
};

// Of one of the loop's uses, whose view corbel_share_next gave with the chunk.
footprint footprint_of(const corbel_chunk& chunk, std::size_t rank, const corbel_view& view) noexcept;

// Of an operand, which has the chunk's rows if it needs them.
footprint footprint_of(const corbel_chunk& chunk, std::size_t loop_rank, const corbel_gpu_operand& operand,
                       std::size_t rank) noexcept;

// The replica holds the reach.
corbel_gpu_view view_on_gpu(const footprint& touched, std::size_t rank, const cell& in, const replica& of) noexcept;

}  // namespace corbel::rt::gpu
