// The work of the task rows, with its sizes and checks. Each runtime's program adds only how to spawn and join.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <vector>

#include "bench/support/measure.hpp"
#include "bench/task/tree.hpp"

namespace bench {

// `fibonacci(n)` spawns the call for n - 1, makes the call for n - 2 itself, and joins. There is no cut-off.
template <class Fibonacci>
void time_fibonacci(Fibonacci fibonacci) {
  constexpr double tasks = 1'346'268;
  repeat_and_report(tasks, [&] { require(fibonacci(30) == 832'040, "Fibonacci of 30"); });
}

// `search(root)` counts the nodes, with a task for each.
template <class Search>
void time_tree_search(Search search) {
  repeat_and_report(tree::nodes, [&] { require(search(tree::root()) == tree::nodes, "the tree's published size"); });
}

constexpr std::size_t fan_out_tasks = 1'000'000;

// `fan_out(runs)` spawns a task for each i, which adds one to runs[i], and joins them all at once.
template <class FanOut>
void time_fan_out(FanOut fan_out) {
  std::vector<int> runs(fan_out_tasks);
  int passes = 0;
  repeat_and_report(fan_out_tasks, [&] {
    fan_out(runs.data());
    ++passes;
  });
  require(std::ranges::all_of(runs, [&](int count) { return count == passes; }), "each task ran once");
}

inline thread_local bool is_first_thread = false;

// One iteration of the short loop. It notes who ran it, since a loop that one thread runs alone is cheap.
struct alignas(128) strip {
  std::array<double, 63> values{};
  long runs_on_another_thread = 0;

  void advance() {
    for (double& value : values) value += 1;
    runs_on_another_thread += is_first_thread ? 0 : 1;
  }
};

constexpr int short_loop_strips = 16;

// `loop(strips)` advances each strip, in parallel. Returns the share of the iterations that another thread ran.
template <class Loop>
double time_short_loop(Loop loop) {
  constexpr int loops_in_a_pass = 10'000;
  is_first_thread = true;
  std::vector<strip> strips(short_loop_strips);
  double loops = 0;
  repeat_and_report(loops_in_a_pass, [&] {
    for (int i = 0; i < loops_in_a_pass; ++i) loop(strips.data());
    loops += loops_in_a_pass;
  });
  double elsewhere = 0;
  for (const strip& each : strips) {
    require(std::ranges::all_of(each.values, [&](double value) { return value == loops; }), "each iteration ran once");
    elsewhere += static_cast<double>(each.runs_on_another_thread);
  }
  return elsewhere / (loops * short_loop_strips);
}

constexpr long stop_echo = -1;

// `round_trip(n)` hands n to a task on the other worker, which hands back n + 1.
template <class RoundTrip>
void time_hand_off(RoundTrip round_trip) {
  constexpr long trips = 10'000;
  repeat_and_report(trips, [&] {
    long value = 0;
    for (long i = 0; i < trips; ++i) value = round_trip(value);
    require(value == trips, "each value came back");
  });
}

}  // namespace bench
