// Matrix multiplication. A pass sends two matrices of SIZE by SIZE floats to the device, works out each element of
// c = a b in a work item of its own, and fetches c.
#pragma once

#include <algorithm>
#include <vector>

#include "bench/gpu/support/numbers.hpp"
#include "bench/gpu/support/trial.hpp"

namespace bench::matmul {

struct problem {
  std::size_t n;
  std::span<float> a, b, c;
};

template <auto Form>
void on_host(trial& run) {
  const std::size_t n = run.size();
  const problem host{n, random_numbers(n * n, 0.5F, 1.5F, 1), random_numbers(n * n, 0.5F, 1.5F, 2),
                     zeros<float>(n * n)};
  Form(host, run);

  std::vector<double> row(n);
  for (std::size_t i = 0; i < n; ++i) {
    std::ranges::fill(row, 0);
    for (std::size_t k = 0; k < n; ++k) {
      for (std::size_t j = 0; j < n; ++j) row[j] += double{host.a[i * n + k]} * host.b[k * n + j];
    }
    for (std::size_t j = 0; j < n; ++j) {
      require(is_near(host.c[i * n + j], row[j], 1e-5 * row[j]), "each element is the CPU's");
    }
  }
}

}  // namespace bench::matmul
