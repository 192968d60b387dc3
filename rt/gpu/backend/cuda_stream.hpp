// A stream of CUDA's, and the kernels that it runs.
#pragma once

#include <memory>

#include "rt/gpu/backend/cuda_library.hpp"
#include "rt/gpu/backend/driver.hpp"

namespace corbel::rt::gpu {

struct cuda_function final : compiled_function {
  [[nodiscard]] std::size_t largest_group() const noexcept override { return static_cast<std::size_t>(most_threads); }

  cuda::function entry = nullptr;
  int most_threads = 1;
};

std::unique_ptr<driver_stream> make_cuda_stream(cuda::context context, std::size_t most_pitch);

}  // namespace corbel::rt::gpu
