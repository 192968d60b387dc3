// Black-Scholes as a loop whose intents do the copies.
#pragma once

#include "bench/gpu/black_scholes/arrays.hpp"
#include "bench/gpu/black_scholes/kernels.hpp"

namespace bench::black_scholes {

inline void high(const arrays& data, trial& run) {
  using namespace corbel;
  run.repeat([&] {
    forall(data.options, share_of(run),
           with(out(data.call), out(data.put), in(data.spot), in(data.strike), in(data.years), rate, volatility),
           price);
  });
}

}  // namespace bench::black_scholes
