// The deque's slow paths. Under the lock the head is settled, so it is read and put back with relaxed ordering.
#include "rt/task/deque.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <utility>

#include "rt/task/distant_fence.hpp"

namespace corbel::rt::task {
namespace {

constexpr std::int64_t least_capacity = 1024;
constexpr std::int64_t deep_enough_to_share = 64;
constexpr std::int64_t most_capacity_kept = 16 * 1024;

std::size_t bytes_for(std::int64_t capacity) noexcept {
  return static_cast<std::size_t>(capacity) * sizeof(descriptor);
}

}  // namespace

bool task_deque::make_room(std::int64_t tasks) noexcept {
  const std::int64_t tail = tail_.load(std::memory_order_relaxed);
  if (tail + tasks <= room_end_) return true;

  // A thief raises the head before it copies, so the head only shows which slots are free while no thief is at work.
  const std::lock_guard hold(lock_);
  const std::int64_t head = head_.load(std::memory_order_relaxed);
  const std::int64_t needed = tail + tasks - head;
  // Growing a little early keeps a nearly full deque from coming here on every push.
  if (needed > (mask_ + 1) / 8 * 7) {
    const std::int64_t capacity =
        std::max(least_capacity, static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(needed))) * 2);
    void* const mapped =
        ::mmap(nullptr, bytes_for(capacity), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return false;
    ::madvise(mapped, bytes_for(capacity), MADV_HUGEPAGE);
    auto* const larger = static_cast<descriptor*>(mapped);
    for (std::int64_t index = head; index < tail; ++index) larger[index & (capacity - 1)] = slot(index);
    release_slots();
    slots_ = larger;
    mask_ = capacity - 1;
  }
  room_end_ = head + mask_ + 1;
  return true;
}

bool task_deque::win_race_for(std::int64_t newest) noexcept {
  const std::lock_guard hold(lock_);
  if (head_.load(std::memory_order_relaxed) <= newest) return true;
  tail_.store(newest + 1, std::memory_order_relaxed);
  return false;
}

void task_deque::review_fence() noexcept {
  pops_until_review_ = quiet_pops_;
  const std::unique_lock hold(lock_, std::try_to_lock);
  if (!hold) return;
  const std::int64_t head = head_.load(std::memory_order_relaxed);
  if (std::exchange(head_at_review_, head) == head) is_unfenced_.store(true, std::memory_order_relaxed);
}

bool task_deque::restore_fence() noexcept {
  if (!is_unfenced_.load(std::memory_order_relaxed)) return true;
  is_unfenced_.store(false, std::memory_order_relaxed);
  if (fence_all_threads()) return true;
  is_unfenced_.store(true, std::memory_order_relaxed);
  return false;
}

bool task_deque::steal_from(task_deque& victim, std::int64_t most) noexcept {
  if (victim.looks_empty() || !make_room(most)) return false;
  const std::unique_lock hold(victim.lock_, std::try_to_lock);
  if (!hold || !victim.restore_fence()) return false;

  const std::int64_t head = victim.head_.load(std::memory_order_relaxed);
  // Relaxed: only a guess at how many to claim.
  const std::int64_t wanted = std::min((victim.tail_.load(std::memory_order_relaxed) - head + 1) / 2, most);
  if (wanted <= 0) return false;
  victim.head_.exchange(head + wanted, std::memory_order_seq_cst);
  const std::int64_t claimed = std::min(wanted, victim.tail_.load(std::memory_order_seq_cst) - head);

  // In a balanced recursion the oldest task is half of all the work, and its neighbours belong to other scopes. Such a
  // deque is never deep; in one that is, the oldest task says little, and is often a leaf.
  const std::int64_t of_any_scope = wanted > deep_enough_to_share / 2 ? wanted / 4 : 0;
  const std::int64_t tail = tail_.load(std::memory_order_relaxed);
  std::int64_t taken = 0;
  for (; taken < claimed && (taken < of_any_scope || victim.slot(head + taken).parent == victim.slot(head).parent);
       ++taken) {
    slot(tail + taken) = victim.slot(head + taken);
  }
  // Release: the owner may overwrite a slot that was looked at and given up.
  if (taken != wanted) victim.head_.store(head + taken, std::memory_order_release);
  publish(taken);
  return taken > 0;
}

void task_deque::shuffle(std::uint64_t random) noexcept {
  const std::lock_guard hold(lock_);
  const std::int64_t head = head_.load(std::memory_order_relaxed);
  const std::int64_t tail = tail_.load(std::memory_order_relaxed);
  if (tail - head < 2) return;
  std::swap(slot(head + static_cast<std::int64_t>(random % static_cast<std::uint64_t>(tail - head))), slot(tail - 1));
}

void task_deque::trim() noexcept {
  if (mask_ < most_capacity_kept) return;
  const std::lock_guard hold(lock_);
  if (!looks_empty()) return;
  release_slots();
  room_end_ = tail_.load(std::memory_order_relaxed);
}

void task_deque::release_slots() noexcept {
  if (slots_ != nullptr) ::munmap(slots_, bytes_for(mask_ + 1));
  slots_ = nullptr;
  mask_ = -1;
}

}  // namespace corbel::rt::task
