// STREAM on mirrors and launches.
#pragma once

#include <corbel/gpu_launch.hpp>

#include "bench/gpu/stream/arrays.hpp"
#include "bench/gpu/stream/kernels.hpp"
#include "bench/gpu/support/each_gpu.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::stream {

inline void middle(const arrays& data, trial& run) {
  using namespace corbel;
  per_gpu parts([data](gpu device, range own) {
    gpu_array a(data.a.slice(own), device);
    to_device(a);
    return std::tuple(std::move(a), gpu_array(data.b.slice(own), device), gpu_array(data.c.slice(own), device));
  });
  run.repeat([&] {
    on_each_gpu(data.space, [part = parts.ref()](gpu device, range own) {
      const auto& [a, b, c] = part(device, own);
      launch(device.stream(), own, with(c, a), copy);
      launch(device.stream(), own, with(b, c, scalar), scale);
      launch(device.stream(), own, with(c, a, b), add);
      launch(device.stream(), own, with(a, b, c, scalar), triad);
    });
  });
  on_each_gpu(data.space, [part = parts.ref()](gpu device, range own) {
    const auto& [a, b, c] = part(device, own);
    from_device({a, b, c});
  });
}

}  // namespace bench::stream
