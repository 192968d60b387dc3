// The allocator workloads on the malloc that the program is linked with, at that allocator's default settings.
#include <dlfcn.h>

#include <cstdlib>
#include <cstring>
#include <thread>

#include "bench/mem/workloads.hpp"
#include "bench/support/pin.hpp"

namespace {

struct malloc_heap {
  static void* allocate(std::size_t bytes) {
    void* const block = std::malloc(bytes);
    if (block == nullptr) std::abort();
    return block;
  }
  static void deallocate(void* block) { std::free(block); }

  template <class Body>
  static void on_two_cores(Body body) {
    // As in Corbel, the first thread keeps the whole cpuset.
    const bench::cores cores;
    std::thread second([&] {
      cores.bind_this_thread(1);
      body(1);
    });
    body(0);
    second.join();
  }
};

}  // namespace

int main(int argc, char** argv) {
  Dl_info found{};
  bench::require(dladdr(dlsym(RTLD_DEFAULT, "malloc"), &found) != 0 && std::strstr(found.dli_fname, PEER) != nullptr,
                 "malloc is that of " PEER);
  return bench::mem::run_workload<malloc_heap>(argc, argv);
}
