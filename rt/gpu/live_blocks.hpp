// The register of live blocks of GPU memory. It counts them, and answers for them in leak reports and leak checks.
#pragma once

#include <cstddef>
#include <optional>

#include "rt/gpu/device.hpp"

namespace corbel::rt::gpu {

// Puts the register in front of the job's tracker.
void track_live_blocks();

// What must be known to give a block back.
struct block_terms {
  block_use use;
  std::size_t capacity;
};

void register_block(const block& made, block_terms terms);

// Nothing if no live block has this address, which is then not read.
std::optional<block_terms> unregister_block(const block* address) noexcept;

}  // namespace corbel::rt::gpu
