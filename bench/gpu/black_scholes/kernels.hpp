// The Black-Scholes kernel for the middle, the hybrid and the high form.
#pragma once

#include <corbel/kernel.hpp>

// The normal distribution, by the usual polynomial, whose error is below 1e-7.
CORBEL_KERNEL_PREAMBLE(
    normal, inline float cumulative(float x) {
      const float k = 1 / (1 + 0.2316419F * fabs(x));
      const float series =
          k * (0.31938153F + k * (-0.35656378F + k * (1.7814779F + k * (-1.821256F + k * 1.3302744F))));
      const float tail = 0.39894228F * exp(-0.5F * x * x) * series;
      return x > 0 ? 1 - tail : tail;
    });

namespace bench::black_scholes {

constexpr auto price = CORBEL_KERNEL_USING(
    normal, (index_t i, auto call, auto put, auto spot, auto strike, auto years, float r, float v) {
      const float discounted = strike(i) * exp(-r * years(i));
      const float spread = v * sqrt(years(i));
      const float d = log(spot(i) / discounted) / spread + 0.5F * spread;
      const float value = spot(i) * normal::cumulative(d) - discounted * normal::cumulative(d - spread);
      call(i) = value;
      put(i) = value - spot(i) + discounted;
    });

}  // namespace bench::black_scholes
