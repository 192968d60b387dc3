// A row to a line, as in the report, so that grep and diff work on it.
#include "cli/watch/job_json.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "agent/ending.hpp"
#include "cli/watch/job_text.hpp"
#include "cli/watch/tables.hpp"
#include "rt/telemetry/ended_pages.hpp"
#include "rt/telemetry/json_list.hpp"

namespace corbel::cli {
namespace {

using rt::telemetry::json_list;
using rt::telemetry::json_string;

std::string json_time(std::uint64_t nanoseconds) {
  return fmt::format("{:.3f}", static_cast<double>(nanoseconds) / 1e9);
}

// Seven digits say all that a rate or a guess has to say, and the shortest form is much the quickest to write.
std::string json_number(double value) { return fmt::to_string(static_cast<float>(value)); }

template <class Number>
std::string number_or_null(const std::optional<Number>& value) {
  return value ? json_number(*value) : "null";
}

std::string rate_fields(const agent::traffic& sent) {
  return fmt::format(R"("count_per_second": {}, "bytes_per_second": {})", json_number(sent.count_per_second),
                     json_number(sent.bytes_per_second));
}

std::string process_json(const agent::process& one) {
  return fmt::format(
      R"({{"locale": {}, "host": {}, "pid": {}, "state": "{}", "live": {}, "resident": {}, "limit": {}, )"
      R"("workers": {}, "worker_use": {:.3f}, "running_tasks": {}, "waiting_tasks": {}, )"
      R"("sent": {{"count": {}, "bytes": {}, {}}}}})",
      one.locale, json_string(one.host), one.pid, name_of(one.state), one.memory.live, one.memory.resident,
      one.memory.limit, one.workers, one.worker_use, one.running_tasks, one.waiting_tasks, one.sent.count,
      one.sent.bytes, rate_fields(one.sent));
}

std::string state_fields(const agent::job& whole) {
  return fmt::format(R"("state": "{}", "exit_status": {}, "ending": {})", name_of(whole.state),
                     number_or_null(whole.exit_status), json_string(whole.ending));
}

std::string job_json(const agent::job& whole) {
  const agent::process sum = totals_of(whole);
  return fmt::format(R"({{"id": {}, "command": {}, "user": {}, {}, "locales": {}, "started": {}, "ended": {}, )"
                     R"("live": {}, "resident": {}, "processes": {}}})",
                     json_string(whole.id), json_string(whole.command), json_string(whole.user), state_fields(whole),
                     whole.locales, json_time(whole.started), whole.ended == 0 ? "null" : json_time(whole.ended),
                     sum.memory.live, sum.memory.resident, json_list(whole.processes, process_json, "    "));
}

std::string unreachable_field(const agent::caveats& notes) {
  return R"("unreachable": )" + json_list(notes.unreachable, [](const agent::absence& each) {
           return fmt::format(R"({{"agent": {}, "reason": {}}})", json_string(each.agent), json_string(each.reason));
         });
}

std::string site_rate_json(const agent::site_flow& row) {
  if (row.sent.count_per_second == 0) return "";
  return fmt::format(R"({{"file": {}, "line": {}, "array": {}, "op": {}, {}}})", json_string(row.file), row.line,
                     json_string(row.array), json_string(row.op), rate_fields(row.sent));
}

// There may be a row for each pair of locales, so none is a string of its own.
void append_peer_rates(std::string& text, const std::vector<agent::peer_flow>& rows) {
  std::map<std::string_view, std::string> quoted;
  fmt::memory_buffer line;
  std::string_view separator;
  for (const agent::peer_flow& row : rows) {
    if (row.sent.count_per_second == 0) continue;
    std::string& op = quoted[row.op];
    if (op.empty()) op = json_string(row.op);
    line.clear();
    fmt::format_to(fmt::appender(line),
                   FMT_COMPILE("{}\n  "
                               R"({{"from": {}, "to": {}, "op": {}, "count_per_second": {}, "bytes_per_second": {}}})"),
                   std::exchange(separator, ","), row.from, row.to, op, static_cast<float>(row.sent.count_per_second),
                   static_cast<float>(row.sent.bytes_per_second));
    text.append(line.data(), line.size());
  }
}

std::string growth_field(const agent::growth& growing) {
  const auto site = [](const agent::growing_site& row) {
    return fmt::format(
        R"({{"file": {}, "line": {}, "name": {}, "bytes": {}, "bytes_per_second": {}, "seconds_left": {}}})",
        json_string(row.file), row.line, json_string(row.name), row.bytes, json_number(row.bytes_per_second),
        number_or_null(row.seconds_left));
  };
  const auto locale = [](const agent::growing_locale& row) {
    return fmt::format(
        R"({{"locale": {}, "bytes_per_second": {}, "resident_bytes_per_second": {}, "seconds_left": {}}})", row.locale,
        json_number(row.bytes_per_second), json_number(row.resident_bytes_per_second),
        number_or_null(row.seconds_left));
  };
  return fmt::format("\"growth\": {{\"seconds\": {}, \"sites\": {},\n \"locales\": {}}}", json_number(growing.seconds),
                     json_list(growing.sites, site), json_list(growing.locales, locale));
}

}  // namespace

std::string jobs_json(const agent::job_list& list) {
  return fmt::format("{{\"format\": \"corbel-jobs\", \"version\": 1, \"jobs\": {},\n {}}}\n",
                     json_list(list.jobs, job_json), unreachable_field(list.notes));
}

std::string report_json(const agent::job_report& seen, report_extras extras) {
  std::string text = to_json(as_report(seen));
  text.erase(text.rfind('}'));
  text += fmt::format(",\n {}, {}", state_fields(seen.about), unreachable_field(seen.notes));
  if (extras.rates) {
    text += fmt::format(",\n \"rates\": {{\"seconds\": {}, \"by_site\": {},\n \"by_peer\": [",
                        json_number(seen.rate_seconds), json_list(seen.by_site, site_rate_json));
    append_peer_rates(text, seen.by_peer);
    text += "]}";
  }
  if (extras.growth) text += ",\n " + growth_field(seen.growing);
  return std::move(text) + "}\n";
}

std::string top_json(const agent::job_report& seen) {
  constexpr std::size_t busiest = 10;
  std::vector<agent::site_flow> flows = seen.by_site;
  std::ranges::sort(flows, std::greater(), [](const agent::site_flow& row) {
    return std::tie(row.sent.bytes_per_second, row.sent.count_per_second);
  });
  const auto live = [](const rt::telemetry::leak& row) {
    return fmt::format(R"({{"file": {}, "line": {}, "name": {}, "blocks": {}, "bytes": {}{}}})", json_string(row.file),
                       row.line, json_string(row.name), row.blocks, row.bytes,
                       row.kind == "block" ? "" : R"(, "kind": )" + json_string(row.kind));
  };
  std::string text = fmt::format(
      R"({{"format": "corbel-top", "version": 1, "time": {}, "job": {}, "largest_sites": {}, "busiest_sites": {}, {}}})",
      json_time(rt::telemetry::wall_time()), job_json(seen.about), json_list(first_of(seen.live, busiest), live, ""),
      json_list(first_of(flows, busiest), site_rate_json, ""), unreachable_field(seen.notes));
  std::erase(text, '\n');
  return text + "\n";
}

}  // namespace corbel::cli
