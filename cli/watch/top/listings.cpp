// Each table's columns, and the text and value of each entry. All fit 80 columns.
#include "cli/watch/top/listings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "agent/ending.hpp"
#include "cli/watch/job_text.hpp"
#include "cli/watch/units.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::cli::top {
namespace {

using agent::process;
using agent::trend_point;
using enum listing::kind;

listing::entry size_entry(auto bytes) { return {short_size(static_cast<double>(bytes)), static_cast<double>(bytes)}; }
listing::entry count_entry(auto count) { return {short_count(static_cast<double>(count)), static_cast<double>(count)}; }
listing::entry percent_entry(double part, style look = style::plain) {
  return {fmt::format("{:.0f}%", 100 * part), part, look};
}

listing::entry limit_entry(const rt::telemetry::locale_memory& memory) {
  if (memory.limit == 0) return {"-"};
  const double part = static_cast<double>(memory.live) / static_cast<double>(memory.limit);
  return percent_entry(part, part > 0.9 ? style::alarm : style::plain);
}

// Of the last `points`, over all locales, so that their lines can be compared.
template <class Field>
double highest(const agent::job& whole, Field trend_point::* field, int points) {
  double top = 0;
  for (const process& one : whole.processes) {
    for (const trend_point& point :
         std::span(one.trend).last(std::min(one.trend.size(), static_cast<std::size_t>(points)))) {
      top = std::max(top, static_cast<double>(point.*field));
    }
  }
  return top;
}

}  // namespace

listing list_locales(const agent::job& whole, const canvas& screen) {
  listing made{{{"locale", 7, index},
                {"live", 5, amount},
                {"limit", 6, amount},
                {"resid", 6, amount},
                {"", 0, trend},
                {"run", 4, amount},
                {"wait", 5, amount},
                {"use", 4, amount},
                {"", 0, trend},
                {"B/s", 5, amount},
                {"", 0, trend}},
               {}};
  const bool has_hosts = screen.width() >= 100;
  if (has_hosts) made.columns.push_back({"host", 12, word});
  const int points = made.shared_width(screen.width());
  const double most_live = highest(whole, &trend_point::live, points);
  const double most_sent = highest(whole, &trend_point::bytes_per_second, points);
  for (const process& one : whole.processes) {
    const auto line = [&](auto field, double top) {
      return listing::entry{screen.sparkline(series_of(one, field), top, points), 0, style::trend};
    };
    // A locale that does not run has no use to show, so its state stands there.
    const listing::entry state{std::string(name_of(one.state)), 0,
                               one.state == agent::run_state::finished ? style::faint : style::alarm};
    made.rows.push_back({made.rows.size(),
                         {{std::to_string(one.locale), static_cast<double>(one.locale)},
                          size_entry(one.memory.live),
                          limit_entry(one.memory),
                          size_entry(one.memory.resident),
                          line(&trend_point::live, most_live),
                          count_entry(one.running_tasks),
                          count_entry(one.waiting_tasks),
                          percent_entry(one.worker_use),
                          one.state == agent::run_state::running ? line(&trend_point::worker_use, 1) : state,
                          size_entry(one.sent.bytes_per_second),
                          line(&trend_point::bytes_per_second, most_sent),
                          {one.host}}});
  }
  return made;
}

listing list_memory(const agent::job_report& seen) {
  listing made{{{"live", 6, amount},
                {"blocks", 7, amount},
                {"grows/s", 8, amount},
                {"limit in", 9, index},
                {"locales", 9, word},
                {"site", 0, path}},
               {}};
  std::map<std::string, const agent::growing_site*> growing;
  for (const agent::growing_site& row : seen.growing.sites) growing[site_text(row.file, row.line, row.name)] = &row;
  for (const rt::telemetry::leak& row : seen.live) {
    listing::entry rate{""};
    listing::entry left{"", 1e300};
    if (const auto found = growing.find(site_text(row.file, row.line, row.name)); found != growing.end()) {
      const agent::growing_site& grows = *found->second;
      rate = {fmt::format("+{}", short_size(grows.bytes_per_second)), grows.bytes_per_second, style::alarm};
      if (grows.seconds_left) left = {span_text(*grows.seconds_left), *grows.seconds_left};
    }
    made.rows.push_back({made.rows.size(),
                         {size_entry(row.bytes),
                          count_entry(row.blocks),
                          rate,
                          left,
                          {rt::telemetry::locales_text(row.locales)},
                          {site_text(row)}}});
  }
  return made;
}

listing list_traffic(const agent::job_report& seen) {
  listing made{{{"B/s", 6, amount},
                {"ops/s", 6, amount},
                {"bytes", 6, amount},
                {"ops", 6, amount},
                {"op", 10, word},
                {"array", 10, word},
                {"site", 0, path}},
               {}};
  for (const agent::site_flow& row : seen.by_site) {
    made.rows.push_back({made.rows.size(),
                         {size_entry(row.sent.bytes_per_second),
                          count_entry(row.sent.count_per_second),
                          size_entry(row.sent.bytes),
                          count_entry(row.sent.count),
                          {row.op},
                          {row.array},
                          {site_text(row.file, row.line, "")}}});
  }
  return made;
}

listing list_jobs(const std::vector<agent::job>& jobs) {
  listing made{{{"#", 3, index},
                {"job", 8, word},
                {"state", 9, word},
                {"locales", 8, amount},
                {"time", 9, amount},
                {"live", 6, amount},
                {"command", 0, word}},
               {}};
  for (const agent::job& each : jobs) {
    const bool is_bad = each.state == agent::run_state::failed || each.state == agent::run_state::killed;
    made.rows.push_back({made.rows.size(),
                         {count_entry(made.rows.size() + 1),
                          {each.id},
                          {std::string(name_of(each.state)), 0, is_bad ? style::alarm : style::plain},
                          {locales_seen_text(each), static_cast<double>(each.locales)},
                          {running_time_text(each), running_seconds(each)},
                          size_entry(totals_of(each).memory.live),
                          {each.command}}});
  }
  return made;
}

}  // namespace corbel::cli::top
