// Hearing of the end of a queue's commands, and of the first that failed.
#pragma once

#include <memory>
#include <vector>

#include "rt/gpu/backend/driver.hpp"
#include "rt/gpu/backend/opencl_library.hpp"

namespace corbel::rt::gpu {

using owned_event = opencl_owner<cl_event, &opencl_calls::ReleaseEvent>;

// CL_COMPLETE once it has succeeded, and negative once it has failed.
cl_int status_of(const owned_event& event) noexcept;

// As driver_stream::notify, for the events of one queue that has been flushed: in its order, and at least one.
std::unique_ptr<driver_notice> listen_to_events(std::vector<owned_event> events, driver_stream::listener done,
                                                void* context);

}  // namespace corbel::rt::gpu
