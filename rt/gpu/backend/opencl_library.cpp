// Loading the ICD loader, and naming its errors.
#include "rt/gpu/backend/opencl_library.hpp"

#include <fmt/core.h>

#include <array>

#include "rt/gpu/backend/library.hpp"

namespace corbel::rt::gpu {

constinit opencl_calls opencl{};

void load_opencl() {
  const vendor_library loaded(std::array<std::string, 2>{"libOpenCL.so.1", "libOpenCL.so"});
#define CORBEL_FIND(name) loaded.find("cl" #name, opencl.name);
  CORBEL_OPENCL_CALLS(CORBEL_FIND)
#undef CORBEL_FIND
}

const char* opencl_error_text(cl_int code) noexcept {
  switch (code) {
#define CORBEL_NAME(error) \
  case error:              \
    return #error
    CORBEL_NAME(CL_DEVICE_NOT_AVAILABLE);
    CORBEL_NAME(CL_COMPILER_NOT_AVAILABLE);
    CORBEL_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    CORBEL_NAME(CL_OUT_OF_RESOURCES);
    CORBEL_NAME(CL_OUT_OF_HOST_MEMORY);
    CORBEL_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CORBEL_NAME(CL_INVALID_VALUE);
    CORBEL_NAME(CL_INVALID_COMMAND_QUEUE);
    CORBEL_NAME(CL_INVALID_MEM_OBJECT);
    CORBEL_NAME(CL_INVALID_BUILD_OPTIONS);
    CORBEL_NAME(CL_INVALID_KERNEL_NAME);
    CORBEL_NAME(CL_INVALID_KERNEL_ARGS);
    CORBEL_NAME(CL_INVALID_ARG_INDEX);
    CORBEL_NAME(CL_INVALID_ARG_SIZE);
    CORBEL_NAME(CL_INVALID_WORK_GROUP_SIZE);
    CORBEL_NAME(CL_INVALID_WORK_ITEM_SIZE);
    CORBEL_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
#undef CORBEL_NAME
    default:
      return "an error of the driver's";
  }
}

void check_opencl(cl_int code, const char* call) {
  if (code == CL_SUCCESS) return;
  const bool is_full = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
  throw failure(is_full ? CORBEL_NO_MEMORY : CORBEL_GPU_ERROR,
                fmt::format("OpenCL's {} {}: {} ({})", call, is_full ? "ran out of memory" : "failed",
                            opencl_error_text(code), code));
}

}  // namespace corbel::rt::gpu
