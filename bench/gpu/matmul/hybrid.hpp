// Matrix multiplication as a loop with a body for the workers and a callback for each GPU.
#pragma once

#include <corbel/gpu_launch.hpp>

#include "bench/gpu/matmul/arrays.hpp"
#include "bench/gpu/matmul/kernels.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::matmul {

inline void hybrid(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([data](gpu device, range own) {
    const box<2> band{own, {0, data.n}};
    return std::tuple(gpu_array(data.c.slice(band), device), gpu_array(data.a.slice(band), device),
                      gpu_array(data.b, device));
  });
  run.repeat([&] {
    forall(data.elements, share_of(run), with(out(data.c), in(data.a), in(data.b), data.n), multiply,
           [n = data.n, part = parts.ref()](gpu device, const box<2>& own, auto&...) {
             const auto& [c, a, b] = part(device, own[0]);
             to_device({a, b});
             launch(device.stream(), own, with(c, a, b, constant(n)), multiply);
             from_device(c);
           });
  });
}

}  // namespace bench::matmul
