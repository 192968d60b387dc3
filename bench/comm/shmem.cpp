// The one-sided rows on OpenSHMEM: the symmetric heap, and a quiet to complete each put.
#include <shmem.h>

#include "bench/comm/workloads.hpp"

namespace {

struct shmem_remote {
  void put(std::int64_t index, std::int64_t value) const {
    shmem_long_p(first + index, value, 1);
    shmem_quiet();
  }
  void put_block(const std::int64_t* source) const {
    shmem_putmem(first + bench::words, source, bench::block_bytes, 1);
    shmem_quiet();
  }
  [[nodiscard]] std::int64_t get(std::int64_t index) const { return shmem_long_g(first + index, 1); }
  void get_block(std::int64_t* target) const { shmem_getmem(target, first + bench::words, bench::block_bytes, 1); }
  [[nodiscard]] std::int64_t fetch_add(std::int64_t index, std::int64_t value) const {
    return shmem_long_atomic_fetch_add(first + index, value, 1);
  }

  long* first;
};

template <void (*Time)(const shmem_remote&)>
void on_symmetric_heap() {
  bench::require(shmem_n_pes() == 2, "the job has two processes");
  const shmem_remote remote{static_cast<long*>(shmem_align(bench::page_bytes, bench::remote_bytes))};
  bench::require(remote.first != nullptr, "the symmetric heap has room");
  std::fill_n(remote.first, bench::remote_bytes / sizeof(long), 0);
  shmem_barrier_all();
  if (shmem_my_pe() == 0) Time(remote);
  shmem_barrier_all();
  shmem_free(remote.first);
}

}  // namespace

int main(int argc, char** argv) {
  shmem_init();
  const int status = bench::run_case(argc, argv,
                                     {{"put", on_symmetric_heap<bench::time_put>},
                                      {"get", on_symmetric_heap<bench::time_get>},
                                      {"fetch-add", on_symmetric_heap<bench::time_fetch_add>},
                                      {"put-block", on_symmetric_heap<bench::time_block_put>}});
  shmem_finalize();
  return status;
}
