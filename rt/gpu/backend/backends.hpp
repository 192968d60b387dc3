// Each back end's devices, in its own order and not yet open. These load the driver, so they belong on a spare thread.
// They throw `nothing_found` rather than return none, and another failure if the driver is broken.
#pragma once

#include <memory>
#include <vector>

#include "rt/gpu/backend/driver.hpp"

namespace corbel::rt::gpu {

using device_list = std::vector<std::unique_ptr<driver_device>>;

device_list find_cuda_devices();
device_list find_opencl_devices();

}  // namespace corbel::rt::gpu
