// The list of sleeping workers.
//
// Only one worker at a time is woken to search. Spawns that come meanwhile wake nobody; the searcher wakes the next
// when it finds work, or looks at every deque again on its way back to sleep.
#include "rt/task/sleep.hpp"

#include <algorithm>
#include <array>
#include <mutex>
#include <span>
#include <utility>

#include "rt/base/process.hpp"
#include "rt/base/spin_lock.hpp"
#include "rt/mem/heap.hpp"
#include "rt/task/blocking.hpp"
#include "rt/task/deadlock.hpp"
#include "rt/task/distant_fence.hpp"
#include "rt/task/pool.hpp"
#include "rt/task/schedule.hpp"
#include "rt/task/waiter.hpp"

namespace corbel::rt::task {
namespace {

using namespace std::chrono_literals;

// After this long asleep a worker gives back spare stacks, and worker 0 looks for a deadlock.
constexpr auto long_sleep = 500ms;
constexpr std::size_t spares_kept = 16;

// A copy of sleeper_list::count. Relaxed: it publishes nothing.
constinit std::atomic<int> sleeper_count{0};

struct sleeper_list {
  spin_lock lock;
  bool has_threads = false;
  bool searching = false;
  std::size_t count = 0;
  std::array<worker*, max_workers> workers{};

  // Relaxed: the reader's side is ordered by the fence in `lie_down`.
  void update_flag() const noexcept {
    spawn_must_wake.store(!has_threads || (count > 0 && !searching), std::memory_order_relaxed);
    sleeper_count.store(static_cast<int>(count), std::memory_order_relaxed);
  }

  // Relaxed: the lock orders the changes to and from `asleep`.
  bool remove(worker& target) noexcept {
    if (target.offer.doing().load(std::memory_order_relaxed) != asleep) return false;
    if (!target.is_guest()) {
      --count;
      *std::find(workers.begin(), workers.begin() + count, &target) = workers[count];
    }
    target.is_dormant = false;
    target.set_activity(idle);
    return true;
  }
};

alignas(cache_line) constinit sleeper_list sleepers;
bool has_membarrier = false;

bool is_asleep(worker& self) noexcept {
  // Relaxed: the worker takes the lock before it acts on the answer.
  return self.offer.doing().load(std::memory_order_relaxed) == asleep;
}

void lie_down(worker& self) noexcept {
  {
    const std::lock_guard hold(sleepers.lock);
    self.set_activity(asleep);
    if (!self.is_guest()) {
      if (std::exchange(self.is_searcher, false)) sleepers.searching = false;
      sleepers.workers[sleepers.count++] = &self;
      sleepers.update_flag();
    }
  }
  full_fence();
  // Only workers spawn without a fence, and only workers steal.
  if (!self.is_guest() && has_membarrier && pool.workers.size() > 1) fence_all_threads();
}

// False if the worker was woken before the deadline.
bool sleep_through(worker& self, clock::time_point deadline) noexcept {
  while (is_asleep(self)) {
    if (deadline != never && clock::now() >= deadline) return true;
    futex_wait(self.offer.doing(), asleep, deadline);
  }
  return false;
}

void look_for_deadlock() noexcept {
  // In this order: a thread or a blocking call that has ended has made its wake-ups.
  if (process.locales > 1 || has_foreign_threads() || has_blocking_calls()) return;
  const std::lock_guard hold(sleepers.lock);
  if (std::ranges::all_of(pool.workers, &worker::is_dormant)) report_deadlock();
}

void sleep_until_woken(worker& self, clock::time_point deadline) noexcept {
  if (deadline == never) {
    const std::lock_guard hold(sleepers.lock);
    self.is_dormant = is_asleep(self);
  }
  if (!sleep_through(self, std::min(deadline, clock::now() + long_sleep)) || clock::now() >= deadline) return;
  self.deque.trim();
  if (self.spare_count > spares_kept) {
    // Awake, since trimming changes what a deadlock report reads. A few at a time, so that new work is not kept
    // waiting.
    wake_sleeper(self);
    while (self.spare_count > spares_kept && !has_work_in_sight(self)) self.trim_spares(self.spare_count - 1);
    return;
  }
  if (self.index != 0 || deadline != never || process.locales > 1) {
    sleep_through(self, deadline);
    return;
  }
  start_worker_threads();
  do {
    look_for_deadlock();
  } while (sleep_through(self, clock::now() + long_sleep));
}

}  // namespace

alignas(cache_line) constinit std::atomic<bool> spawn_must_wake{true};

int sleeping_workers() noexcept { return sleeper_count.load(std::memory_order_relaxed); }

bool has_spinning_worker() noexcept {
  const std::unique_lock hold(sleepers.lock, std::try_to_lock);
  // One that has no thread yet counts as idle too. Relaxed: it publishes nothing.
  return hold &&
         std::ranges::any_of(std::span(pool.workers).first(sleepers.has_threads ? pool.workers.size() : 1),
                             [](worker* each) { return each->offer.doing().load(std::memory_order_relaxed) == idle; });
}

bool prepare_sleep() noexcept {
  // With one worker nobody steals from it, and registering can take milliseconds once a process has threads.
  if (pool.placed.workers.size() == 1) return true;
  has_membarrier = prepare_to_fence_all_threads();
  return has_membarrier;
}

void wake_a_searcher() noexcept {
  start_worker_threads();
  worker* chosen = nullptr;
  {
    const std::lock_guard hold(sleepers.lock);
    sleepers.has_threads = true;
    if (sleepers.count > 0 && !sleepers.searching) {
      // The last to lie down has the warmest cache.
      chosen = sleepers.workers[sleepers.count - 1];
      sleepers.remove(*chosen);
      sleepers.searching = chosen->is_searcher = true;
    }
    sleepers.update_flag();
  }
  if (chosen != nullptr) futex_wake(chosen->offer.doing());
}

void wake_sleeper(worker& target) noexcept {
  {
    const std::lock_guard hold(sleepers.lock);
    if (!sleepers.remove(target)) return;
    if (!target.is_guest()) sleepers.update_flag();
  }
  if (&target != this_worker) futex_wake(target.offer.doing());
}

bool sleep(worker& self) noexcept {
  if (is_running()) {
    if (pool.hooks.going_to_sleep != nullptr) pool.hooks.going_to_sleep();
    mem::on_thread_idle();
  }
  lie_down(self);
  const bool sees_work = has_work_in_sight(self);
  if (!sees_work) {
    const clock::time_point deadline = self.timers.empty() ? never : self.timers.begin()->deadline;
    const clock::time_point now = clock::now();
    update_patience(self, now);
    self.gauges.sleep(now);
    if (self.patient_since != never) {
      sleep_through(self, std::min(deadline, now + patience_of(self)));
    } else {
      sleep_until_woken(self, deadline);
    }
    self.gauges.wake(clock::now());
  }
  wake_sleeper(self);
  // Spawns that came while this worker was the searcher woke nobody, and it can take only one of them.
  if (sees_work && !self.is_guest()) wake_a_searcher();
  const std::lock_guard hold(sleepers.lock);
  return self.is_searcher;
}

bool is_only_task() noexcept {
  const worker& self = *this_worker;
  for (const worker* guest = first_guest(); guest != nullptr; guest = guest->next_guest) {
    // Acquire: a thread that has ended has made its spawns.
    if (guest->has_programs_thread.load(std::memory_order_acquire)) return false;
  }
  const std::lock_guard hold(sleepers.lock);
  for (const worker* const each : pool.workers) {
    if (each != &self && !sleepers.has_threads) continue;
    if (each != &self && !each->is_dormant) return false;
    // A wait without a name is the runtime's own, such as that of a worker's thread for the end of the job.
    const auto holds_a_task = [](const carrier& one) { return one.waiting_on && one.waiting_on->what() != nullptr; };
    if (std::ranges::any_of(each->carriers, holds_a_task)) return false;
  }
  return !has_work_in_sight(self);
}

void end_search(worker& self) noexcept {
  {
    const std::lock_guard hold(sleepers.lock);
    self.is_searcher = sleepers.searching = false;
  }
  wake_a_searcher();
}

}  // namespace corbel::rt::task
