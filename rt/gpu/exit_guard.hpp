// For a program that calls exit while a driver compiles. The compiler's static objects would be destroyed under it.
#pragma once

#include <functional>

#include "rt/gpu/device.hpp"

namespace corbel::rt::gpu {

// Runs a driver's start or its compiler. An exit waits for that; and once one has begun, this throws a failure.
void run_before_exit(const std::function<void()>& work);

// An exit also waits for the work on these streams, since PoCL compiles a kernel when it is first run.
void watch_stream_at_exit(stream& on);
void forget_stream_at_exit(stream& on) noexcept;

}  // namespace corbel::rt::gpu
