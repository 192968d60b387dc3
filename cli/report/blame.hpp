// Time by variable. docs/profile-views.md has the rules.
#pragma once

#include <vector>

#include "cli/report/ticks.hpp"

namespace corbel::cli::report {

// waiting <= exclusive <= inclusive.
struct blame {
  row variable = none;
  ticks inclusive = 0;  // in its backward slice
  ticks exclusive = 0;  // in statements that write it
  ticks waiting = 0;
  ticks in_transfers = 0;  // that read or write it
};

// A row for each variable, by the larger of its exclusive blame and its transfers: an array that is only read can
// cost the most.
std::vector<blame> blame_by_variable(const profile& taken);

}  // namespace corbel::cli::report
