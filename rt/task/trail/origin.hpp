// Handing a trail from a spawn to its task.
#pragma once

#include <corbel/abi/task.h>

#include <cstdint>

#include "rt/task/trail/position.hpp"
#include "rt/task/worker.hpp"
#include "rt/telemetry/stack/walk.hpp"

namespace corbel::rt::task::trail {

// The stack from `start` outwards, on a carrier that is running or parked on this thread, and through the spawns that
// led to it. It reads nothing outside the carrier's stack, whatever `start` is. Safe in a signal handler.
node_id stack_of(const carrier& which, const telemetry::walk_start& start) noexcept;

// A worker walks its stack at every spawn until it has used up its allowance, which each sample tops up. Beyond that a
// spawn gets the stack of an earlier one with the same site, task origin, statement and depth.
constexpr int walks_for_each_tick = 8;
constexpr int most_saved_walks = 1024;

// The origin for a task that the caller spawns now. Only while profiling.
node_id origin_while_profiling(worker& self, site_id site) noexcept;

// 0 if no profile is being taken.
inline node_id origin_for(worker& self, site_id site) noexcept {
  return is_profiling() ? origin_while_profiling(self, site) : 0;
}

// Calls `body(argument)` as the task that has this origin, which is not 0.
corbel_status run_from(node_id origin, site_id site, corbel_task_fn body, void* argument) noexcept;

}  // namespace corbel::rt::task::trail
