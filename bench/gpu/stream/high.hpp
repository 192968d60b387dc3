// STREAM as loops whose intents do the copies.
#pragma once

#include <corbel/gpu_residence.hpp>

#include "bench/gpu/stream/arrays.hpp"
#include "bench/gpu/stream/kernels.hpp"

namespace bench::stream {

inline void high(const arrays& data, trial& run) {
  using namespace corbel;
  const cpu_share share = share_of(run);
  const gpu_residence kept({data.a, data.b, data.c});
  run.repeat([&] {
    forall(data.space, share, with(out(data.c), in(data.a)), copy);
    forall(data.space, share, with(out(data.b), in(data.c), scalar), scale);
    forall(data.space, share, with(out(data.c), in(data.a), in(data.b)), add);
    forall(data.space, share, with(out(data.a), in(data.b), in(data.c), scalar), triad);
  });
}

}  // namespace bench::stream
