// Memory of the runtime's own in the heap, where the members on this host can reach it.
#pragma once

#include <cstddef>
#include <memory>

#include "rt/mem/heap.hpp"

namespace corbel::rt::comm::teams {

struct scratch_deleter {
  std::size_t bytes = 0;
  void operator()(std::byte* block) const noexcept { mem::free_internal(block, bytes); }
};
using scratch = std::unique_ptr<std::byte, scratch_deleter>;

// Aligned to 16. Null on failure.
inline scratch make_scratch(std::size_t bytes) noexcept {
  return {static_cast<std::byte*>(mem::allocate_internal(bytes)), {bytes}};
}

}  // namespace corbel::rt::comm::teams
