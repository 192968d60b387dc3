// Beginning tasks from inside the runtime.
#pragma once

#include <corbel/abi/task.h>

#include "rt/task/descriptor.hpp"
#include "rt/task/wait_note.hpp"

namespace corbel::rt::task {

// Runs `body(&pointer)` as a task that belongs to no scope, and drops its status. From any thread, a poller too.
// Never blocks. An idle worker keeps the first that its own poll brings, which saves a queue and a wake-up.
void submit(corbel_task_fn body, void* pointer, telemetry::site_id site, trail::node_id origin = 0) noexcept;

// While it exists, the calling task's code counts as a new task of no scope, with its own task-local values.
class nested_task {
 public:
  explicit nested_task(telemetry::site_id site) noexcept;
  nested_task(const nested_task&) = delete;
  nested_task& operator=(const nested_task&) = delete;
  ~nested_task();

 private:
  frame own_;
};

// For as long as it lives, the running task, which came from `submit`, is shown as serving that call.
class serving {
 public:
  explicit serving(served_call call) noexcept;
  serving(const serving&) = delete;
  serving& operator=(const serving&) = delete;
  ~serving() { own_.number = 0; }

 private:
  served_call& own_;
};

}  // namespace corbel::rt::task
