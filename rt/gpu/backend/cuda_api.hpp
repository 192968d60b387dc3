// The part of CUDA's driver API and of NVRTC that Corbel uses, declared here so that it builds without the toolkit.
// tests/gpu/device/cuda_api_test.cpp holds each of these against the toolkit's headers.
#pragma once

#include <cstddef>

namespace corbel::rt::gpu::cuda {

enum class result : unsigned { success = 0, invalid_value = 1, out_of_memory = 2, stub_library = 34, no_device = 100 };
enum class device_attribute : unsigned { max_pitch = 11, multiprocessors = 16, major = 75, minor = 76 };
enum class function_attribute : unsigned { max_threads_per_block = 0 };
enum class pointer_attribute : unsigned { memory_type = 2 };
enum class memory_type : unsigned { host = 1, device = 2 };

using device = int;
using address = unsigned long long;
using context = struct context_s*;
using module = struct module_s*;
using function = struct function_s*;
using stream = struct stream_s*;
using callback = void (*)(stream, result, void*);

// CUDA_MEMCPY3D.
struct copy_3d {
  struct end {
    std::size_t x, y, z, level;
    memory_type type;
    const void* host;
    address on_device;
    void* array;
    void* reserved;
    std::size_t pitch, height;
  };
  end source, target;
  std::size_t width, height, depth;
};

// The name without "cu", what its symbol has after that, and the parameters. Each returns a `result`.
// clang-format off
#define CORBEL_CUDA_CALLS(each)                                                                   \
  each(Init, "", (unsigned))                                                                      \
  each(DriverGetVersion, "", (int*))                                                              \
  each(GetErrorString, "", (result, const char**))                                                \
  each(DeviceGetCount, "", (int*))                                                                \
  each(DeviceGet, "", (device*, int))                                                             \
  each(DeviceGetName, "", (char*, int, device))                                                   \
  each(DeviceGetPCIBusId, "", (char*, int, device))                                               \
  each(DeviceGetAttribute, "", (int*, device_attribute, device))                                  \
  each(DeviceTotalMem, "_v2", (std::size_t*, device))                                             \
  each(DevicePrimaryCtxRetain, "", (context*, device))                                            \
  each(CtxPushCurrent, "_v2", (context))                                                          \
  each(CtxPopCurrent, "_v2", (context*))                                                          \
  each(CtxSynchronize, "", ())                                                                    \
  each(MemAlloc, "_v2", (address*, std::size_t))                                                  \
  each(MemFree, "_v2", (address))                                                                 \
  each(MemAllocHost, "_v2", (void**, std::size_t))                                                \
  each(MemFreeHost, "", (void*))                                                                  \
  each(PointerGetAttribute, "", (void*, pointer_attribute, address))                              \
  each(MemcpyHtoDAsync, "_v2", (address, const void*, std::size_t, stream))                       \
  each(MemcpyDtoHAsync, "_v2", (void*, address, std::size_t, stream))                             \
  each(MemcpyDtoDAsync, "_v2", (address, address, std::size_t, stream))                           \
  each(Memcpy3DAsync, "_v2", (const copy_3d*, stream))                                            \
  each(StreamCreate, "", (stream*, unsigned))                                                     \
  each(StreamDestroy, "_v2", (stream))                                                            \
  each(StreamAddCallback, "", (stream, callback, void*, unsigned))                                \
  each(ModuleLoadData, "", (module*, const void*))                                                \
  each(ModuleGetFunction, "", (function*, module, const char*))                                   \
  each(FuncGetAttribute, "", (int*, function_attribute, function))                                \
  each(LaunchKernel, "", (function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,   \
                          unsigned, stream, void**, void**))
// clang-format on

struct driver_calls {
#define CORBEL_DECLARE(name, suffix, parameters) result(*name) parameters;
  CORBEL_CUDA_CALLS(CORBEL_DECLARE)
#undef CORBEL_DECLARE
};

enum class nvrtc_result : unsigned { success = 0, compilation = 6 };
using program = struct program_s*;

// The name without "nvrtc", the result, and the parameters.
// clang-format off
#define CORBEL_NVRTC_CALLS(each)                                                                  \
  each(GetErrorString, const char*, (nvrtc_result))                                               \
  each(Version, nvrtc_result, (int*, int*))                                                       \
  each(GetNumSupportedArchs, nvrtc_result, (int*))                                                \
  each(GetSupportedArchs, nvrtc_result, (int*))                                                   \
  each(CreateProgram, nvrtc_result, (program*, const char*, const char*, int, const char* const*, \
                                     const char* const*))                                         \
  each(DestroyProgram, nvrtc_result, (program*))                                                  \
  each(CompileProgram, nvrtc_result, (program, int, const char* const*))                          \
  each(GetProgramLogSize, nvrtc_result, (program, std::size_t*))                                  \
  each(GetProgramLog, nvrtc_result, (program, char*))                                             \
  each(GetPTXSize, nvrtc_result, (program, std::size_t*))                                         \
  each(GetPTX, nvrtc_result, (program, char*))                                                    \
  each(GetCUBINSize, nvrtc_result, (program, std::size_t*))                                       \
  each(GetCUBIN, nvrtc_result, (program, char*))
// clang-format on

struct nvrtc_calls {
#define CORBEL_DECLARE(name, returned, parameters) returned(*name) parameters;
  CORBEL_NVRTC_CALLS(CORBEL_DECLARE)
#undef CORBEL_DECLARE
};

}  // namespace corbel::rt::gpu::cuda
