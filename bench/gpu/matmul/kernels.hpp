// The product's kernel for the middle, the hybrid and the high form.
#pragma once

#include <corbel/kernel.hpp>

namespace bench::matmul {

constexpr auto multiply = CORBEL_KERNEL((index_t i, index_t j, auto c, auto a, auto b, index_t n) {
  float sum = 0;
  for (index_t k = 0; k < n; ++k) sum += a(i, k) * b(k, j);
  c(i, j) = sum;
});

}  // namespace bench::matmul
