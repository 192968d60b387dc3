// The locale's heap, as the other layers see it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "rt/mem/block_stacks.hpp"

namespace corbel::rt::mem {

struct heap_config {
  bool shared = false;               // peers on this host will map the segments
  std::uint64_t limit = 0;           // 0: none
  std::vector<unsigned> numa_nodes;  // those that the workers are on; may repeat, or be empty
};

// Once in a process, after the telemetry page is open. Throws a failure.
void start(const heap_config& config);

// Ends the heap's thread. The heap stays mapped, and a later deallocate is harmless. May be called without `start`.
void stop() noexcept;

void detach_after_fork() noexcept;

// The calling thread takes fresh memory from this node's arena. Other threads use the first node's.
void set_thread_node(unsigned numa_node) noexcept;

// The calling thread is about to sleep: puts its cached blocks where other threads can reach them.
void on_thread_idle() noexcept;

// Brings the telemetry page's peak, retained and limit up to date.
void publish_gauges() noexcept;

void* allocate_internal_slowly(std::size_t bytes) noexcept;
void free_internal_slowly(void* block, std::size_t bytes) noexcept;

// The runtime's own memory, between `start` and `stop`: aligned to 16, counted to no site, and never refused for the
// limit. Null on failure.
inline void* allocate_internal(std::size_t bytes) noexcept {
  void* block = nullptr;
  if (bytes <= max_cached_bytes && my_stacks.pop(class_of(bytes), block)) [[likely]]
    return block;
  return allocate_internal_slowly(bytes);
}

// `block` is not null, and `bytes` is what it was allocated with.
inline void free_internal(void* block, std::size_t bytes) noexcept {
  if (bytes <= max_cached_bytes && my_stacks.push(class_of(bytes), block)) [[likely]]
    return;
  free_internal_slowly(block, bytes);
}

}  // namespace corbel::rt::mem
