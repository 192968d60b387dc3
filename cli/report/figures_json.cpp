// The analysis for a script, a row to a line. Its fields are public: they may be added to, and never changed.
#include <fmt/format.h>

#include "cli/report/views.hpp"
#include "rt/telemetry/json_list.hpp"

namespace corbel::cli::report {
namespace {

using rt::telemetry::json_string;

std::string place_fields(const place& where) {
  return fmt::format(R"("file": {}, "line": {})", json_string(where.file), where.line);
}

template <class Row, class Fields>
std::string list_field(std::string_view name, const std::vector<Row>& rows, Fields fields_of) {
  const auto object_of = [&](const Row& each) { return fmt::format("{{{}}}", fields_of(each)); };
  return fmt::format(",\n \"{}\": {}", name, rt::telemetry::json_list(rows, object_of));
}

std::string share_fields(const analysis& found, ticks inclusive, ticks exclusive) {
  return fmt::format(R"("inclusive": {}, "exclusive": {})", found.share(inclusive), found.share(exclusive));
}

std::string spread_fields(const profile& taken, const spread& each) {
  std::vector<std::string> work;
  work.reserve(each.work.size());
  for (const auto& [who, time] : each.work) {
    work.push_back(fmt::format("[{}, {}, {}]", who.locale, who.worker, seconds_of(taken, time)));
  }
  return fmt::format(R"("saving_seconds": {}, "work": [{}])", seconds_of(taken, each.saving()), fmt::join(work, ", "));
}

}  // namespace

std::string figures_json(const analysis& found) {
  const profile& taken = found.taken;
  const auto variable_fields = [&](row index) {
    const rt::profile::variable& its = taken.variables[index];
    return fmt::format(R"("name": {}, {})", json_string(its.name), place_fields({its.file, its.line}));
  };
  std::vector<std::string> states;
  states.reserve(all_states.size());
  for (const state doing : all_states) {
    states.push_back(fmt::format(R"("{}": {})", name_of(doing), seconds_of(taken, found.total[doing])));
  }
  std::string text =
      fmt::format("{{\"format\": \"corbel-analysis\", \"version\": 1,\n \"seconds\": {{{}}}", fmt::join(states, ", "));
  text += list_field("variables", found.variables, [&](const blame& each) {
    return fmt::format(R"({}, {}, "transfers": {})", variable_fields(each.variable),
                       share_fields(found, each.inclusive, each.exclusive), found.share(each.in_transfers));
  });
  text += list_field("functions", found.functions, [&](const code_time& each) {
    const function& its = found.tree.functions[each.code];
    return fmt::format(R"("name": {}, {}, {})", json_string(its.name), place_fields(its.first),
                       share_fields(found, each.inclusive, each.exclusive));
  });
  text += list_field("lines", found.lines, [&](const code_time& each) {
    return place_fields(found.tree.lines[each.code]) + ", " + share_fields(found, each.inclusive, each.exclusive);
  });
  text += list_field("blocked", found.blocked, [&](const blocked_line& each) {
    return fmt::format(R"({}, "state": "{}", "seconds": {}, "overlapped_seconds": {})",
                       place_fields(each.line == none ? place{} : found.tree.lines[each.line]), name_of(each.waits_on),
                       seconds_of(taken, each.waited), seconds_of(taken, each.overlapped));
  });
  text += list_field("loop_imbalance", found.loop_spreads, [&](const spread& each) {
    return place_fields(place_of(taken.statements[each.of])) + ", " + spread_fields(taken, each);
  });
  text += list_field("variable_imbalance", found.variable_spreads,
                     [&](const spread& each) { return variable_fields(each.of) + ", " + spread_fields(taken, each); });
  text += list_field("advice", found.advised, [&](const advice& each) {
    return fmt::format(R"("kind": "{}", {}, "variable": {}, "seconds": {}, "text": {})", each.kind,
                       place_fields(each.where), json_string(each.variable), each.seconds,
                       json_string(each.finding + " " + each.remedy));
  });
  return text + "}\n";
}

}  // namespace corbel::cli::report
