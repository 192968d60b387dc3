// A job's traffic, and a plain `top`, as tables.
#include <fmt/core.h>

#include <map>

#include "agent/ending.hpp"
#include "cli/watch/job_text.hpp"
#include "cli/watch/tables.hpp"
#include "cli/watch/units.hpp"

namespace corbel::cli {
namespace {

using agent::traffic;

struct named_flow {
  std::vector<std::string> names;
  traffic sent;
};

// What moves most now comes first.
std::string flow_table(std::string_view title, std::vector<named_flow> flows, std::vector<table::column> names,
                       std::size_t most_rows) {
  std::ranges::sort(flows, [](const named_flow& a, const named_flow& b) {
    return std::tie(b.sent.bytes_per_second, b.sent.count_per_second, b.sent.bytes, b.sent.count, a.names) <
           std::tie(a.sent.bytes_per_second, a.sent.count_per_second, a.sent.bytes, a.sent.count, b.names);
  });
  names.insert(names.begin(), {{"count", right}, {"bytes", right}, {"rate", right}, {"byte rate", right}});
  table rows(std::move(names));
  for (const named_flow& each : first_of(flows, most_rows)) {
    std::vector<std::string> cells{rt::format_count(each.sent.count), rt::format_count(each.sent.bytes),
                                   count_rate_text(each.sent.count_per_second),
                                   byte_rate_text(each.sent.bytes_per_second)};
    cells.insert(cells.end(), each.names.begin(), each.names.end());
    rows.add(std::move(cells));
  }
  return fmt::format("\n{}\n{}{}", title, rows.text(), left_out_text(flows.size(), most_rows, "row"));
}

std::vector<named_flow> summed_by(const std::vector<agent::site_flow>& rows, std::string agent::site_flow::* name) {
  std::map<std::string, traffic> sums;
  for (const agent::site_flow& row : rows) sums[row.*name] += row.sent;
  std::vector<named_flow> flows;
  flows.reserve(sums.size());
  for (const auto& [each, sent] : sums) flows.push_back({{each.empty() ? "-" : each}, sent});
  return flows;
}

std::vector<named_flow> by_line(const agent::job_report& seen) {
  std::vector<named_flow> flows;
  flows.reserve(seen.by_site.size());
  for (const agent::site_flow& row : seen.by_site) {
    flows.push_back({{row.op, row.array.empty() ? "-" : row.array, site_text(row.file, row.line, "")}, row.sent});
  }
  return flows;
}

}  // namespace

std::string comm_text(const agent::job_report& seen, std::size_t most_rows) {
  if (seen.by_site.empty() && seen.by_peer.empty()) return job_heading(seen) + "No communication.\n";
  std::vector<named_flow> peers;
  peers.reserve(seen.by_peer.size());
  for (const agent::peer_flow& row : seen.by_peer) {
    // Padded, so that the names are in the order of the numbers.
    peers.push_back({{fmt::format("{:4}", row.from), fmt::format("{:4}", row.to), row.op}, row.sent});
  }
  return job_heading(seen) +
         fmt::format("Counts are since the start, and rates over the last {}.\n", span_text(seen.rate_seconds)) +
         flow_table("By operation", summed_by(seen.by_site, &agent::site_flow::op), {{"op", left}}, most_rows) +
         flow_table("By array", summed_by(seen.by_site, &agent::site_flow::array), {{"array", left}}, most_rows) +
         flow_table("By line", by_line(seen), {{"op", left}, {"array", left}, {"site", left}}, most_rows) +
         flow_table("By peer", std::move(peers), {{"from", right}, {"to", right}, {"op", left}}, most_rows);
}

std::string top_text(const agent::job_report& seen) {
  constexpr std::size_t busiest = 5;
  table locales({{"locale", right},
                 {"host", left},
                 {"state", left},
                 {"live", right},
                 {"resident", right},
                 {"running", right},
                 {"waiting", right},
                 {"use", right},
                 {"rate", right},
                 {"byte rate", right}});
  for (const agent::process& one : seen.about.processes) {
    locales.add({std::to_string(one.locale), one.host, std::string(name_of(one.state)),
                 rt::format_size(one.memory.live), rt::format_size(one.memory.resident),
                 std::to_string(one.running_tasks), std::to_string(one.waiting_tasks),
                 fmt::format("{:.0f}%", 100 * one.worker_use), count_rate_text(one.sent.count_per_second),
                 byte_rate_text(one.sent.bytes_per_second)});
  }
  std::string text = job_heading(seen) + locales.text();
  if (!seen.live.empty()) {
    table sites({{"live", right}, {"blocks", right}, {"site", left}});
    for (const rt::telemetry::leak& row : first_of(seen.live, busiest)) {
      sites.add({rt::format_size(row.bytes), rt::format_count(row.blocks), site_text(row)});
    }
    text += "\nLargest sites\n" + sites.text();
  }
  if (seen.by_site.empty()) return text;
  std::vector<named_flow> flows = by_line(seen);
  std::ranges::sort(flows, std::greater(), [](const named_flow& each) {
    return std::tie(each.sent.bytes_per_second, each.sent.count_per_second, each.sent.bytes);
  });
  flows.resize(std::min(flows.size(), busiest));
  return text + flow_table("Busiest sites", std::move(flows), {{"op", left}, {"array", left}, {"site", left}}, busiest);
}

}  // namespace corbel::cli
