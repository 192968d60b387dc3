// A depot: the free blocks that a thread's stacks have no room for, where other threads can take them.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <span>

#include "rt/base/cpu.hpp"
#include "rt/base/spin_lock.hpp"
#include "rt/mem/page_sets.hpp"
#include "rt/mem/size_class.hpp"

namespace corbel::rt::mem {

// For each class, a stack of bundles. A bundle is a list of free blocks that is written into the first few of those
// blocks, so a depot of any size takes no memory of its own, and one lock moves a whole batch. Any thread may call.
// Small blocks beyond what the processor's cache would hold are kept by page instead.
// bytes() == the sum over classes of blocks(class) * class_bytes(class).
class alignas(cache_line) depot {
 public:
  // `blocks` is not empty, has at most 2 * batch_of(size_class), and if its size is odd a readable slot follows it.
  void put(std::size_t size_class, std::span<void* const> blocks) noexcept;

  // The same for a paged class, however little the depot holds, so that the blocks can make up whole pages.
  void put_by_page(std::size_t size_class, std::span<void* const> blocks) noexcept;

  // Takes the newest bundle and returns its size, or 0. `blocks` has room for 2 * batch_of(size_class).
  std::size_t take(std::size_t size_class, void** blocks) noexcept;

  // A whole page of a paged class, named by its first block. False, or null, if there is no memory, or no such page.
  bool put_page(std::size_t size_class, std::byte* first) noexcept;
  std::byte* take_page(std::size_t size_class) noexcept;

  // How many blocks of the class nobody has needed since the call before.
  std::size_t unneeded_blocks(std::size_t size_class) noexcept;

  // Relaxed: these only guide choices, which `take` then checks under the lock.
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::size_t blocks(std::size_t size_class) const noexcept {
    return shelves_[size_class].blocks.load(std::memory_order_relaxed);
  }
  [[nodiscard]] bool has_page(std::size_t size_class) const noexcept {
    return shelves_[size_class].has_page.load(std::memory_order_relaxed);
  }

 private:
  static_assert(2 * batch_of(paged_classes - 1) == granules_per_page);

  struct shelf {
    void* newest = nullptr;
    std::atomic<std::size_t> blocks{0};
    std::atomic<bool> has_page{false};
    std::size_t fewest = 0;  // since the last `unneeded_blocks`
  };

  void put_bundle(std::size_t size_class, std::span<void* const> blocks) noexcept;
  void add(std::size_t size_class, std::ptrdiff_t count) noexcept;

  // All are written under the lock.
  spin_lock lock_;
  std::atomic<std::size_t> bytes_{0};
  std::array<shelf, class_count> shelves_{};
  std::array<page_sets, paged_classes> sorted_{};
};

}  // namespace corbel::rt::mem
