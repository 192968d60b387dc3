// A thread's cache: its stacks and lanes, the depot behind them, and the moves of blocks between those and jemalloc.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "rt/mem/block_stacks.hpp"
#include "rt/mem/depot.hpp"
#include "rt/mem/lanes.hpp"
#include "rt/mem/ledger.hpp"

namespace corbel::rt::mem {

// Caches are never destroyed. When a thread ends its cache is emptied, and the next new thread takes it over.
class thread_cache {
 public:
  // The calling thread's, or null if it has none.
  static thread_cache* mine() noexcept;
  // As `mine`, but gives the thread one first. Null without memory, under AddressSanitizer, and once it has ended.
  static thread_cache* attach() noexcept;
  // The calling thread stops using its cache. The blocks on its stacks are not used again.
  static void abandon() noexcept;

  // Every cache there is, from any thread.
  static thread_cache* first() noexcept;
  [[nodiscard]] thread_cache* next() const noexcept { return next_; }
  [[nodiscard]] ledger::amount stacked() const noexcept;
  depot& spare() noexcept { return spare_; }

  // The rest is for the owning thread only.

  // For an empty stack. Each returns false if it found no block; `fill` also if a batch would pass the limit.
  bool restock(std::size_t size_class) noexcept;
  bool fill(std::size_t size_class) noexcept;

  // For a lane: the first block of a whole free page, or null.
  std::byte* take_page(std::size_t size_class) noexcept;

  // For a full stack: moves its older half to the depot.
  void spill(std::size_t size_class) noexcept;

  // Moves every stack, lane and tray to the depot.
  void spill_all() noexcept;

  // After adding to the depot.
  void note_spill() noexcept;

  void note_arena() noexcept;
  lane_set& lanes() noexcept { return lanes_; }

 private:
  static constexpr std::size_t slot_count = [] {
    std::size_t slots = 0;
    for (std::size_t size_class = 0; size_class < class_count; ++size_class) slots += 2 * batch_of(size_class);
    return slots;
  }();

  thread_cache() noexcept = default;
  static void at_thread_exit(void* cache) noexcept;
  [[nodiscard]] bool may_take_from(const thread_cache& other, std::size_t size_class) const noexcept;
  template <class Take>
  bool find_supplier(Take take) noexcept;
  bool take_from(thread_cache& other, std::size_t size_class) noexcept;
  static void set_count(std::size_t size_class, std::size_t count) noexcept;
  void set_stacks(const block_stacks* owners) noexcept;

  // The owning thread's.
  std::array<void*, slot_count> slots_{};
  thread_cache* last_supplier_ = this;
  lane_set lanes_;

  // Read by all, and seldom written.
  alignas(cache_line) thread_cache* next_ = nullptr;
  std::atomic<bool> owned_{true};
  std::atomic<unsigned> arena_{0};

  // The owner's `my_stacks`, which end with its thread. The lock keeps them alive for a reader.
  const block_stacks* stacks_ = nullptr;
  mutable spin_lock stacks_lock_;

  depot spare_;
};

}  // namespace corbel::rt::mem
