// A trail is how the running code came to run, for a profile: the stack that spawned its task, and the statements that
// it is in. Each carrier has the position of its innermost task.
#pragma once

#include <atomic>
#include <cstdint>

#include "rt/task/trail/tree.hpp"

namespace corbel::rt::task::trail {

// Not 0 while a profile is being taken. The program can read it too, see corbel_profiling.
[[gnu::visibility("hidden")]] inline constinit std::atomic<int> profiling{0};

// Relaxed: a hint, which is all that a hot path reads.
inline bool may_be_profiling() noexcept { return profiling.load(std::memory_order_relaxed) != 0; }
// Acquire: the tree was opened before.
inline bool is_profiling() noexcept { return may_be_profiling() && profiling.load(std::memory_order_acquire) != 0; }

// Used by the carrier's thread and its signal handler alone. A sample that finds it half changed is a little wrong.
struct position {
  std::uintptr_t task_begins = 0;  // frames above this address are not the task's; 0 if all are
  node_id spawned_by = 0;
  node_id nest = 0;
  node_id follows = 0;  // the loop statement that the task ended last
};

}  // namespace corbel::rt::task::trail
