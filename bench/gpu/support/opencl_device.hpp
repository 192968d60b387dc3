// A device, its queue and its buffers, by OpenCL's own calls.
#pragma once

#include <algorithm>
#include <array>
#include <span>

#include "bench/gpu/support/opencl_kernel.hpp"

namespace bench::opencl {

// The first GPU or accelerator or, if there is none, the first CPU.
inline cl_device_id find_device() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  check(clGetPlatformIDs(platforms.size(), platforms.data(), &count), "clGetPlatformIDs");
  cl_device_id found = nullptr;
  const std::array<cl_device_type, 2> preferred{CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR, CL_DEVICE_TYPE_CPU};
  for (const cl_device_type type : preferred) {
    for (cl_platform_id platform : std::span(platforms).first(std::min<std::size_t>(count, platforms.size()))) {
      if (clGetDeviceIDs(platform, type, 1, &found, nullptr) == CL_SUCCESS) return found;
    }
  }
  check(CL_DEVICE_NOT_FOUND, "clGetDeviceIDs");
  return found;
}

struct device {
  [[nodiscard]] owned<cl_mem> buffer(std::size_t bytes) const {
    return create("clCreateBuffer", clReleaseMemObject, clCreateBuffer, context.get(), cl_mem_flags{CL_MEM_READ_WRITE},
                  bytes, nullptr);
  }
  template <class T>
  void start_write(const owned<cl_mem>& to, std::span<T> from) const {
    check(clEnqueueWriteBuffer(queue.get(), to.get(), CL_FALSE, 0, from.size_bytes(), from.data(), 0, nullptr, nullptr),
          "clEnqueueWriteBuffer");
  }
  template <class T>
  void start_read(std::span<T> to, const owned<cl_mem>& from) const {
    check(clEnqueueReadBuffer(queue.get(), from.get(), CL_FALSE, 0, to.size_bytes(), to.data(), 0, nullptr, nullptr),
          "clEnqueueReadBuffer");
  }
  void finish() const { check(clFinish(queue.get()), "clFinish"); }

  cl_device_id id = find_device();
  owned<cl_context> context =
      create("clCreateContext", clReleaseContext, clCreateContext, nullptr, 1U, &id, nullptr, nullptr);
  owned<cl_command_queue> queue = create("clCreateCommandQueue", clReleaseCommandQueue, clCreateCommandQueue,
                                         context.get(), id, cl_command_queue_properties{0});
};

}  // namespace bench::opencl
