// How the work of each loop and variable is spread over the workers.
#pragma once

#include <compare>
#include <map>
#include <vector>

#include "cli/report/ticks.hpp"

namespace corbel::cli::report {

struct worker_id {
  int locale = 0;
  int worker = 0;
  auto operator<=>(const worker_id&) const = default;
};

// Work is computing, allocating and transfers. Any other wait, such as for the loop's end, is not.
struct spread {
  row of = none;                    // a loop statement, or a variable
  std::map<worker_id, ticks> work;  // never empty, and without zeros
  ticks total = 0;
  worker_id busiest;
  std::uint64_t workers = 0;  // that could have had a part
  int only_locale = -1;       // if those are one locale's
  ticks waited_inside = 0;
  ticks waited_after = 0;  // at the barriers and collectives that follow a loop

  [[nodiscard]] ticks longest() const { return work.at(busiest); }
  [[nodiscard]] double mean() const { return share_of(total, workers); }
  // In wall time, if all had the mean.
  [[nodiscard]] double saving() const { return static_cast<double>(longest()) - mean(); }
  [[nodiscard]] std::map<int, ticks> by_locale() const;
};

// Each has the most work first.
std::vector<spread> spread_by_loop(const profile& taken);
std::vector<spread> spread_by_variable(const profile& taken);

}  // namespace corbel::cli::report
