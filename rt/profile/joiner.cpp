// A stack or nest that began on another locale goes on in that locale's part.
#include "rt/profile/joiner.hpp"

#include <algorithm>

#include "rt/profile/classify.hpp"
#include "rt/telemetry/stack/symbols.hpp"

namespace corbel::rt::profile {
namespace {

using task::trail::node_id;
using task::trail::node_kind;

template <class Index, class Row>
row row_for(Index& index, typename Index::key_type key, std::vector<Row>& table, Row wanted) {
  const auto [found, is_new] = index.try_emplace(std::move(key), static_cast<row>(table.size()));
  if (is_new) table.push_back(std::move(wanted));
  return found->second;
}

void make_set(std::vector<row>& variables) {
  std::erase(variables, none);
  std::ranges::sort(variables);
  variables.erase(std::ranges::unique(variables).begin(), variables.end());
}

}  // namespace

const part_node* joiner::find(node_name name) const noexcept {
  if (name.id == 0 || name.locale >= parts_.size()) return nullptr;
  const std::optional<locale_part>& part = parts_[name.locale];
  return part && name.id < part->nodes.size() ? &part->nodes[name.id] : nullptr;
}

template <class Step>
joiner::joined joiner::follow(node_name name, joined_nodes& known, Step step) {
  std::vector<node_name> path;
  joined result;
  while (const part_node* const node = find(name)) {
    // Entered on the way out, so that a circle in damaged parts ends too.
    if (const auto [found, is_new] = known.try_emplace(name.key()); !is_new) {
      result = found->second;
      break;
    }
    path.push_back(name);
    if (node->kind == node_kind::remote_stack || node->kind == node_kind::remote_nest) {
      name = {node->value >> (node->kind == node_kind::remote_stack ? 32U : 48U), static_cast<node_id>(node->value)};
    } else {
      name.id = node->outer;
    }
  }
  for (; !path.empty(); path.pop_back()) {
    known[path.back().key()] = result = step(result, static_cast<int>(path.back().locale), *find(path.back()));
  }
  return result;
}

joiner::joined joiner::add_call(joined outer, const locale_part& part, std::uint64_t place) {
  const std::uint64_t module = place >> part_node::offset_bits;
  const std::uint64_t offset = place % (std::uint64_t{1} << part_node::offset_bits);
  const bool is_known = module < part.modules.size();
  std::vector calls = is_known ? telemetry::frames_at(part.modules[module], offset) : std::vector<telemetry::frame>(1);
  if (!is_known) calls.front().offset = offset;
  for (std::size_t depth = calls.size(); depth-- > 0;) {
    const telemetry::frame& call = calls[depth];
    const bool is_runtime =
        is_runtime_frame(call, outer.at != none ? &into_.frames[into_.stacks[outer.at].frame] : nullptr);
    // All addresses of one line are one frame, which keeps the first. So a longer run soon adds no more.
    const std::string name = call.function + '\0' + call.file + '\0' + call.module;
    const row own = row_for(
        frames_, {name, call.function.empty() ? call.offset : call.line, call.inlined, is_runtime}, into_.frames,
        frame{call.function, call.file, call.line, call.module, call.offset, call.inlined, is_runtime});
    const bool starts_task = outer.is_spawn && outer.at != none;
    outer = {row_for(stacks_, {outer.at, own, starts_task}, into_.stacks, stack_node{outer.at, own, starts_task}),
             false};
  }
  return outer;
}

row joiner::stack_of(int locale, node_id id) {
  const auto step = [this](joined outer, int on, const part_node& node) {
    if (node.kind != node_kind::call) return joined{outer.at, true};
    return add_call(outer, *parts_[static_cast<std::size_t>(on)], node.value);  // NOLINT(*-optional-access): found
  };
  return follow({static_cast<std::uint64_t>(locale), id}, stacks_joined_, step).at;
}

row joiner::nest_of(int locale, node_id id) {
  const auto step = [this](joined outer, int on, const part_node& node) {
    const row inner = node.kind == node_kind::nest ? statement_of(on, static_cast<node_id>(node.value)) : none;
    return inner != none ? joined{add(nest_node{outer.at, inner})} : outer;
  };
  return follow({static_cast<std::uint64_t>(locale), id}, nests_joined_, step).at;
}

row joiner::statement_of(int locale, node_id id) {
  statement wanted;
  const auto on = static_cast<std::uint64_t>(locale);
  for (const part_node* node = find({on, id}); node != nullptr; node = find({on, node->outer})) {
    if (node->kind == node_kind::writes || node->kind == node_kind::reads) {
      (node->kind == node_kind::writes ? wanted.writes : wanted.reads).push_back(variable_of(locale, node->value));
    } else if (node->kind == node_kind::statement &&
               node->value >> 16U <= static_cast<std::uint64_t>(statement_kind::destruction)) {
      const part_site& site = site_of(locale, node->value & 0xffffU);
      wanted.kind = static_cast<statement_kind>(node->value >> 16U);
      wanted.file = site.file;
      wanted.line = site.line;
      return add(std::move(wanted));
    }
  }
  return none;
}

row joiner::variable_of(int locale, std::uint64_t site) {
  if (site == telemetry::unknown_site) return none;
  const auto& [file, line, name] = site_of(locale, site);
  return row_for(variables_, {name, file, line}, into_.variables, variable{name, file, line});
}

const part_site& joiner::site_of(int locale, std::uint64_t site) const {
  static const part_site unknown;
  const std::optional<locale_part>& part = parts_[static_cast<std::size_t>(locale)];
  return part && site < part->sites.size() ? part->sites[site] : unknown;
}

row joiner::add(statement wanted) {
  make_set(wanted.writes);
  make_set(wanted.reads);
  return row_for(statements_, {wanted.kind, wanted.file, wanted.line, wanted.writes, wanted.reads}, into_.statements,
                 wanted);
}

row joiner::add(nest_node wanted) { return row_for(nests_, {wanted.outer, wanted.statement}, into_.nests, wanted); }

}  // namespace corbel::rt::profile
