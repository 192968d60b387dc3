// Turning a stack overflow into a message.
#pragma once

#include "rt/telemetry/sites.hpp"

namespace corbel::rt::task {

struct worker;

// Installs a handler for SIGSEGV that passes every other fault on to the one that was there before.
void watch_for_overflow() noexcept;

// The handler needs a stack of its own on each thread that runs tasks.
void prepare_thread_for_overflow() noexcept;
void release_thread_from_overflow() noexcept;

// Ends the job if the running carrier has written below a stack that the kernel does not protect.
void check_unprotected_stack(const worker& self, telemetry::site_id task) noexcept;

}  // namespace corbel::rt::task
