// What lets AddressSanitizer check Corbel's blocks: poisoned margins around each, and a quarantine for freed ones.
#pragma once

#include <cstddef>
#include <cstdint>

#include "rt/mem/side_table.hpp"

namespace corbel::rt::mem {

// The part of a direct block that jemalloc sees. Only under AddressSanitizer is it more than the block.
struct padded_block {
  explicit padded_block(block_shape shape) noexcept;

  std::size_t before = 0;  // the block's offset
  std::size_t bytes = 0;
  std::size_t alignment = 0;
};

// The rest is called under AddressSanitizer only, but for the last two.
void poison_margins(void* block, block_shape shape) noexcept;

// Poisons a freed block and holds it for a while, then gives it to jemalloc and takes it off the ledger.
void quarantine(void* block, block_shape shape) noexcept;

void empty_quarantine() noexcept;
std::uint64_t quarantined_bytes() noexcept;

}  // namespace corbel::rt::mem
