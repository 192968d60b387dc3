// The calls of OpenCL 1.2 that Corbel makes, from the ICD loader.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <memory>
#include <type_traits>

namespace corbel::rt::gpu {

// clang-format off
#define CORBEL_OPENCL_CALLS(each)                                                                                    \
  each(BuildProgram) each(CreateBuffer) each(CreateCommandQueue) each(CreateContext) each(CreateKernel)              \
  each(CreateProgramWithSource) each(EnqueueCopyBuffer) each(EnqueueCopyBufferRect)                                  \
  each(EnqueueMarkerWithWaitList) each(EnqueueNDRangeKernel) each(EnqueueReadBuffer) each(EnqueueReadBufferRect)     \
  each(EnqueueWriteBuffer) each(EnqueueWriteBufferRect) each(Flush) each(GetDeviceIDs) each(GetDeviceInfo)           \
  each(GetEventInfo) each(GetKernelWorkGroupInfo) each(GetPlatformIDs) each(GetProgramBuildInfo)                     \
  each(ReleaseCommandQueue) each(ReleaseEvent) each(ReleaseKernel) each(ReleaseMemObject) each(ReleaseProgram)       \
  each(SetEventCallback) each(SetKernelArg)
// clang-format on

struct opencl_calls {
#define CORBEL_DECLARE(name) decltype(&cl##name) name;
  CORBEL_OPENCL_CALLS(CORBEL_DECLARE)
#undef CORBEL_DECLARE
};

// Filled in by `load_opencl`.
extern constinit opencl_calls opencl;

// Throws `nothing_found`, or another failure.
void load_opencl();

// The lasting name of an error's code.
const char* opencl_error_text(cl_int code) noexcept;

// Throws a failure unless `code` is CL_SUCCESS: CORBEL_NO_MEMORY if it says that memory has run out.
void check_opencl(cl_int code, const char* call);

template <auto Release>
struct opencl_releaser {
  void operator()(auto* object) const noexcept { (opencl.*Release)(object); }
};
template <class Handle, auto Release>
using opencl_owner = std::unique_ptr<std::remove_pointer_t<Handle>, opencl_releaser<Release>>;

}  // namespace corbel::rt::gpu
