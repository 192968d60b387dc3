// Black-Scholes on mirrors and launches.
#pragma once

#include <corbel/gpu_launch.hpp>

#include "bench/gpu/black_scholes/arrays.hpp"
#include "bench/gpu/black_scholes/kernels.hpp"
#include "bench/gpu/support/each_gpu.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::black_scholes {

inline void middle(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([data](gpu device, range own) {
    const auto mirror = [&](auto whole) { return gpu_array(whole.slice(own), device); };
    return std::tuple(mirror(data.call), mirror(data.put), mirror(data.spot), mirror(data.strike), mirror(data.years));
  });
  run.repeat([&] {
    on_each_gpu(data.options, [part = parts.ref()](gpu device, range own) {
      const auto& [call, put, spot, strike, years] = part(device, own);
      to_device({spot, strike, years});
      launch(device.stream(), own, with(call, put, spot, strike, years, rate, volatility), price);
      from_device({call, put});
    });
  });
}

}  // namespace bench::black_scholes
