// Beginning tasks from inside the runtime.
#pragma once

#include <corbel/abi/task.h>

#include "rt/telemetry/sites.hpp"

namespace corbel::rt::task {

// Runs `body(&pointer)` as a task that belongs to no scope, and drops its status. From any thread, a poller too.
// Never blocks.
void submit(corbel_task_fn body, void* pointer, telemetry::site_id site) noexcept;

// Releases the running task's task-local values now. For a task whose joiner learns of its end before its body returns.
void release_own_locals() noexcept;

}  // namespace corbel::rt::task
