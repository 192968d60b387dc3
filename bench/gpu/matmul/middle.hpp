// Matrix multiplication on mirrors and launches.
#pragma once

#include <corbel/gpu_launch.hpp>

#include "bench/gpu/matmul/arrays.hpp"
#include "bench/gpu/matmul/kernels.hpp"
#include "bench/gpu/support/each_gpu.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::matmul {

inline void middle(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([data](gpu device, range own) {
    const box<2> band{own, {0, data.n}};
    return std::tuple(gpu_array(data.c.slice(band), device), gpu_array(data.a.slice(band), device),
                      gpu_array(data.b, device));
  });
  run.repeat([&] {
    on_each_gpu(data.rows, [n = data.n, part = parts.ref()](gpu device, range own) {
      const auto& [c, a, b] = part(device, own);
      to_device({a, b});
      launch(device.stream(), c.indices(), with(c, a, b, constant(n)), multiply);
      from_device(c);
    });
  });
}

}  // namespace bench::matmul
