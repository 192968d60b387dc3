// Building and starting a program's own OpenCL kernels.
#pragma once

#include <CL/cl.h>

#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <string>
#include <type_traits>

namespace bench::opencl {

inline void check(cl_int status, const char* call) {
  if (status == CL_SUCCESS) return;
  std::fprintf(stderr, "%s failed with status %d\n", call, status);
  std::_Exit(1);
}

template <class Handle>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

// Calls a function whose last parameter is its status.
template <class Handle, class Create, class... Arguments>
owned<Handle> create(const char* call, cl_int (*release)(Handle), Create make, Arguments... given) {
  cl_int status = CL_SUCCESS;
  owned<Handle> made(make(given..., &status), release);
  check(status, call);
  return made;
}

inline owned<cl_program> build(cl_context context, cl_device_id device, const char* text, const std::string& flags) {
  auto program =
      create("clCreateProgramWithSource", clReleaseProgram, clCreateProgramWithSource, context, 1U, &text, nullptr);
  const cl_int status = clBuildProgram(program.get(), 1, &device, flags.c_str(), nullptr, nullptr);
  if (status == CL_SUCCESS) return program;
  std::array<char, 16384> log{};
  clGetProgramBuildInfo(program.get(), device, CL_PROGRAM_BUILD_LOG, log.size() - 1, log.data(), nullptr);
  std::fputs(log.data(), stderr);
  check(status, "clBuildProgram");
  return program;
}

class kernel {
 public:
  kernel(const owned<cl_program>& program, const char* name)
      : handle_(create("clCreateKernel", clReleaseKernel, clCreateKernel, program.get(), name)) {}

  // With an empty `group`, the driver chooses one.
  template <class... Arguments>
  void start(cl_command_queue queue, std::initializer_list<std::size_t> items, std::initializer_list<std::size_t> group,
             Arguments... given) const {
    cl_uint place = 0;
    (check(clSetKernelArg(handle_.get(), place++, sizeof given, &given), "clSetKernelArg"), ...);
    check(clEnqueueNDRangeKernel(queue, handle_.get(), static_cast<cl_uint>(items.size()), nullptr, items.begin(),
                                 group.size() == 0 ? nullptr : group.begin(), 0, nullptr, nullptr),
          "clEnqueueNDRangeKernel");
  }

 private:
  owned<cl_kernel> handle_;
};

}  // namespace bench::opencl
