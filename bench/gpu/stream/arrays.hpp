// STREAM's problem in distributed arrays.
#pragma once

#include "bench/gpu/stream/problem.hpp"
#include "bench/gpu/support/job.hpp"

namespace bench::stream {

struct arrays {
  corbel::domain<1> space;
  corbel::array_ref<double> a, b, c;
};

template <auto Form>
void on_arrays(const problem& host, trial& run) {
  const auto space = corbel::block(corbel::range{0, run.size()});
  auto a = scattered(space, "a", host.a);
  corbel::array<double> b{space, "b"};
  corbel::array<double> c{space, "c"};
  Form(arrays{space, a.ref(), b.ref(), c.ref()}, run);
  gather(a, host.a);
  gather(b, host.b);
  gather(c, host.c);
}

}  // namespace bench::stream
