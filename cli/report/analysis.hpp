// All that the views show of one profile.
#pragma once

#include "cli/report/advice.hpp"
#include "cli/report/blame.hpp"
#include "cli/report/code_time.hpp"
#include "cli/report/imbalance.hpp"

namespace corbel::cli::report {

struct analysis {
  // It refers to `from`, which must outlive it.
  analysis(const profile& from, bool with_runtime);
  analysis(profile&&, bool) = delete;

  // Of the time that is not idle.
  [[nodiscard]] double share(ticks time) const { return share_of(time, total.busy()); }

  const profile& taken;
  names named;
  ticks_by_state total;
  std::vector<ticks_by_state> by_locale;
  call_tree tree;
  std::vector<code_time> functions;
  std::vector<code_time> lines;
  std::vector<blocked_line> blocked;
  std::vector<blame> variables;
  std::vector<spread> loop_spreads;
  std::vector<spread> variable_spreads;
  std::vector<advice> advised;
};

}  // namespace corbel::cli::report
