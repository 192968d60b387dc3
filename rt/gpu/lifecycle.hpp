// Starting and stopping the GPU layer. Neither loads a driver.
#pragma once

#include "rt/base/options.hpp"

namespace corbel::rt::gpu {

// After the job has chosen its tracker of leaks and started its tasks.
void start(gpu_choice chosen);

// From the main task, once all others have ended. Waits for the main streams, and frees the spares.
void stop() noexcept;

}  // namespace corbel::rt::gpu
