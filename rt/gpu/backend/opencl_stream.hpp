// An in-order queue of OpenCL's, and the kernels that it runs.
#pragma once

#include <memory>
#include <mutex>

#include "rt/gpu/backend/driver.hpp"
#include "rt/gpu/backend/opencl_library.hpp"

namespace corbel::rt::gpu {

struct opencl_function final : compiled_function {
  [[nodiscard]] std::size_t largest_group() const noexcept override { return most_items; }

  opencl_owner<cl_kernel, &opencl_calls::ReleaseKernel> kernel;
  std::size_t most_items = 1;
  // A kernel has one set of arguments. This is held from setting them until it is in a queue.
  std::mutex arguments;
};

std::unique_ptr<driver_stream> make_opencl_stream(cl_context context, cl_device_id device);

}  // namespace corbel::rt::gpu
