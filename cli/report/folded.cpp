// Folded stacks, as flamegraph.pl and speedscope read them: "main;solve;[communication] 120".
#include <fmt/core.h>

#include "cli/report/views.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::report {

std::string folded_stacks(const analysis& found) {
  const std::vector<flame> flames = flames_of(found.taken, found.tree);
  std::map<std::string, ticks> lines;
  for (const flame& leaf : flames) {
    if (leaf.own.busy() == 0) continue;
    std::vector<row> inner_first;
    for (const flame* at = &leaf; at->outer != none; at = &flames[at->outer]) inner_first.push_back(at->function);
    std::string stack;
    for (; !inner_first.empty(); inner_first.pop_back()) {
      std::string name = rt::printable(found.tree.functions[inner_first.back()].name);
      std::ranges::replace(name, ';', ',');
      stack.append(stack.empty() ? "" : ";").append(name);
    }
    for (const state doing : all_states) {
      if (leaf.own[doing] == 0) continue;
      lines[doing == state::computing ? stack : fmt::format("{};[{}]", stack, name_of(doing))] += leaf.own[doing];
    }
  }
  std::string text;
  for (const auto& [stack, count] : lines) text += fmt::format("{} {}\n", stack, count);
  return text;
}

}  // namespace corbel::cli::report
