// Time by function and by line. Idle samples have no part in it.
#pragma once

#include <vector>

#include "cli/report/calls.hpp"

namespace corbel::cli::report {

struct code_time {
  row code = none;      // of the tree's functions, or of its lines
  ticks inclusive = 0;  // once for a stack, however often the stack has it
  ticks exclusive = 0;
};

struct blocked_line {
  row line = none;  // none if it is not known
  state waits_on = state::communication;
  ticks waited = 0;
  ticks overlapped = 0;
};

// Each has the most time first, and no row without any.
std::vector<code_time> time_by_function(const profile& taken, const call_tree& tree);
std::vector<code_time> time_by_line(const profile& taken, const call_tree& tree);
std::vector<blocked_line> blocked_lines(const profile& taken, const call_tree& tree);

}  // namespace corbel::cli::report
