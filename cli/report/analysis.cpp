// Running each part of the analysis.
#include "cli/report/analysis.hpp"

namespace corbel::cli::report {

analysis::analysis(const profile& from, bool with_runtime)
    : taken(from),
      named(from),
      by_locale(from.workers.size()),
      tree(from, named, with_runtime),
      functions(time_by_function(from, tree)),
      lines(time_by_line(from, tree)),
      blocked(blocked_lines(from, tree)),
      variables(blame_by_variable(from)),
      loop_spreads(spread_by_loop(from)),
      variable_spreads(spread_by_variable(from)) {
  for (const sample& each : from.samples) {
    total[each.doing] += each.ticks;
    by_locale[static_cast<std::size_t>(each.locale)][each.doing] += each.ticks;
  }
  advised = advise(from, named, total, loop_spreads);
}

}  // namespace corbel::cli::report
