// Adding up samples along their stacks.
#include "cli/report/code_time.hpp"

#include <map>
#include <tuple>
#include <utility>

namespace corbel::cli::report {
namespace {

template <class Innermost>
std::vector<code_time> time_by(const profile& taken, const call_tree& tree, std::size_t count, row call::* code_of,
                               Innermost innermost) {
  // Each worker has its own samples of a stack, which is walked once for all.
  std::map<std::pair<row, row>, ticks> stacks;
  for (const sample& each : taken.samples) stacks[{tree.call_of(each), innermost(each)}] += busy_ticks(each);

  std::vector<code_time> rows(count);
  std::vector<const void*> counted_for(count);
  for (const auto& stack : stacks) {
    const auto include = [&](row code) {
      if (code == none || std::exchange(counted_for[code], &stack) == &stack) return;
      rows[code].code = code;
      rows[code].inclusive += stack.second;
    };
    const auto [leaf, own] = stack.first;
    if (own != none) rows[own].exclusive += stack.second;
    include(own);
    for (row at = leaf; at != none; at = tree.calls[at].outer) include(tree.calls[at].*code_of);
  }
  std::erase_if(rows, [](const code_time& each) { return each.inclusive == 0; });
  sort_by(rows,
          [](const code_time& each) { return std::tuple(most(each.exclusive), most(each.inclusive), each.code); });
  return rows;
}

}  // namespace

std::vector<code_time> time_by_function(const profile& taken, const call_tree& tree) {
  return time_by(taken, tree, tree.functions.size(), &call::function,
                 [&](const sample& each) { return tree.calls[tree.call_of(each)].function; });
}

std::vector<code_time> time_by_line(const profile& taken, const call_tree& tree) {
  return time_by(taken, tree, tree.lines.size(), &call::line, [&](const sample& each) { return tree.line_of(each); });
}

std::vector<blocked_line> blocked_lines(const profile& taken, const call_tree& tree) {
  std::map<std::pair<row, state>, blocked_line> sums;
  for (const sample& each : taken.samples) {
    if (!is_waiting(each) || each.ticks + each.overlapped_ticks == 0) continue;
    const row line = tree.line_of(each);
    blocked_line& sum = sums.try_emplace({line, each.doing}, blocked_line{line, each.doing}).first->second;
    sum.waited += each.ticks;
    sum.overlapped += each.overlapped_ticks;
  }
  std::vector<blocked_line> rows;
  rows.reserve(sums.size());
  for (const auto& [key, sum] : sums) rows.push_back(sum);
  sort_by(rows, [](const blocked_line& each) {
    return std::tuple(most(each.waited), most(each.overlapped), each.line, each.waits_on);
  });
  return rows;
}

}  // namespace corbel::cli::report
