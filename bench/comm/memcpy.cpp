// The floor of the large put: a copy into shared memory, within one process.
#include <sys/mman.h>

#include <cstring>

#include "bench/comm/workloads.hpp"
#include "bench/support/pin.hpp"

namespace {

struct own_mapping {
  void put_block(const std::int64_t* source) const {
    std::memcpy(first, source, bench::block_bytes);
    bench::keep(first);
  }
  void get_block(std::int64_t* target) const { std::memcpy(target, first, bench::block_bytes); }

  void* first;
};

}  // namespace

int main() {
  bench::cores().bind_this_thread(0);
  void* const mapped = mmap(nullptr, bench::block_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  bench::require(mapped != MAP_FAILED, "a block can be mapped");
  bench::time_block_put(own_mapping{mapped});
}
