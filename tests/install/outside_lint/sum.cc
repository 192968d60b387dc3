// Whether this races depends on TOTAL, which each target defines.
#include <atomic>
#include <corbel/loop.hpp>

long sum_below(long limit) {
  TOTAL total = 0;
  corbel::forall(corbel::range{0, limit}, [&](corbel::index_t i) {
    total += i;
  });
  return total;
}
