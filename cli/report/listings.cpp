// Figures into cells.
#include "cli/report/listings.hpp"

#include <fmt/core.h>

#include <numeric>
#include <tuple>

#include "rt/base/text.hpp"

namespace corbel::cli::report {
namespace {

using enum rt::telemetry::table::align;

constexpr double least_share_of_work = 0.01;

entry share_entry(const analysis& found, ticks time) {
  const double share = found.share(time);
  return {time == 0 ? "-" : (share < 0.0005 ? "<0.1%" : percent_text(share)), share};
}

entry time_entry(const analysis& found, ticks time) {
  return {time == 0 ? "-" : seconds_text(seconds_of(found.taken, time))};
}

entry place_entry(const names& named, const place& where) {
  return {where.file.empty() ? "-" : named.of(where), -1, where};
}

entry source_entry(const profile& taken, const place& where) {
  const auto file = taken.sources.find(where.file);
  if (file == taken.sources.end() || !file->second.contains(where.line)) return {};
  return {std::string(rt::trimmed(file->second.at(where.line)))};
}

}  // namespace

std::string job_heading(const profile& taken) {
  return fmt::format("{} of {}{}{}", taken.job.empty() ? "A job" : "Job " + taken.job,
                     rt::format_count(taken.workers.size(), "locale"), taken.command.empty() ? "" : ": ",
                     taken.command);
}

std::string sampling_heading(const analysis& found) {
  const profile& taken = found.taken;
  const auto workers = std::accumulate(taken.workers.begin(), taken.workers.end(), std::int64_t{0});
  return fmt::format("{} on {}, {} at {:.0f} Hz. Shares are of the {} that were not idle.",
                     seconds_text(static_cast<double>(taken.length_ns) / 1e9),
                     rt::format_count(static_cast<std::uint64_t>(workers), "worker"),
                     rt::format_count(found.total.all(), "sample"), share_of(1'000'000'000, taken.tick_ns),
                     seconds_text(seconds_of(taken, found.total.busy())));
}

listing variable_listing(const analysis& found) {
  listing made{"Blame by variable",
               {{"inclusive", right},
                {"exclusive", right},
                {"waiting", right},
                {"transfers", right},
                {"variable", left},
                {"made at", left}}};
  for (const blame& each : found.variables) {
    const rt::profile::variable& its = found.taken.variables[each.variable];
    made.rows.push_back({share_entry(found, each.inclusive), share_entry(found, each.exclusive),
                         share_entry(found, each.waiting), share_entry(found, each.in_transfers),
                         entry{found.named.of(its)}, place_entry(found.named, {its.file, its.line})});
  }
  return made;
}

listing function_listing(const analysis& found) {
  listing made{"Functions", {{"inclusive", right}, {"exclusive", right}, {"function", left}, {"in", left}}};
  for (const code_time& each : found.functions) {
    const function& its = found.tree.functions[each.code];
    made.rows.push_back({share_entry(found, each.inclusive), share_entry(found, each.exclusive), entry{its.name},
                         entry{its.first.file.empty() ? "-" : found.named.of(place{its.first.file}), -1, its.first}});
  }
  return made;
}

listing line_listing(const analysis& found) {
  listing made{"Lines", {{"inclusive", right}, {"exclusive", right}, {"line", left}, {"source", left}}};
  for (const code_time& each : found.lines) {
    const place& where = found.tree.lines[each.code];
    made.rows.push_back({share_entry(found, each.inclusive), share_entry(found, each.exclusive),
                         place_entry(found.named, where), source_entry(found.taken, where)});
  }
  return made;
}

listing blocked_listing(const analysis& found) {
  listing made{"Where tasks block",
               {{"share", right}, {"waited", right}, {"overlapped", right}, {"on", left}, {"line", left}}};
  for (const blocked_line& each : found.blocked) {
    made.rows.push_back({share_entry(found, each.waited), time_entry(found, each.waited),
                         time_entry(found, each.overlapped), entry{std::string(name_of(each.waits_on))},
                         place_entry(found.named, each.line == none ? place{} : found.tree.lines[each.line])});
  }
  return made;
}

listing traffic_listing(const std::vector<rt::telemetry::site_traffic>& by_site, const names& named) {
  std::vector<const rt::telemetry::site_traffic*> ranked;
  ranked.reserve(by_site.size());
  for (const auto& each : by_site) ranked.push_back(&each);
  sort_by(ranked, [](const auto* each) { return std::tuple(most(each->count), most(each->bytes), each); });
  listing made{"Communication by site",
               {{"count", right}, {"bytes", right}, {"op", left}, {"array", left}, {"site", left}}};
  for (const auto* each : ranked) {
    made.rows.push_back({entry{rt::format_count(each->count)}, entry{rt::format_count(each->bytes)}, entry{each->op},
                         entry{each->array.empty() ? "-" : each->array}, place_entry(named, {each->file, each->line})});
  }
  return made;
}

std::vector<named_spread> ranked_spreads(const analysis& found, bool all_rows) {
  std::vector<named_spread> rows;
  for (const spread& each : found.loop_spreads) {
    const place where = place_of(found.taken.statements[each.of]);
    // One line may be several loops, each with its own arrays.
    const std::vector<row>& writes = found.taken.statements[each.of].writes;
    const std::string into = writes.empty() ? "" : " into " + found.named.of(found.taken.variables[writes.front()]);
    rows.push_back({{"loop at " + found.named.of(where) + into, -1, where}, &each});
  }
  for (const spread& each : found.variable_spreads) {
    const rt::profile::variable& its = found.taken.variables[each.of];
    rows.push_back({{"variable " + found.named.of(its), -1, {its.file, its.line}}, &each});
  }
  std::erase_if(rows, [&](const named_spread& each) {
    return each.of->workers < 2 || (!all_rows && found.share(each.of->total) < least_share_of_work);
  });
  sort_by(rows, [](const named_spread& each) {
    return std::tuple(-each.of->saving(), std::string_view(each.name.text), each.of->of);
  });
  return rows;
}

}  // namespace corbel::cli::report
