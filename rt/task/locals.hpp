// Task-local storage.
#pragma once

#include "rt/task/descriptor.hpp"

namespace corbel::rt::task {

// Releases the values of a task that is ending, newest first.
void release_locals(frame& ending) noexcept;

}  // namespace corbel::rt::task
