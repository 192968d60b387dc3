// The front of a thread's cache: a stack of free blocks for each size class.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "rt/mem/size_class.hpp"

namespace corbel::rt::mem {

// For each class: bottom <= top <= end, and [bottom, top) are free blocks. They are arrays and not lists, so freeing a
// block does not touch it, and allocating never waits for a cache line that another thread wrote.
struct block_stacks {
  // Written by the owning thread only. Relaxed: others read it just to add up what is cached.
  std::array<std::atomic<void**>, class_count> top{};
  std::array<void**, class_count> bottom{};
  std::array<void**, class_count> end{};

  // Null if the stack is empty.
  [[nodiscard]] void* newest(std::size_t size_class) const noexcept {
    void* const* const above = top[size_class].load(std::memory_order_relaxed);
    return above == bottom[size_class] ? nullptr : above[-1];
  }

  bool pop(std::size_t size_class, void*& block) noexcept {
    void** const above = top[size_class].load(std::memory_order_relaxed);
    if (above == bottom[size_class]) [[unlikely]]
      return false;
    block = above[-1];
    top[size_class].store(above - 1, std::memory_order_relaxed);
    return true;
  }

  bool push(std::size_t size_class, void* block) noexcept {
    void** const above = top[size_class].load(std::memory_order_relaxed);
    if (above == end[size_class]) [[unlikely]]
      return false;
    *above = block;
    top[size_class].store(above + 1, std::memory_order_relaxed);
    return true;
  }
};

// In the thread's own storage, since a pointer to them would be one more load that every allocation waits for. Without
// a cache they are all null, and so both empty and full: the fast paths need no check for a first use, a stopped job, a
// forked child or AddressSanitizer.
extern constinit thread_local block_stacks my_stacks;

}  // namespace corbel::rt::mem
