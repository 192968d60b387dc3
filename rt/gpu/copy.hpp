// A copy that blocks, as corbel_gpu_copy.
#pragma once

#include "rt/gpu/device.hpp"

namespace corbel::rt::gpu {

void copy_and_wait(stream& on, const corbel_gpu_copy_layout& what, site_id site);

}  // namespace corbel::rt::gpu
