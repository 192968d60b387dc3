// Black-Scholes on OpenCL's own calls.
#pragma once

#include "bench/gpu/black_scholes/opencl_kernels.hpp"
#include "bench/gpu/support/opencl_device.hpp"

namespace bench::black_scholes {

inline void raw(const problem& host, trial& run) {
  const opencl::device device;
  const opencl_kernels kernels(device.context.get(), device.id);
  const auto room = [&] { return device.buffer(host.spot.size_bytes()); };
  const auto call = room(), put = room(), spot = room(), strike = room(), years = room();
  run.repeat([&] {
    device.start_write(spot, host.spot);
    device.start_write(strike, host.strike);
    device.start_write(years, host.years);
    kernels.start(device.queue.get(), host.spot.size(), call.get(), put.get(), spot.get(), strike.get(), years.get());
    device.start_read(host.call, call);
    device.start_read(host.put, put);
    device.finish();
  });
}

}  // namespace bench::black_scholes
