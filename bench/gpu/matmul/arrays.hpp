// The matrices in distributed arrays. `a` and `c` are cut by rows, and each locale has all of `b`.
#pragma once

#include "bench/gpu/matmul/problem.hpp"
#include "bench/gpu/support/job.hpp"

namespace bench::matmul {

struct arrays {
  index_t n;
  corbel::domain<1> rows;
  corbel::domain<2> elements;
  corbel::array_ref<const float, 2> a, b;
  corbel::array_ref<float, 2> c;
};

template <auto Form>
void on_arrays(const problem& host, trial& run) {
  const corbel::range side{0, host.n};
  const auto elements = by_rows(side, side);
  const auto a = scattered(elements, "a", host.a);
  const auto b = scattered(corbel::replicated(corbel::box{side, side}), "b", host.b);
  corbel::array<float, 2> c{elements, "c"};
  Form(arrays{side.size(), by_rows(side), elements, a, b, c.ref()}, run);
  gather(c, host.c);
}

}  // namespace bench::matmul
