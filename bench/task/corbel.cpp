// The task rows on Corbel, and what an idle job costs.
#include <corbel/corbel.hpp>

#include <unistd.h>

#include <ctime>

#include "bench/task/crowd.hpp"
#include "bench/task/workloads.hpp"

namespace {

namespace tree = bench::tree;

long fibonacci(int n) {
  if (n < 2) return n;
  long first = 0;
  long second = 0;
  corbel::sync([&](corbel::scope& tasks) {
    tasks.begin([&first, n] { first = fibonacci(n - 1); });
    second = fibonacci(n - 2);
  });
  return first + second;
}

template <std::uint32_t Children>
long search(const tree::node& parent) {
  std::array<long, Children> sizes;
  corbel::sync([&](corbel::scope& tasks) {
    for (std::uint32_t i = 0; i < Children; ++i) {
      tasks.begin([&sizes, &parent, i] {
        const tree::node child = tree::child(parent, i);
        sizes[i] = tree::is_inner(child) ? search<tree::inner_children>(child) : 1;
      });
    }
  });
  return std::accumulate(sizes.begin(), sizes.end(), 1L);
}

void fan_out(int* runs) {
  corbel::sync([&](corbel::scope& tasks) {
    for (std::size_t i = 0; i < bench::fan_out_tasks; ++i) tasks.begin([runs, i] { ++runs[i]; });
  });
}

void short_loop() {
  const double share = bench::time_short_loop([](bench::strip* strips) {
    corbel::forall(corbel::range{0, bench::short_loop_strips}, [strips](corbel::index_t i) { strips[i].advance(); });
  });
  bench::require(share > 0.4, "both workers took part (is the machine busy?)");
}

void hand_off() {
  corbel::sync_var<long> there;
  corbel::sync_var<long> back;
  std::array<int, 2> workers{};
  corbel::coforall(2, [&](corbel::index_t task) {
    workers.at(static_cast<std::size_t>(task)) = corbel::this_worker();
    if (task == 1) {
      for (long value = there.read(); value != bench::stop_echo; value = there.read()) back.write(value + 1);
      return;
    }
    bench::time_hand_off([&](long value) {
      there.write(value);
      return back.read();
    });
    there.write(bench::stop_echo);
  });
  bench::require(workers[0] != workers[1], "the tasks ran on different workers");
}

auto team_of(std::size_t members) {
  bench::require(static_cast<std::size_t>(corbel::num_workers()) == members, "each member has a worker");
  return [members](auto body) {
    corbel::barrier barrier(members);
    corbel::coforall(corbel::num_workers(), [&](corbel::index_t member) {
      body(static_cast<std::size_t>(member), members, [&barrier] { barrier.arrive_and_wait(); });
    });
  };
}

double cpu_seconds_of(pid_t process) {
  clockid_t clock{};
  timespec used{};
  bench::require(clock_getcpuclockid(process, &clock) == 0 && clock_gettime(clock, &used) == 0, "CPU time can be read");
  return static_cast<double>(used.tv_sec) + 1e-9 * static_cast<double>(used.tv_nsec);
}

// Counts the launcher and every locale, from the moment that their last work ended.
void idle() {
  std::vector<pid_t> processes{getppid()};
  for (int locale = 0; locale < corbel::num_locales(); ++locale) {
    processes.push_back(corbel::on(locale, [] {
      corbel::coforall(corbel::num_workers(), [](corbel::index_t) { corbel::deallocate(corbel::allocate(64)); });
      return getpid();
    }));
  }
  const auto total = [&] {
    return std::transform_reduce(processes.begin(), processes.end(), 0.0, std::plus{}, cpu_seconds_of);
  };
  const double before = total();
  const double waited = bench::seconds_of([] { corbel::sleep_for(std::chrono::milliseconds(1500)); });
  bench::report(total() - before, waited);
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] {
    return bench::run_case(argc, argv,
                           {{"fibonacci", [] { bench::time_fibonacci(fibonacci); }},
                            {"tree", [] { bench::time_tree_search(search<tree::root_children>); }},
                            {"fan-out", [] { bench::time_fan_out(fan_out); }},
                            {"short-loop", short_loop},
                            {"hand-off", hand_off},
                            {"crowded", [] { bench::time_barriers(team_of(bench::crowded_members)); }},
                            {"two-jobs", [] { bench::time_barriers_beside_a_rival(team_of(2)); }},
                            {"rival", [] { bench::be_a_rival(team_of(2)); }},
                            {"idle", idle}});
  });
}
