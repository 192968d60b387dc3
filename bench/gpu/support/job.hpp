// A job for one of Corbel's forms, and the way of a problem into its distributed arrays and back.
#pragma once

#include <algorithm>
#include <corbel/array.hpp>
#include <corbel/gpu_loop.hpp>
#include <corbel/job.hpp>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include "bench/gpu/support/trial.hpp"

namespace bench {

using corbel::index_t;

inline corbel::cpu_share share_of(const trial& run) {
  return run.is_automatic() ? corbel::cpu_share::automatic() : corbel::cpu_share(run.cpu_percent());
}

// Each locale has whole rows, and the same ones as of a block domain over the first range alone.
template <class... Ranges>
corbel::domain<sizeof...(Ranges)> by_rows(Ranges... ranges) {
  std::vector<int> grid(sizeof...(Ranges), 1);
  grid[0] = corbel::num_locales();
  return corbel::block(corbel::box{ranges...}, {.grid = grid});
}

template <class T, std::size_t R>
corbel::array<T, R> scattered(const corbel::domain<R>& indices, const char* name, std::span<T> elements) {
  corbel::array<T, R> made{indices, name};
  made.put(corbel::point<R>{}, std::span<const T>(elements));
  return made;
}

template <class T, std::size_t R>
void gather(const corbel::array<T, R>& from, std::span<T> into) {
  from.get(corbel::point<R>{}, into);
}

// It fails without a GPU, so the workers cannot pass for one. Fast math lets a GPU fuse multiplies and adds, as OpenCL
// does by default.
inline int run_job(trial run, bool calls_opencl = false) {
  corbel_set_option("jit", "wait");
  corbel_set_option("jit-math", "fast");
  if (std::getenv("CORBEL_GPUS") == nullptr) corbel_set_option("gpus", "opencl");
  if (const char* const folder = std::getenv("CORBEL_RUN_DIR"); folder && !std::getenv("CORBEL_JIT_CACHE")) {
    corbel_set_option("jit-cache", (std::string(folder) + "/kernels").c_str());
  }
  return corbel::run([&] {
    const std::vector<corbel::gpu> all = corbel::gpus();
    require(!all.empty(), "there is a GPU");
    const auto is_cuda = [](corbel::gpu each) { return each.backend() == corbel::gpu_backend::cuda; };
    if (calls_opencl && std::ranges::any_of(all, is_cuda)) {
      std::puts("skipped: this form makes OpenCL's own calls, and the back end is CUDA");
      return skipped;
    }
    for (const corbel::gpu each : all) std::printf("GPU %d: %s\n", each.number(), std::string(each.name()).c_str());
    run.run_and_report();
    return 0;
  });
}

}  // namespace bench
