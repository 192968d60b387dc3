// Taking one sample, in a signal handler on a worker's thread.
#pragma once

#include <cstdint>

#include "rt/task/worker.hpp"
#include "rt/telemetry/stack/walk.hpp"

namespace corbel::rt::profile {

// Adds the ticks to the tree, and returns the node that got them; 0 if the tree is full.
task::trail::node_id take_sample(task::worker& self, const telemetry::walk_start& interrupted, std::uint64_t ticks,
                                 bool is_asleep) noexcept;

// From then on the main task only waits for the job's end, which is idle time.
void note_end_of_main_task() noexcept;

}  // namespace corbel::rt::profile
