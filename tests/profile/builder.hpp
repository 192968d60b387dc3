// Profiles with given samples, at a millisecond a tick.
#pragma once

#include <string>
#include <vector>

#include "cli/report/analysis.hpp"

namespace corbel::cli::report {

struct builder {
  explicit builder(std::vector<int> workers = {1}) {
    made.tick_ns = 1'000'000;
    made.length_ns = 1'000'000'000;
    made.workers = std::move(workers);
  }

  row variable(std::string name) { return append(made.variables, {std::move(name), "a.cpp", 1}); }

  row statement(statement_kind kind, std::uint32_t line, std::vector<row> writes, std::vector<row> reads = {},
                std::uint64_t runs = 1) {
    return append(made.statements, {kind, "a.cpp", line, std::move(writes), std::move(reads), runs});
  }

  // Both outermost first.
  row nest(const std::vector<row>& statements) {
    row node = none;
    for (const row each : statements) node = append(made.nests, {node, each});
    return node;
  }
  row stack(const std::vector<rt::profile::frame>& frames) {
    row node = none;
    for (const auto& each : frames) node = append(made.stacks, {node, append(made.frames, each)});
    return node;
  }

  void add(const sample& each) { made.samples.push_back(each); }
  void spend(ticks time, const std::vector<row>& statements, state doing = state::computing) {
    add({.doing = doing, .nest = nest(statements), .ticks = time});
  }

  // Finds an equal row, or adds one.
  template <class Row>
  static row append(std::vector<Row>& rows, const Row& each) {
    const auto index = static_cast<row>(std::ranges::find(rows, each) - rows.begin());
    if (index == rows.size()) rows.push_back(each);
    return index;
  }

  profile made;
};

}  // namespace corbel::cli::report
