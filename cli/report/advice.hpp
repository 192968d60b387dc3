// What to change. docs/profile-views.md has the thresholds.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/report/imbalance.hpp"
#include "cli/report/names.hpp"

namespace corbel::cli::report {

// Its words are not yet made printable.
struct advice {
  std::string_view kind;  // "hoist", "replicate", "aggregate" or "balance"
  place where;
  std::string variable;  // empty if none is known
  double seconds = 0;    // at stake, summed over the workers
  std::string finding;
  std::string remedy;
};

// The most at stake first. Nothing for a healthy program.
std::vector<advice> advise(const profile& taken, const names& named, const ticks_by_state& total,
                           const std::vector<spread>& loops);

}  // namespace corbel::cli::report
