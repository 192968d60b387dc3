// The regression's kernels for the middle, the hybrid and the high form.
#pragma once

#include <corbel/kernel.hpp>

namespace bench::logistic {

constexpr auto predict =
    CORBEL_KERNEL((index_t b, index_t s, auto errors, auto x, auto labels, auto w, index_t count, double& loss) {
      double z = 0;
      for (index_t f = 0; f < count; ++f) z += w(f) * x(b, s, f);
      const double p = 1 / (1 + exp(-z));
      errors(b, s) = p - labels(b, s);
      loss += -log(labels(b, s) > 0 ? p : 1 - p);
    });

constexpr auto differentiate =
    CORBEL_KERNEL((index_t b, index_t f, auto gradients, auto x, auto errors, index_t count) {
      double sum = 0;
      for (index_t s = 0; s < count; ++s) sum += errors(b, s) * x(b, s, f);
      gradients(b, f) = sum;
    });

}  // namespace bench::logistic
