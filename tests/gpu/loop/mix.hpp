// A kernel with each intent. Loops and launches share it, so that it is compiled once for a GPU.
#pragma once

#include <corbel/kernel.hpp>

namespace corbel::test {

const auto mix = CORBEL_KERNEL((index_t i, auto to, auto both, auto from) {
  to(i) = 2 * from(i) + i;
  both(i) += from(i) % 7;
});

}  // namespace corbel::test
