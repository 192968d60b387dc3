// STREAM. A pass is copy, scale, add and triad over SIZE doubles, which stay on the device. `a` goes there before the
// first pass, and all three arrays come back after the last.
#pragma once

#include <algorithm>

#include "bench/gpu/support/numbers.hpp"
#include "bench/gpu/support/trial.hpp"

namespace bench::stream {

// A pass multiplies `a` by 0.96, so a missing pass shows, and nothing overflows.
constexpr double scalar = 0.4;

struct problem {
  std::span<double> a, b, c;
};

template <auto Form>
void on_host(trial& run) {
  const std::span<const double> start = random_numbers(run.size(), 1.0, 2.0, 1);
  const problem host{zeros<double>(run.size()), zeros<double>(run.size()), zeros<double>(run.size())};
  std::ranges::copy(start, host.a.begin());
  Form(host, run);

  // The passes are linear, so those of one element give all.
  double a = 1;
  double b = 0;
  double c = 0;
  for (int pass = 0; pass < run.passes(); ++pass) {
    c = a;
    b = scalar * c;
    c = a + b;
    a = b + scalar * c;
  }
  for (std::size_t i = 0; i < start.size(); ++i) {
    require(is_near(host.a[i], a * start[i], 1e-10 * a) && is_near(host.b[i], b * start[i], 1e-10 * b) &&
                is_near(host.c[i], c * start[i], 1e-10 * c),
            "each element is the CPU's");
  }
}

}  // namespace bench::stream
