// Putting idle workers to sleep, and waking them.
//
// No wake-up is lost. A spawner publishes its task and then reads `spawn_must_wake`. A sleeper sets that flag and then
// looks at every deque. The spawner has no fence between its two steps, which would double its cost; the sleeper's
// membarrier call puts one into every running thread instead. So one of the two sees the other.
#pragma once

#include <atomic>

#include "rt/base/cpu.hpp"
#include "rt/task/worker.hpp"

namespace corbel::rt::task {

// True while a worker sleeps and none is already on its way to look for tasks; also until the workers have threads.
alignas(cache_line) extern constinit std::atomic<bool> spawn_must_wake;

// False if the kernel has no membarrier, so that every spawn needs `announce_task`.
bool prepare_sleep() noexcept;

void wake_a_searcher() noexcept;

// After a task was made stealable, by a worker whose scope_token is itself.
inline void announce_task_unfenced() noexcept {
  std::atomic_signal_fence(std::memory_order_seq_cst);
  // Relaxed: see above.
  if (spawn_must_wake.load(std::memory_order_relaxed)) [[unlikely]]
    wake_a_searcher();
}

// After a task was made stealable, by any thread.
inline void announce_task() noexcept {
  full_fence();
  announce_task_unfenced();
}

void wake_sleeper(worker& target) noexcept;

// After something was given to `target` with a sequentially consistent write or a fence.
inline void wake(worker& target) noexcept {
  if (target.offer.doing().load(std::memory_order_seq_cst) == asleep) wake_sleeper(target);
}

// Returns when there may be work. True if the worker is now the searcher, and must call `end_search` once it has
// found some.
bool sleep(worker& self) noexcept;
void end_search(worker& self) noexcept;

// For a worker's task. True only if the locale has no other, started or not, and no guest. A worker that has only just
// run out of tasks makes it false.
bool is_only_task() noexcept;

}  // namespace corbel::rt::task
