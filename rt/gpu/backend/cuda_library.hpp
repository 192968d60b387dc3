// CUDA's driver: its calls, its errors and its contexts.
#pragma once

#include "rt/gpu/backend/cuda_api.hpp"

namespace corbel::rt::gpu {

// Filled in by `load_cuda`.
extern constinit cuda::driver_calls cu;

// Throws `nothing_found`, or another failure.
void load_cuda();

// The lasting text of an error. It does not call the driver.
const char* cuda_error_text(cuda::result result) noexcept;

// Throws a failure unless it succeeded: CORBEL_NO_MEMORY if memory has run out.
void check_cuda(cuda::result result, const char* call);

// Makes a context this thread's current one, and then puts the program's back. The task must not block meanwhile.
class current_context {
 public:
  explicit current_context(cuda::context context) { check_cuda(cu.CtxPushCurrent(context), "cuCtxPushCurrent"); }
  current_context(const current_context&) = delete;
  current_context& operator=(const current_context&) = delete;
  ~current_context() {
    cuda::context popped = nullptr;
    cu.CtxPopCurrent(&popped);
  }
};

}  // namespace corbel::rt::gpu
