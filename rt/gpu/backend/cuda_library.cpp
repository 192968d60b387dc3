// Loading the driver, and naming its errors.
#include "rt/gpu/backend/cuda_library.hpp"

#include <fmt/core.h>

#include <array>
#include <string>

#include "rt/gpu/backend/library.hpp"

namespace corbel::rt::gpu {
namespace {

// By code. Written by `load_cuda`, before there is any stream.
constinit std::array<const char*, 1000> cuda_error_texts{};

}  // namespace

constinit cuda::driver_calls cu{};

void load_cuda() {
  const vendor_library loaded(std::array<std::string, 1>{"libcuda.so.1"});
#define CORBEL_FIND(name, suffix, parameters) loaded.find("cu" #name suffix, cu.name);
  CORBEL_CUDA_CALLS(CORBEL_FIND)
#undef CORBEL_FIND
  // A stream's callback must name an error, and may not call the driver.
  for (unsigned code = 0; code < cuda_error_texts.size(); ++code) {
    cu.GetErrorString(cuda::result{code}, &cuda_error_texts[code]);
  }
  const cuda::result started = cu.Init(0);
  if (started == cuda::result::no_device) throw nothing_found("its driver has no device");
  if (started == cuda::result::stub_library) throw nothing_found("libcuda.so.1 is the toolkit's stub, not a driver");
  check_cuda(started, "cuInit");
}

const char* cuda_error_text(cuda::result result) noexcept {
  const auto code = static_cast<unsigned>(result);
  const char* const text = code < cuda_error_texts.size() ? cuda_error_texts[code] : nullptr;
  return text != nullptr ? text : "an unknown error";
}

void check_cuda(cuda::result result, const char* call) {
  if (result == cuda::result::success) return;
  throw failure(result == cuda::result::out_of_memory ? CORBEL_NO_MEMORY : CORBEL_GPU_ERROR,
                fmt::format("CUDA's {} failed: {} ({})", call, cuda_error_text(result), static_cast<unsigned>(result)));
}

}  // namespace corbel::rt::gpu
