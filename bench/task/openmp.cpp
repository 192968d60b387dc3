// The task rows on OpenMP: built by GCC for libgomp and by Clang for libomp. The runner sets threads and binding.
#include "bench/task/workloads.hpp"

namespace {

namespace tree = bench::tree;

// Runs `work` on one thread of a team whose other threads take its tasks.
template <class Work>
void in_team(Work work) {
#pragma omp parallel
#pragma omp single
  work();
}

long fibonacci(int n) {
  if (n < 2) return n;
  long first = 0;
#pragma omp task shared(first)
  first = fibonacci(n - 1);
  const long second = fibonacci(n - 2);
#pragma omp taskwait
  return first + second;
}

template <std::uint32_t Children>
long search(const tree::node& parent) {
  std::array<long, Children> sizes;
  for (std::uint32_t i = 0; i < Children; ++i) {
#pragma omp task shared(sizes, parent)
    {
      const tree::node child = tree::child(parent, i);
      sizes[i] = tree::is_inner(child) ? search<tree::inner_children>(child) : 1;
    }
  }
#pragma omp taskwait
  return std::accumulate(sizes.begin(), sizes.end(), 1L);
}

void fan_out(int* runs) {
  for (std::size_t i = 0; i < bench::fan_out_tasks; ++i) {
#pragma omp task
    ++runs[i];
  }
#pragma omp taskwait
}

void short_loop(bench::strip* strips) {
#pragma omp parallel for schedule(static)
  for (int i = 0; i < bench::short_loop_strips; ++i) strips[i].advance();
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_case(argc, argv,
                         {{"fibonacci", [] { in_team([] { bench::time_fibonacci(fibonacci); }); }},
                          {"tree", [] { in_team([] { bench::time_tree_search(search<tree::root_children>); }); }},
                          {"fan-out", [] { in_team([] { bench::time_fan_out(fan_out); }); }},
                          {"short-loop", [] { bench::time_short_loop(short_loop); }}});
}
