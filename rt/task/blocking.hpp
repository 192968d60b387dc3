// Spare threads for calls that would hold up a worker.
#pragma once

namespace corbel::rt::task {

// True from when a call is handed over until its task has been woken.
bool has_blocking_calls() noexcept;

void stop_blocking_threads() noexcept;

}  // namespace corbel::rt::task
