// Matrix multiplication as a loop whose intents do the copies.
#pragma once

#include "bench/gpu/matmul/arrays.hpp"
#include "bench/gpu/matmul/kernels.hpp"

namespace bench::matmul {

inline void high(const arrays& data, trial& run) {
  using namespace corbel;
  run.repeat([&] {
    forall(data.elements, share_of(run), with(out(data.c), rows(in(data.a)), whole(data.b), constant(data.n)),
           multiply);
  });
}

}  // namespace bench::matmul
