// Corbel's declarations of CUDA against the toolkit's, most of them at compile time; and NVRTC, which needs no GPU.

#include "rt/gpu/backend/cuda_api.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <gmock/gmock.h>
#include <nvrtc.h>

#include <string_view>
#include <type_traits>

#include "rt/base/error.hpp"
#include "rt/gpu/backend/nvrtc.hpp"

namespace corbel::rt::gpu::cuda {
namespace {

using testing::HasSubstr, testing::Not, testing::StartsWith, testing::ThrowsMessage;

// The toolkit's type for one of ours.
template <class T>
struct counterpart : std::type_identity<T> {};
template <class T>
using theirs = typename counterpart<T>::type;
template <class T>
struct counterpart<T*> : std::type_identity<theirs<T>*> {};
template <class T>
struct counterpart<const T> : std::type_identity<const theirs<T>> {};
template <class Result, class... Parameters>
struct counterpart<Result(Parameters...)> : std::type_identity<theirs<Result>(theirs<Parameters>...)> {};

#define STANDS_FOR(ours, toolkits)                 \
  static_assert(sizeof(ours) == sizeof(toolkits)); \
  template <>                                      \
  struct counterpart<ours> : std::type_identity<toolkits> {}
STANDS_FOR(result, CUresult);
STANDS_FOR(device_attribute, CUdevice_attribute);
STANDS_FOR(function_attribute, CUfunction_attribute);
STANDS_FOR(pointer_attribute, CUpointer_attribute);
STANDS_FOR(memory_type, CUmemorytype);
STANDS_FOR(context, CUcontext);
STANDS_FOR(module, CUmodule);
STANDS_FOR(function, CUfunction);
STANDS_FOR(stream, CUstream);
STANDS_FOR(copy_3d, CUDA_MEMCPY3D);
STANDS_FOR(nvrtc_result, nvrtcResult);
STANDS_FOR(program, nvrtcProgram);

// cuda.h makes a call's name a macro for the symbol of its current version.
#define SPELT(symbol) #symbol
#define SYMBOL_OF(name) SPELT(name)
#define CHECK_CALL(name, suffix, parameters)                                                  \
  static_assert(std::is_same_v<theirs<decltype(driver_calls::name)>, decltype(&::cu##name)>); \
  static_assert(std::string_view("cu" #name suffix) == SYMBOL_OF(cu##name));
CORBEL_CUDA_CALLS(CHECK_CALL)

#define CHECK_NVRTC_CALL(name, returned, parameters)                                            \
  static_assert(std::is_same_v<theirs<decltype(nvrtc_calls::name)>, decltype(&::nvrtc##name)>); \
  static_assert(std::string_view("nvrtc" #name) == SYMBOL_OF(nvrtc##name));
CORBEL_NVRTC_CALLS(CHECK_NVRTC_CALL)

template <class Ours>
constexpr bool is(Ours ours, theirs<Ours> toolkits) {
  return static_cast<unsigned>(ours) == static_cast<unsigned>(toolkits);
}
static_assert(is(result::success, CUDA_SUCCESS) && is(result::invalid_value, CUDA_ERROR_INVALID_VALUE) &&
              is(result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY) &&
              is(result::stub_library, CUDA_ERROR_STUB_LIBRARY) && is(result::no_device, CUDA_ERROR_NO_DEVICE));
static_assert(is(device_attribute::max_pitch, CU_DEVICE_ATTRIBUTE_MAX_PITCH) &&
              is(device_attribute::multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) &&
              is(device_attribute::major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) &&
              is(device_attribute::minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
static_assert(is(function_attribute::max_threads_per_block, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
static_assert(is(pointer_attribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE));
static_assert(is(memory_type::host, CU_MEMORYTYPE_HOST) && is(memory_type::device, CU_MEMORYTYPE_DEVICE));
static_assert(is(nvrtc_result::success, NVRTC_SUCCESS) && is(nvrtc_result::compilation, NVRTC_ERROR_COMPILATION));

#define CHECK_FIELD(ours, toolkits)                                             \
  static_assert(offsetof(copy_3d, ours) == offsetof(CUDA_MEMCPY3D, toolkits) && \
                sizeof(copy_3d{}.ours) == sizeof(CUDA_MEMCPY3D{}.toolkits))
#define CHECK_END(end, prefix, spare)         \
  CHECK_FIELD(end.x, prefix##XInBytes);       \
  CHECK_FIELD(end.y, prefix##Y);              \
  CHECK_FIELD(end.z, prefix##Z);              \
  CHECK_FIELD(end.level, prefix##LOD);        \
  CHECK_FIELD(end.type, prefix##MemoryType);  \
  CHECK_FIELD(end.host, prefix##Host);        \
  CHECK_FIELD(end.on_device, prefix##Device); \
  CHECK_FIELD(end.array, prefix##Array);      \
  CHECK_FIELD(end.reserved, spare);           \
  CHECK_FIELD(end.pitch, prefix##Pitch);      \
  CHECK_FIELD(end.height, prefix##Height)
CHECK_END(source, src, reserved0);
CHECK_END(target, dst, reserved1);
CHECK_FIELD(width, WidthInBytes);
CHECK_FIELD(height, Height);
CHECK_FIELD(depth, Depth);

TEST(CudaApi, TheToolkitsStubHasEachSymbol) {
  void* const stub = ::dlopen(CORBEL_CUDA_STUB, RTLD_NOW | RTLD_LOCAL);
  ASSERT_NE(stub, nullptr) << ::dlerror();
#define LOOK_UP(name, suffix, parameters) EXPECT_NE(::dlsym(stub, "cu" #name suffix), nullptr) << #name;
  CORBEL_CUDA_CALLS(LOOK_UP)
}

// The function has no __device__, and the kernel's sum could be fused.
constexpr const char* multiply_add = R"(
  float twice(float x) { return 2 * x; }
  extern "C" __global__ void f(float* a) { a[0] = a[1] * a[2] + a[3]; a[4] = twice(a[5]); })";

TEST(Nvrtc, MakesACubinForADeviceThatItKnows) {
  EXPECT_THAT(compile_to_image(multiply_add, true, 80), StartsWith("\177ELF"));
}

TEST(Nvrtc, MakesPtxForALaterDeviceAndFusesOnlyIfAllowed) {
  const std::string exact = compile_to_image(multiply_add, true, 9999);
  EXPECT_THAT(exact, HasSubstr(".entry f("));
  EXPECT_EQ(exact.back(), '\0');
  EXPECT_THAT(exact, Not(HasSubstr("fma.")));
  EXPECT_THAT(compile_to_image(multiply_add, false, 9999), HasSubstr("fma."));
}

TEST(Nvrtc, SaysWhatItCannotCompile) {
  EXPECT_THAT([] { compile_to_image("#line 7 \"mine.cpp\"\nint f() { return nothing; }", true, 80); },
              ThrowsMessage<failure>(StartsWith("mine.cpp(7): error")));
  EXPECT_THAT([] { compile_to_image(multiply_add, true, 10); }, ThrowsMessage<failure>(HasSubstr("sm_10")));
}

}  // namespace
}  // namespace corbel::rt::gpu::cuda
