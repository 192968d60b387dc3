// Folding stacks, and telling functions apart.
#include "cli/report/calls.hpp"

#include <fmt/core.h>

#include <map>
#include <tuple>

#include "rt/telemetry/frame_owner.hpp"

namespace corbel::cli::report {
namespace {

using rt::profile::frame;

// Numbers keys in the order in which they are first seen.
template <class Key>
row number_in(std::map<Key, row>& known, Key key) {
  return known.try_emplace(std::move(key), static_cast<row>(known.size())).first->second;
}

bool is_systems_frame(const frame& each) {
  const rt::telemetry::frame call{.file = each.file, .module = each.module};
  return rt::telemetry::is_systems(call) || rt::telemetry::is_in(call, {"libm.so", "libmvec.so", "libgcc_s"});
}

std::string frame_name(const frame& each) {
  if (!each.function.empty()) return short_function_name(each.function);
  return each.module.empty() ? "(unknown)" : fmt::format("({})", rt::telemetry::file_name(each.module));
}

// A function for each stack node. Some may have the same name and file.
struct namesakes {
  std::vector<function> functions;
  std::vector<row> by_stack;
};

// An inlined lambda is just "operator()". What tells it from the others of its file is where it was inlined, since the
// full name of a function that calls it holds its type.
namesakes functions_of_stacks(const profile& taken, const names& named) {
  std::vector<std::string> short_names;
  short_names.reserve(taken.frames.size());
  for (const frame& each : taken.frames) short_names.push_back(frame_name(each));

  namesakes found;
  std::map<std::tuple<row, std::string_view, std::uint32_t>, row> hosts;
  std::map<std::tuple<std::string_view, std::string_view, row>, row> identities;
  std::vector<row> host_by_stack;
  for (const rt::profile::stack_node& node : taken.stacks) {
    const frame& own = taken.frames[node.frame];
    row host = none;
    if (own.inlined && node.outer != none) {
      const frame& outer = taken.frames[taken.stacks[node.outer].frame];
      host = number_in(hosts, {host_by_stack[node.outer], outer.function, outer.line});
    }
    host_by_stack.push_back(host);
    const std::string& name = short_names[node.frame];
    const row index = number_in(identities, {name, own.file, name == "operator()" ? host : none});
    if (index == found.functions.size()) found.functions.push_back({name, {own.file, own.line}, own.is_runtime});
    std::uint32_t& first = found.functions[index].first.line;
    if (own.line != 0 && (first == 0 || own.line < first)) first = own.line;
    found.by_stack.push_back(index);
  }
  for (function& each : found.functions) {
    if (is_lambda(each.name) && !each.first.file.empty()) each.name = "lambda at " + named.of(each.first);
  }
  return found;
}

}  // namespace

call_tree::call_tree(const profile& taken, const names& named, bool with_runtime)
    : functions{{"(runtime)", {}, true}}, calls{{none, 0, none, none}} {
  const namesakes found = functions_of_stacks(taken, named);
  std::map<std::pair<std::string_view, std::string_view>, row> function_rows{{{"(runtime)", ""}, 0}};
  std::map<place, row> line_rows;
  const auto line_row = [&](const place& where) {
    if (where.file.empty() || where.line == 0) return none;
    const row index = number_in(line_rows, where);
    if (index == lines.size()) lines.push_back(where);
    return index;
  };

  for (const rt::profile::stack_node& node : taken.stacks) {
    const frame& own = taken.frames[node.frame];
    const row outer = node.outer == none ? 0 : by_stack_[node.outer];
    if (own.is_runtime && !with_runtime) {
      by_stack_.push_back(outer);
      continue;
    }
    const function& its = found.functions[found.by_stack[by_stack_.size()]];
    const row index = number_in(function_rows, {its.name, its.first.file});
    if (index == functions.size()) functions.push_back(its);
    const row line = with_runtime || !is_systems_frame(own) ? line_row({own.file, own.line}) : none;
    by_stack_.push_back(static_cast<row>(calls.size()));
    calls.push_back({outer == 0 ? none : outer, index, node.frame, line});
  }
  for (const rt::profile::nest_node& node : taken.nests) {
    line_by_nest_.push_back(line_row(place_of(taken.statements[node.statement])));
  }
}

row call_tree::line_of(const sample& each) const {
  for (row at = call_of(each); at != none; at = calls[at].outer) {
    if (calls[at].line != none) return calls[at].line;
  }
  return each.nest == none ? none : line_by_nest_[each.nest];
}

std::vector<flame> flames_of(const profile& taken, const call_tree& tree) {
  std::vector<flame> flames(1);
  std::map<std::pair<row, row>, row> known{{{none, none}, 0}};
  std::vector<row> by_call;
  for (const call& each : tree.calls) {
    const row outer = each.outer == none ? 0 : by_call[each.outer];
    by_call.push_back(number_in(known, {outer, each.function}));
    if (by_call.back() == flames.size()) flames.push_back({outer, each.function, {}});
  }
  for (const sample& each : taken.samples) flames[by_call[tree.call_of(each)]].own[each.doing] += busy_ticks(each);
  return flames;
}

}  // namespace corbel::cli::report
