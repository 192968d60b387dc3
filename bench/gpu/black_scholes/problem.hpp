// Black-Scholes. A pass sends SIZE European options to the device, prices each as a call and as a put in single
// precision, and fetches the prices.
#pragma once

#include <cmath>
#include <numbers>

#include "bench/gpu/support/numbers.hpp"
#include "bench/gpu/support/trial.hpp"

namespace bench::black_scholes {

constexpr float rate = 0.02F;
constexpr float volatility = 0.3F;

struct problem {
  std::span<float> spot, strike, years, call, put;
};

template <auto Form>
void on_host(trial& run) {
  const std::size_t count = run.size();
  const problem host{random_numbers(count, 5.0F, 30.0F, 1), random_numbers(count, 1.0F, 100.0F, 2),
                     random_numbers(count, 0.25F, 10.0F, 3), zeros<float>(count), zeros<float>(count)};
  Form(host, run);

  const auto cumulative = [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; };
  for (std::size_t i = 0; i < count; ++i) {
    const double spot = host.spot[i];
    const double years = host.years[i];
    const double discounted = host.strike[i] * std::exp(-rate * years);
    const double spread = volatility * std::sqrt(years);
    const double d = std::log(spot / discounted) / spread + spread / 2;
    require(is_near(host.call[i], spot * cumulative(d) - discounted * cumulative(d - spread), 2e-4) &&
                is_near(host.put[i], discounted * cumulative(spread - d) - spot * cumulative(-d), 2e-4),
            "each price is the CPU's");
  }
}

}  // namespace bench::black_scholes
