// A worker's unstarted tasks. The owner works at the tail without a lock; thieves take from the head under one.
//
// The race for a task: the owner lowers the tail and then reads the head; a thief raises the head and then reads the
// tail. All four steps are sequentially consistent, so at least one side sees the other. A thief that does gives up
// the overlap. An owner that does takes the lock, by when the thief has made up its mind, and looks again.
//
// That fence is a third of the cost of a task. So an owner that nobody has robbed for a long while leaves it out, and
// says so in `is_unfenced_`. It then lowers the tail and reads that flag. The next thief clears the flag and fences
// every thread, before it reads the tail. So the owner sees the flag cleared, or the thief sees the lower tail.
#pragma once

#include <atomic>
#include <cstdint>

#include "rt/base/spin_lock.hpp"
#include "rt/task/descriptor.hpp"

namespace corbel::rt::task {

// Holds the tasks [head_, tail_). A slot may be written while its index is below room_end_.
class task_deque {
 public:
  // From any thread, as a hint; hence relaxed.
  [[nodiscard]] bool looks_empty() const noexcept {
    return tail_.load(std::memory_order_relaxed) <= head_.load(std::memory_order_relaxed);
  }

  // For the census, of a copy that it has peeked.
  struct extent {
    const descriptor* slots;
    std::int64_t mask;
    std::int64_t head;
    std::int64_t tail;
  };
  [[nodiscard]] extent held() const noexcept { return {slots_, mask_, head_, tail_}; }

  // The rest is for the owner, whose reads of its own tail are relaxed.

  [[nodiscard]] bool has_room() const noexcept { return tail_.load(std::memory_order_relaxed) < room_end_; }
  // False without memory.
  [[nodiscard]] bool make_room(std::int64_t tasks = 1) noexcept;

  // Lets the owner drop its fence once it has taken that many tasks in a row with no theft. Only if every thief may
  // call `fence_all_threads`.
  void drop_fence_after(std::int64_t pops) noexcept { quiet_pops_ = pops_until_review_ = pops; }

  // A push is: see that there is room, fill in `next_slot`, and `publish`.
  descriptor& next_slot() noexcept { return slot(tail_.load(std::memory_order_relaxed)); }
  // Release: a thief that sees the new tail sees the slots.
  void publish(std::int64_t tasks = 1) noexcept {
    tail_.store(tail_.load(std::memory_order_relaxed) + tasks, std::memory_order_release);
  }

  // The newest task, or null. It stays valid until the next push.
  const descriptor* pop() noexcept { return looks_empty() ? nullptr : claim_newest(); }

  // As `pop`, if the newest task belongs to `parent`.
  const descriptor* pop_child_of(const scope* parent) noexcept {
    // Only the owner writes slots, so it may look before it has claimed.
    if (looks_empty() || slot(tail_.load(std::memory_order_relaxed) - 1).parent != parent) return nullptr;
    return claim_newest();
  }

  // Takes the victim's oldest task, and those of its siblings that lie in the older half; from a deep deque, an
  // eighth of all. False if it got none.
  bool steal_from(task_deque& victim, std::int64_t most = 512) noexcept;

  // Makes the task that `random` picks the newest.
  void shuffle(std::uint64_t random) noexcept;

  // Gives back the memory of an empty deque that has grown large.
  void trim() noexcept;

 private:
  descriptor& slot(std::int64_t index) noexcept { return slots_[index & mask_]; }

  const descriptor* claim_newest() noexcept {
    const std::int64_t newest = tail_.load(std::memory_order_relaxed) - 1;
    // Release: as in `publish`, for the tasks that remain. Relaxed: the thief's fence orders the two.
    tail_.store(newest, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (is_unfenced_.load(std::memory_order_relaxed)) return &slot(newest);

    tail_.exchange(newest, std::memory_order_seq_cst);
    if (head_.load(std::memory_order_seq_cst) > newest && !win_race_for(newest)) [[unlikely]]
      return nullptr;
    if (--pops_until_review_ == 0) [[unlikely]]
      review_fence();
    return &slot(newest);
  }

  void review_fence() noexcept;
  // For a thief that has the lock. False if the system refuses.
  [[nodiscard]] bool restore_fence() noexcept;

  bool win_race_for(std::int64_t newest) noexcept;
  void release_slots() noexcept;

  // Written by the owner; slots_ and mask_ only under the lock.
  alignas(cache_line) std::atomic<std::int64_t> tail_{0};
  std::int64_t room_end_ = 0;
  descriptor* slots_ = nullptr;
  std::int64_t mask_ = -1;  // the capacity less one
  std::int64_t quiet_pops_ = 0;
  std::int64_t pops_until_review_ = 0;  // only falls, if `quiet_pops_` is 0
  std::int64_t head_at_review_ = 0;
  std::atomic<bool> is_unfenced_{false};  // written under the lock, by a thief too

  // Written by thieves.
  alignas(cache_line) std::atomic<std::int64_t> head_{0};
  spin_lock lock_;
};

}  // namespace corbel::rt::task
