// STREAM on Corbel's memory and streams, with the program's own OpenCL kernels.
#pragma once

#include "bench/gpu/stream/arrays.hpp"
#include "bench/gpu/stream/opencl_kernels.hpp"
#include "bench/gpu/support/each_gpu.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::stream {

inline void low(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([data](gpu device, range own) {
    const auto room = [&] { return gpu_memory<double>(device, own.size()); };
    gpu_memory<double> a = room();
    device.stream().copy(a, &data.a.local(in)(own.first), own.size());
    opencl_kernels kernels(device.native_context<cl_context>(), device.native_device<cl_device_id>());
    return std::tuple(std::move(kernels), std::move(a), room(), room());
  });
  run.repeat([&] {
    on_each_gpu(data.space, [part = parts.ref()](gpu device, range own) {
      const auto& [kernels, a, b, c] = part(device, own);
      const gpu_stream on = device.stream();
      kernels.start(on.native<cl_command_queue>(), a.size(), a.native<cl_mem>(), b.native<cl_mem>(),
                    c.native<cl_mem>());
      on.synchronize();
    });
  });
  on_each_gpu(data.space, [data, part = parts.ref()](gpu device, range own) {
    const auto& [kernels, a, b, c] = part(device, own);
    device.stream().copy(&data.a.local(out)(own.first), a, own.size());
    device.stream().copy(&data.b.local(out)(own.first), b, own.size());
    device.stream().copy(&data.c.local(out)(own.first), c, own.size());
  });
}

}  // namespace bench::stream
