// Matrix multiplication on Corbel's memory and streams, with the program's own OpenCL kernel.
#pragma once

#include "bench/gpu/matmul/arrays.hpp"
#include "bench/gpu/matmul/opencl_kernels.hpp"
#include "bench/gpu/support/each_gpu.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::matmul {

inline void low(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([n = data.n](gpu device, range own) {
    const auto room = [&](index_t count) { return gpu_memory<float>(device, count * n); };
    opencl_kernels kernels(device.native_context<cl_context>(), device.native_device<cl_device_id>(),
                           static_cast<std::size_t>(n));
    return std::tuple(std::move(kernels), room(own.size()), room(own.size()), room(n));
  });
  run.repeat([&] {
    on_each_gpu(data.rows, [data, part = parts.ref()](gpu device, range own) {
      const auto& [kernels, c, a, b] = part(device, own);
      const gpu_stream on = device.stream();
      on.copy(a, &data.a.local(in)(own.first, 0), a.size());
      on.copy(b, data.b.local(in).data(), b.size());
      kernels.start(on.native<cl_command_queue>(), static_cast<std::size_t>(own.size()), c.native<cl_mem>(),
                    a.native<cl_mem>(), b.native<cl_mem>());
      on.copy(&data.c.local(out)(own.first, 0), c, c.size());
    });
  });
}

}  // namespace bench::matmul
