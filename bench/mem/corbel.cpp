// The allocator workloads on Corbel, through the C++ interface and with every block counted to its line.
#include <corbel/job.hpp>
#include <corbel/loop.hpp>
#include <corbel/memory.hpp>
#include <corbel/task.hpp>

#include "bench/mem/workloads.hpp"

namespace {

struct corbel_heap {
  static void* allocate(std::size_t bytes) { return corbel::allocate(bytes); }
  static void deallocate(void* block) { corbel::deallocate(block); }

  template <class Body>
  static void on_two_cores(Body body) {
    bench::require(corbel::num_workers() == 2, "the job has two workers");
    corbel::coforall(2, [&](corbel::index_t side) { body(static_cast<int>(side)); });
  }
};

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] { return bench::mem::run_workload<corbel_heap>(argc, argv); });
}
