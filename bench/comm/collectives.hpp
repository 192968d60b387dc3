// The work of the rows in which every process takes part.
//
// A `Team` has rank(), size(), barrier(), and the all-reductions sum(double) and max(double).
#pragma once

#include <chrono>
#include <thread>

#include "bench/support/measure.hpp"

namespace bench {

// As repeat_and_report. The number of steps doubles until a pass is long enough, and that pass alone is reported. All
// go by the time of the slowest.
template <class Team, class Step>
void time_together(const Team& team, Step step) {
  constexpr double enough_seconds = 0.2;
  for (long steps = 8;; steps *= 2) {
    team.barrier();
    const double seconds = team.max(seconds_of([&] {
      for (long done = 0; done < steps; ++done) step();
    }));
    if (seconds < enough_seconds || steps == 8) continue;
    if (team.rank() == 0) report(seconds, static_cast<double>(steps));
    return;
  }
}

template <class Team>
void time_barrier(const Team& team) {
  // The processes share a host, and so a clock.
  const auto now = [] {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
  };
  for (const int late : {0, team.size() - 1}) {
    // NOLINTNEXTLINE(blocking-call): the peers share this code, and nothing else needs the worker
    if (team.rank() == late) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    const double entered = now();
    team.barrier();
    const double left = now();
    require(team.max(entered) <= left, "none left the barrier before all had entered it");
  }
  time_together(team, [&] { team.barrier(); });
}

template <class Team>
void time_all_reduce(const Team& team) {
  const double size = team.size();
  const double rank = team.rank();
  double round = 0;
  time_together(team, [&] {
    round += 1;
    require(team.sum(round + rank) == size * round + size * (size - 1) / 2, "the sum is that of this round");
  });
}

}  // namespace bench
