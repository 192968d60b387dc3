// STREAM on OpenCL's own calls.
#pragma once

#include "bench/gpu/stream/opencl_kernels.hpp"
#include "bench/gpu/support/opencl_device.hpp"

namespace bench::stream {

inline void raw(const problem& host, trial& run) {
  const opencl::device device;
  const opencl_kernels kernels(device.context.get(), device.id);
  const auto a = device.buffer(host.a.size_bytes());
  const auto b = device.buffer(host.b.size_bytes());
  const auto c = device.buffer(host.c.size_bytes());
  device.start_write(a, host.a);
  run.repeat([&] {
    kernels.start(device.queue.get(), host.a.size(), a.get(), b.get(), c.get());
    device.finish();
  });
  device.start_read(host.a, a);
  device.start_read(host.b, b);
  device.start_read(host.c, c);
  device.finish();
}

}  // namespace bench::stream
