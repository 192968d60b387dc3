// The report's tables. Counts of the program's own bytes are exact; the heap's gauges are rounded.
#include "rt/telemetry/report_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rt/base/text.hpp"
#include "rt/telemetry/table.hpp"

namespace corbel::rt::telemetry {
namespace {

constexpr table::align left = table::align::left;
constexpr table::align right = table::align::right;

std::string place(const std::string& file, std::uint32_t line) {
  return line == 0 ? file : fmt::format("{}:{}", file, line);
}

struct leak_totals {
  std::uint64_t bytes = 0;
  std::uint64_t blocks = 0;
};

leak_totals total_of(std::span<const leak> rows) {
  leak_totals total;
  for (const leak& row : rows) {
    total.bytes += row.bytes;
    total.blocks += row.blocks;
  }
  return total;
}

}  // namespace

std::string locales_text(std::span<const int> locales) {
  std::string text;
  for (std::size_t first = 0, last = 0; first < locales.size(); first = ++last) {
    while (last + 1 < locales.size() && locales[last + 1] - 1 == locales[last]) ++last;
    text += fmt::format("{}{}", first == 0 ? "" : ",", locales[first]);
    if (last > first) text += fmt::format("-{}", locales[last]);
  }
  return text;
}

std::string leaks_text(const report& from, std::size_t most_rows) {
  if (from.leaks_are == leak_state::off) return "Leaks were not checked: the job ran with --leaks off.\n";
  const char* const verb = from.leaks_are == leak_state::live ? "live" : "leaked";
  if (from.leaks.empty()) return fmt::format("Nothing {}.\n", verb);
  const std::span<const leak> all(from.leaks);
  const std::span<const leak> shown = all.first(std::min(most_rows, all.size()));
  const std::span<const leak> rest = all.subspan(shown.size());

  const leak_totals total = total_of(all);
  std::string text = fmt::format("{} {} in {} at {}\n", format_count(total.bytes, "byte"), verb,
                                 format_count(total.blocks, "block"), format_count(all.size(), "site"));
  table rows({{"bytes", right}, {"blocks", right}, {"locales", left}, {"site", left}});
  for (const leak& row : shown) {
    const std::string name = row.name.empty() || row.name == row.file ? "" : fmt::format(" \"{}\"", row.name);
    rows.add({format_count(row.bytes), format_count(row.blocks), locales_text(row.locales),
              place(row.file, row.line) + name});
  }
  if (!rest.empty()) {
    const leak_totals hidden = total_of(rest);
    rows.add({format_count(hidden.bytes), format_count(hidden.blocks), "",
              fmt::format("at {}; --report FILE lists all", format_count(rest.size(), "more site"))});
  }
  return text + rows.text();
}

std::string heading_text(const report& from) {
  std::string text = from.job.empty() ? "A job" : "Job " + printable(from.job);
  text += " of " + format_count(static_cast<std::uint64_t>(from.locales), "locale");
  if (!from.command.empty()) text += ": " + printable(from.command);
  return text + (from.incomplete ? "\nThis report is incomplete: some locales or counts are missing.\n" : "\n");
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

std::string traffic_text(const report& from) {
  if (from.by_site.empty() && from.by_peer.empty()) return "No communication.\n";
  table sites({{"count", right}, {"bytes", right}, {"op", left}, {"array", left}, {"site", left}});
  for (const site_traffic& row : from.by_site) {
    sites.add({format_count(row.count), format_count(row.bytes), row.op, row.array.empty() ? "-" : row.array,
               place(row.file, row.line)});
  }
  table peers({{"count", right}, {"bytes", right}, {"op", left}, {"from", right}, {"to", right}});
  for (const peer_traffic& row : from.by_peer) {
    peers.add(
        {format_count(row.count), format_count(row.bytes), row.op, std::to_string(row.from), std::to_string(row.to)});
  }
  return fmt::format("Communication by site\n{}\nCommunication by peer\n{}", sites.text(), peers.text());
}

}  // namespace corbel::rt::telemetry
