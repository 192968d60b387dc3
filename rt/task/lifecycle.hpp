// Starting and stopping the task layer.
#pragma once

#include "rt/base/options.hpp"
#include "rt/base/placement.hpp"

namespace corbel::rt::task {

// Makes the calling thread worker 0, and its code the main task. `machine` must outlive the process's threads.
void start(const topology& machine, const placement& placed, const options& chosen);

bool is_main_task() noexcept;

// Releases the main task's task-local values, which may own blocks.
void end_main_task() noexcept;

// From the main task, once all others have ended. Harmless if `start` failed or was not called.
void stop() noexcept;

void detach_after_fork() noexcept;

}  // namespace corbel::rt::task
