// Matrix multiplication on OpenCL's own calls.
#pragma once

#include "bench/gpu/matmul/opencl_kernels.hpp"
#include "bench/gpu/support/opencl_device.hpp"

namespace bench::matmul {

inline void raw(const problem& host, trial& run) {
  const opencl::device device;
  const opencl_kernels kernels(device.context.get(), device.id, host.n);
  const auto room = [&] { return device.buffer(host.a.size_bytes()); };
  const auto c = room(), a = room(), b = room();
  run.repeat([&] {
    device.start_write(a, host.a);
    device.start_write(b, host.b);
    kernels.start(device.queue.get(), host.n, c.get(), a.get(), b.get());
    device.start_read(host.c, c);
    device.finish();
  });
}

}  // namespace bench::matmul
