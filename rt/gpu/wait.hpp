// Waits for a stream, besides those of device.hpp.
#pragma once

#include "rt/gpu/device.hpp"

namespace corbel::rt::gpu {

// As `synchronize`, for a caller that has no use for a failure.
void wait_regardless(stream& on, site_id site) noexcept;

// As corbel_gpu_begin_wait.
corbel_status begin_wait(corbel_scope* scope, stream& on, site_id site);

}  // namespace corbel::rt::gpu
