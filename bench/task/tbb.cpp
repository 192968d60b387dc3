// The task rows on oneTBB, in an arena of two bound threads.
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#include <oneapi/tbb/task_scheduler_observer.h>

#include "bench/support/pin.hpp"
#include "bench/task/workloads.hpp"

namespace {

namespace tree = bench::tree;

class binder : public tbb::task_scheduler_observer {
 public:
  explicit binder(tbb::task_arena& arena) : task_scheduler_observer(arena) { observe(true); }
  ~binder() override { observe(false); }

  void on_scheduler_entry(bool /*is_worker*/) override {
    cores_.bind_this_thread(tbb::this_task_arena::current_thread_index());
  }

 private:
  bench::cores cores_;
};

// One context for the whole recursion: a task_group would make and register its own at each call.
long fibonacci(int n, tbb::task_group_context& context) {
  if (n < 2) return n;
  long first = 0;
  long second = 0;
  tbb::parallel_invoke([&] { first = fibonacci(n - 1, context); }, [&] { second = fibonacci(n - 2, context); },
                       context);
  return first + second;
}

void time_fibonacci() {
  tbb::task_group_context context;
  bench::time_fibonacci([&](int n) { return fibonacci(n, context); });
}

template <std::uint32_t Children>
long search(const tree::node& parent, tbb::task_group_context& context) {
  std::array<long, Children> sizes;
  tbb::task_group tasks(context);
  for (std::uint32_t i = 0; i < Children; ++i) {
    tasks.run([&sizes, &parent, &context, i] {
      const tree::node child = tree::child(parent, i);
      sizes[i] = tree::is_inner(child) ? search<tree::inner_children>(child, context) : 1;
    });
  }
  tasks.wait();
  return std::accumulate(sizes.begin(), sizes.end(), 1L);
}

void time_tree_search() {
  // The trait keeps each wait from resetting the context that the other groups still use.
  tbb::task_group_context context(tbb::task_group_context::bound, tbb::task_group_context::concurrent_wait);
  bench::time_tree_search([&](const tree::node& root) { return search<tree::root_children>(root, context); });
}

void fan_out(int* runs) {
  tbb::task_group tasks;
  for (std::size_t i = 0; i < bench::fan_out_tasks; ++i) tasks.run([runs, i] { ++runs[i]; });
  tasks.wait();
}

void short_loop() {
  tbb::task_group_context context;
  bench::time_short_loop([&](bench::strip* strips) {
    tbb::parallel_for(
        0, bench::short_loop_strips, [strips](int i) { strips[i].advance(); }, tbb::static_partitioner(), context);
  });
}

}  // namespace

int main(int argc, char** argv) {
  tbb::task_arena arena(2);
  const binder bound(arena);
  return arena.execute([&] {
    return bench::run_case(argc, argv,
                           {{"fibonacci", time_fibonacci},
                            {"tree", time_tree_search},
                            {"fan-out", [] { bench::time_fan_out(fan_out); }},
                            {"short-loop", short_loop}});
  });
}
