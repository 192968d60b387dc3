// STREAM as loops with a body for the workers and a callback for each GPU.
#pragma once

#include <corbel/gpu_launch.hpp>

#include "bench/gpu/stream/arrays.hpp"
#include "bench/gpu/stream/kernels.hpp"
#include "bench/gpu/support/per_gpu.hpp"

namespace bench::stream {

inline void hybrid(const arrays& data, trial& run) {
  using namespace corbel;
  const cpu_share share = share_of(run);
  per_gpu parts([data](gpu device, range own) {
    gpu_array a(data.a.slice(own), device);
    to_device(a);
    return std::tuple(std::move(a), gpu_array(data.b.slice(own), device), gpu_array(data.c.slice(own), device));
  });
  const auto part = parts.ref();
  run.repeat([&] {
    forall(data.space, share, with(out(data.c), in(data.a)), copy, [part](gpu device, range own, auto&...) {
      const auto& [a, b, c] = part(device, own);
      launch(device.stream(), own, with(c, a), copy);
    });
    forall(data.space, share, with(out(data.b), in(data.c), scalar), scale, [part](gpu device, range own, auto&...) {
      const auto& [a, b, c] = part(device, own);
      launch(device.stream(), own, with(b, c, scalar), scale);
    });
    forall(data.space, share, with(out(data.c), in(data.a), in(data.b)), add, [part](gpu device, range own, auto&...) {
      const auto& [a, b, c] = part(device, own);
      launch(device.stream(), own, with(c, a, b), add);
    });
    forall(data.space, share, with(out(data.a), in(data.b), in(data.c), scalar), triad,
           [part](gpu device, range own, auto&...) {
             const auto& [a, b, c] = part(device, own);
             launch(device.stream(), own, with(a, b, c, scalar), triad);
           });
  });
  const auto nothing = [](index_t /*i*/) {};
  forall(data.space, share, with(), nothing, [part](gpu device, range own) {
    const auto& [a, b, c] = part(device, own);
    from_device({a, b, c});
  });
}

}  // namespace bench::stream
