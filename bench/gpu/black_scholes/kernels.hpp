// The Black-Scholes kernel for the middle, the hybrid and the high form.
#pragma once

#include <corbel/kernel.hpp>

namespace bench::black_scholes {

constexpr auto price =
    CORBEL_KERNEL((index_t i, auto call, auto put, auto spot, auto strike, auto years, float r, float v) {
      const float discounted = strike(i) * exp(-r * years(i));
      const float spread = v * sqrt(years(i));
      const float d = log(spot(i) / discounted) / spread + 0.5F * spread;
      const float value = 0.5F * (spot(i) * erfc(-0.70710678F * d) - discounted * erfc(0.70710678F * (spread - d)));
      call(i) = value;
      put(i) = value - spot(i) + discounted;
    });

}  // namespace bench::black_scholes
