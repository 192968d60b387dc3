// Backward slices. They are sets of nest nodes, so that a statement which runs inside two others is charged to each
// only for its time there.
#include "cli/report/blame.hpp"

#include <tuple>

namespace corbel::cli::report {
namespace {

bool overlap(const std::vector<row>& some, const std::vector<row>& others) {
  return std::ranges::any_of(some, [&](row each) { return std::ranges::binary_search(others, each); });
}

// The profile's tables, turned round.
struct dependences {
  explicit dependences(const profile& taken)
      : writers(taken.variables.size()), nodes(taken.statements.size()), inputs(taken.nests.size()) {
    for (row at = 0; at < taken.statements.size(); ++at) {
      for (const row variable : taken.statements[at].writes) writers[variable].push_back(at);
    }
    for (row at = 0; at < taken.nests.size(); ++at) {
      const rt::profile::nest_node& node = taken.nests[at];
      nodes[node.statement].push_back(at);
      if (node.outer == none) continue;
      // A loop's body that uses the index depends on the header around it, and not the header on the body.
      const statement& inner = taken.statements[node.statement];
      const statement& outer = taken.statements[taken.nests[node.outer].statement];
      if (inner.writes.empty() || !overlap(inner.reads, outer.writes)) inputs[node.outer].push_back(at);
    }
  }

  std::vector<std::vector<row>> writers;  // statements, by variable
  std::vector<std::vector<row>> nodes;    // by statement
  std::vector<std::vector<row>> inputs;   // by node: the nodes inside it that it depends on
};

// Rows that have been reached, and those of them that are still to be followed.
class frontier {
 public:
  explicit frontier(std::size_t rows) : reached_(rows) {}

  void reach(row each) {
    if (reached_[each]) return;
    reached_[each] = true;
    pending_.push_back(each);
  }
  void reach(const std::vector<row>& rows) {
    for (const row each : rows) reach(each);
  }

  // Whether there was any.
  template <class Follow>
  bool follow(Follow step) {
    const bool had_any = !pending_.empty();
    while (!pending_.empty()) {
      const row next = pending_.back();
      pending_.pop_back();
      step(next);
    }
    return had_any;
  }

  [[nodiscard]] bool has(row each) const { return reached_[each]; }

 private:
  std::vector<bool> reached_;
  std::vector<row> pending_;
};

frontier slice_of(row variable, const profile& taken, const dependences& graph) {
  const auto statement_at = [&](row node) -> const statement& { return taken.statements[taken.nests[node].statement]; };
  frontier variables(taken.variables.size());
  frontier writers(taken.statements.size());
  frontier nodes(taken.nests.size());
  frontier around_stores(taken.nests.size());

  const auto follow_writer = [&](row writer) {
    variables.reach(taken.statements[writer].reads);
    nodes.reach(graph.nodes[writer]);
    if (!is_transfer(taken.statements[writer].kind)) return;
    for (const row node : graph.nodes[writer]) {
      if (taken.nests[node].outer != none) around_stores.reach(taken.nests[node].outer);
    }
  };
  const auto follow_node = [&](row node) {
    variables.reach(statement_at(node).reads);
    nodes.reach(graph.inputs[node]);
  };
  // A put names no inputs: it has those of the statement around it. One that writes nothing runs for its puts alone.
  const auto follow_around_store = [&](row node) {
    if (statement_at(node).writes.empty()) nodes.reach(node);
    variables.reach(statement_at(node).reads);
    for (const row inner : graph.inputs[node]) {
      if (statement_at(inner).kind == statement_kind::get) nodes.reach(inner);
    }
  };

  variables.reach(variable);
  while (variables.follow([&](row each) { writers.reach(graph.writers[each]); })) {
    writers.follow(follow_writer);
    around_stores.follow(follow_around_store);
    nodes.follow(follow_node);
  }
  return nodes;
}

void add_transfer(const profile& taken, const sample& each, std::vector<blame>& rows) {
  const statement& inner = *innermost_statement(taken, each);
  const bool assignment_moves = inner.kind == statement_kind::assignment && each.doing == state::communication;
  if (!is_transfer(inner.kind) && !assignment_moves) return;
  for (const row variable : inner.writes) rows[variable].in_transfers += busy_ticks(each);
  for (const row variable : inner.reads) {
    if (!std::ranges::binary_search(inner.writes, variable)) rows[variable].in_transfers += busy_ticks(each);
  }
}

}  // namespace

std::vector<blame> blame_by_variable(const profile& taken) {
  std::vector<blame> rows(taken.variables.size());
  std::vector<ticks> by_node(taken.nests.size());
  for (const sample& each : taken.samples) {
    if (each.nest == none) continue;
    by_node[each.nest] += busy_ticks(each);
    add_transfer(taken, each, rows);
    for (const row variable : written_in(taken, each.nest)) {
      rows[variable].exclusive += busy_ticks(each);
      if (is_waiting(each)) rows[variable].waiting += each.ticks;
    }
  }
  const dependences graph(taken);
  for (row variable = 0; variable < rows.size(); ++variable) {
    rows[variable].variable = variable;
    const frontier slice = slice_of(variable, taken, graph);
    for (row node = 0; node < by_node.size(); ++node) rows[variable].inclusive += slice.has(node) ? by_node[node] : 0;
  }
  sort_by(rows, [](const blame& each) {
    return std::tuple(most(std::max(each.exclusive, each.in_transfers)), most(each.inclusive), each.variable);
  });
  return rows;
}

}  // namespace corbel::cli::report
