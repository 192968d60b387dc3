// The slow paths: blocks for a thread whose stack is empty or full, and direct blocks. For an open heap only.
#pragma once

#include <corbel/abi/status.h>

#include <cstddef>
#include <cstdint>

#include "rt/mem/side_table.hpp"

namespace corbel::rt::mem {

// No block is this large, or this strictly aligned, so sums of a few such sizes cannot overflow.
constexpr std::size_t impossible_bytes = std::size_t{1} << (address_bits - 1);

// The limit refuses only the program's requests.
enum class client : std::uint8_t { program, runtime };

struct supplied {
  void* block = nullptr;
  bool over_limit = false;  // why there is none; otherwise the system refused
};

// Whether a block of this shape goes through the caches.
bool is_cached(block_shape shape) noexcept;

supplied take_cached(std::size_t size_class, client asker) noexcept;
void give_cached(void* block, std::size_t size_class) noexcept;

supplied take_direct(block_shape shape, bool zeroed, client asker) noexcept;
void give_direct(void* block, block_shape shape) noexcept;

// False if the block would have to move, or would pass the limit.
bool resize_direct(void* block, block_shape from, block_shape to) noexcept;

// Raises the error for a request that got no block.
corbel_status refuse(block_shape shape, telemetry::site_id site, bool over_limit) noexcept;

}  // namespace corbel::rt::mem
