// A profile's stacks as a person is shown them: with short names, and without the runtime unless it is asked for.
#pragma once

#include <string>
#include <vector>

#include "cli/report/names.hpp"

namespace corbel::cli::report {

// Overloads and instances of a template are one function.
struct function {
  std::string name;
  place first;  // the first of its lines that the profile has
  bool is_runtime = false;
};

struct call {
  row outer = none;  // less than its own index
  row function = none;
  row frame = none;  // of the profile
  // The row of `lines`. None if it has no line, or one of the system's: its time then goes to the line outside it.
  row line = none;
};

class call_tree {
 public:
  call_tree(const profile& taken, const names& named, bool with_runtime);

  // The innermost call. A sample that has none of the program's gets one named "(runtime)".
  [[nodiscard]] row call_of(const sample& each) const { return each.stack == none ? 0 : by_stack_[each.stack]; }

  // The line that a sample is charged to. Without debug information it is that of its statement, or else none.
  [[nodiscard]] row line_of(const sample& each) const;

  std::vector<function> functions;
  std::vector<place> lines;
  std::vector<call> calls;

 private:
  std::vector<row> by_stack_;
  std::vector<row> line_by_nest_;
};

// The calls of each function from one caller taken together, as in a flame graph. The first is the root.
struct flame {
  row outer = none;  // less than its own index
  row function = none;
  ticks_by_state own;  // without the calls inside it
};

std::vector<flame> flames_of(const profile& taken, const call_tree& tree);

}  // namespace corbel::cli::report
