// The options and their prices in distributed arrays.
#pragma once

#include "bench/gpu/black_scholes/problem.hpp"
#include "bench/gpu/support/job.hpp"

namespace bench::black_scholes {

struct arrays {
  corbel::domain<1> options;
  corbel::array_ref<const float> spot, strike, years;
  corbel::array_ref<float> call, put;
};

template <auto Form>
void on_arrays(const problem& host, trial& run) {
  const auto options = corbel::block(corbel::range{0, run.size()});
  const auto spot = scattered(options, "spot", host.spot);
  const auto strike = scattered(options, "strike", host.strike);
  const auto years = scattered(options, "years", host.years);
  corbel::array<float> call{options, "call"};
  corbel::array<float> put{options, "put"};
  Form(arrays{options, spot, strike, years, call.ref(), put.ref()}, run);
  gather(call, host.call);
  gather(put, host.put);
}

}  // namespace bench::black_scholes
