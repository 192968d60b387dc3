// Black-Scholes on Corbel's memory and streams, with the program's own OpenCL kernel.
#pragma once

#include "bench/gpu/black_scholes/arrays.hpp"
#include "bench/gpu/black_scholes/opencl_kernels.hpp"
#include "bench/gpu/support/each_gpu.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::black_scholes {

inline void low(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([](gpu device, range own) {
    const auto room = [&] { return gpu_memory<float>(device, own.size()); };
    opencl_kernels kernels(device.native_context<cl_context>(), device.native_device<cl_device_id>());
    return std::tuple(std::move(kernels), room(), room(), room(), room(), room());
  });
  run.repeat([&] {
    on_each_gpu(data.options, [data, part = parts.ref()](gpu device, range own) {
      const auto& [kernels, call, put, spot, strike, years] = part(device, own);
      const gpu_stream on = device.stream();
      on.copy(spot, &data.spot.local(in)(own.first), own.size());
      on.copy(strike, &data.strike.local(in)(own.first), own.size());
      on.copy(years, &data.years.local(in)(own.first), own.size());
      kernels.start(on.native<cl_command_queue>(), spot.size(), call.native<cl_mem>(), put.native<cl_mem>(),
                    spot.native<cl_mem>(), strike.native<cl_mem>(), years.native<cl_mem>());
      on.copy(&data.call.local(out)(own.first), call, own.size());
      on.copy(&data.put.local(out)(own.first), put, own.size());
    });
  });
}

}  // namespace bench::black_scholes
