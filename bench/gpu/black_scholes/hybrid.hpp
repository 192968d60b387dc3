// Black-Scholes as a loop with a body for the workers and a callback for each GPU.
#pragma once

#include <corbel/gpu_launch.hpp>

#include "bench/gpu/black_scholes/arrays.hpp"
#include "bench/gpu/black_scholes/kernels.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::black_scholes {

inline void hybrid(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([data](gpu device, range own) {
    const auto mirror = [&](auto whole) { return gpu_array(whole.slice(own), device); };
    return std::tuple(mirror(data.call), mirror(data.put), mirror(data.spot), mirror(data.strike), mirror(data.years));
  });
  run.repeat([&] {
    forall(data.options, share_of(run),
           with(out(data.call), out(data.put), in(data.spot), in(data.strike), in(data.years), rate, volatility), price,
           [part = parts.ref()](gpu device, range own, auto&...) {
             const auto& [call, put, spot, strike, years] = part(device, own);
             to_device({spot, strike, years});
             launch(device.stream(), own, with(call, put, spot, strike, years, rate, volatility), price);
             from_device({call, put});
           });
  });
}

}  // namespace bench::black_scholes
