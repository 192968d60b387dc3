// The report's tables. Counts of the program's own bytes are exact; the heap's gauges are rounded.
#include "rt/telemetry/report_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rt/base/text.hpp"
#include "rt/base/topology.hpp"
#include "rt/telemetry/table.hpp"

namespace corbel::rt::telemetry {
namespace {

constexpr table::align left = table::align::left;
constexpr table::align right = table::align::right;

std::string more_rows(std::size_t all, std::size_t most) {
  return all <= most ? "" : fmt::format("  and {}\n", format_count(all - most, "more row"));
}

}  // namespace

std::string locales_text(std::span<const int> locales) { return format_ranges({locales.begin(), locales.end()}); }

std::string place_text(const std::string& file, std::uint32_t line) {
  return line == 0 ? file : fmt::format("{}:{}", file, line);
}

std::string whole_text(const report& from, std::size_t most_rows, bool colour) {
  return fmt::format("{}\n{}{}\n{}\n{}", heading_text(from), leaks_text(from, most_rows, colour),
                     excuses_text(from, most_rows), memory_text(from), traffic_text(from, most_rows));
}

std::string incompleteness_of(const report& from) {
  return from.incomplete_because.empty() ? "some locales or counts are missing" : from.incomplete_because;
}

std::string heading_text(const report& from) {
  std::string text = from.job.empty() ? "A job" : "Job " + printable(from.job);
  text += " of " + format_count(static_cast<std::uint64_t>(from.locales), "locale");
  if (!from.command.empty()) text += ": " + printable(from.command);
  if (!from.incomplete) return text + "\n";
  return fmt::format("{}\nThis report is incomplete: {}.\n", text, printable(incompleteness_of(from)));
}

std::string memory_text(const report& from) {
  if (from.memory.empty()) return "No memory figures.\n";
  table rows({{"locale", right},
              {"live", right},
              {"peak", right},
              {"retained", right},
              {"resident", right},
              {"limit", right}});
  for (const locale_memory& row : from.memory) {
    rows.add({std::to_string(row.locale), format_size(row.live), format_size(row.peak), format_size(row.retained),
              format_size(row.resident), row.limit == 0 ? "-" : format_size(row.limit)});
  }
  return "Memory\n" + rows.text();
}

std::string traffic_text(const report& from, std::size_t most_rows) {
  if (from.by_site.empty() && from.by_peer.empty()) return "No communication.\n";
  table sites({{"count", right}, {"bytes", right}, {"op", left}, {"array", left}, {"site", left}});
  for (const site_traffic& row : first_of(from.by_site, most_rows)) {
    sites.add({format_count(row.count), format_count(row.bytes), row.op, row.array.empty() ? "-" : row.array,
               place_text(row.file, row.line)});
  }
  table peers({{"count", right}, {"bytes", right}, {"op", left}, {"from", right}, {"to", right}});
  for (const peer_traffic& row : first_of(from.by_peer, most_rows)) {
    peers.add(
        {format_count(row.count), format_count(row.bytes), row.op, std::to_string(row.from), std::to_string(row.to)});
  }
  return fmt::format("Communication by site\n{}{}\nCommunication by peer\n{}{}", sites.text(),
                     more_rows(from.by_site.size(), most_rows), peers.text(),
                     more_rows(from.by_peer.size(), most_rows));
}

}  // namespace corbel::rt::telemetry
