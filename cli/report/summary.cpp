// The summary of a profile in a terminal.
#include <fmt/core.h>

#include "cli/report/listings.hpp"
#include "cli/report/views.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::report {
namespace {

constexpr std::size_t rows_in_summary = 10;
constexpr std::size_t locales_in_a_row = 8;
constexpr std::size_t longest_source = 70;
constexpr std::size_t paragraph_width = 100;

listing state_listing(const analysis& found) {
  using enum rt::telemetry::table::align;
  listing made{"Time of the workers", {{"locale", right}}};
  for (const state doing : all_states) made.columns.push_back({name_of(doing), right});
  const auto add = [&](std::string name, const ticks_by_state& time) {
    std::vector<entry>& cells = made.rows.emplace_back(1, entry{std::move(name)});
    for (const state doing : all_states) {
      cells.push_back({time[doing] == 0 ? "-" : percent_text(share_of(time[doing], time.all()))});
    }
  };
  add("all", found.total);
  for (std::size_t at = 0; found.by_locale.size() > 1 && at < found.by_locale.size(); ++at) {
    add(std::to_string(at), found.by_locale[at]);
  }
  return made;
}

std::string locale_shares(const spread& each, std::size_t locales) {
  std::map<int, ticks> work = each.by_locale();
  if (locales > locales_in_a_row) {
    const auto [least, longest] = std::ranges::minmax_element(work, {}, [](const auto& part) { return part.second; });
    return fmt::format("{} to {}", percent_text(share_of(work.size() < locales ? 0 : least->second, each.total)),
                       percent_text(share_of(longest->second, each.total)));
  }
  std::string text;
  for (int at = 0; at < static_cast<int>(locales); ++at)
    text += fmt::format("{:4.0f}", 100 * share_of(work[at], each.total));
  return text.substr(1);
}

listing spread_listing(const analysis& found, bool all_rows) {
  using enum rt::telemetry::table::align;
  listing made{"Imbalance",
               {{"would save", right},
                {"mean", right},
                {"longest", right},
                {"locale.worker", left},
                {"% by locale", left},
                {"work of", left}}};
  const auto time = [&](auto count) { return entry{seconds_text(seconds_of(found.taken, count))}; };
  for (const auto& [name, each] : ranked_spreads(found, all_rows)) {
    made.rows.push_back({time(each->saving()), time(each->mean()), time(each->longest()),
                         entry{fmt::format("{}.{}", each->busiest.locale, each->busiest.worker)},
                         entry{locale_shares(*each, found.by_locale.size())}, name});
  }
  return made;
}

listing with_short_sources(listing lines) {
  for (std::vector<entry>& cells : lines.rows) {
    std::string& source = cells.back().text;
    std::ranges::replace(source, '\t', ' ');
    if (source.size() <= longest_source) continue;
    std::size_t end = longest_source - 3;
    while (end > 0 && (static_cast<unsigned char>(source[end]) & 0xc0U) == 0x80) --end;
    source = source.substr(0, end) + "...";
  }
  return lines;
}

std::string title_line(std::string_view title, bool colour) {
  return colour ? fmt::format("\n\x1b[1m{}\x1b[0m\n", title) : fmt::format("\n{}\n", title);
}

std::string listing_text(const listing& from, bool all_rows, bool colour) {
  if (from.rows.empty()) return "";
  const std::size_t shown = all_rows ? from.rows.size() : std::min(rows_in_summary, from.rows.size());
  rt::telemetry::table lines(from.columns);
  for (const std::vector<entry>& entries : std::span(from.rows).first(shown)) {
    std::vector<std::string> cells;
    cells.reserve(entries.size());
    for (const entry& each : entries) cells.push_back(each.text);
    lines.add(std::move(cells));
  }
  const std::size_t rest = from.rows.size() - shown;
  return title_line(from.title, colour) + lines.text() +
         (rest == 0 ? "" : fmt::format("  and {}\n", rt::format_count(rest, "more row")));
}

std::string paragraph(const std::string& words) {
  const std::string whole = rt::printable(words);
  std::string text;
  for (std::string_view rest = whole; !rest.empty();) {
    std::size_t end = rest.size() <= paragraph_width ? rest.size() : rest.rfind(' ', paragraph_width);
    if (end == std::string_view::npos) end = std::min(rest.find(' '), rest.size());
    text += fmt::format("    {}\n", rest.substr(0, end));
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return text;
}

std::string advice_text(const analysis& found, bool colour) {
  if (found.advised.empty()) return "";
  std::string text = title_line("Advice", colour);
  for (const advice& each : found.advised) {
    text += fmt::format("  {}: {}\n{}{}", rt::printable(found.named.of(each.where)), each.kind, paragraph(each.finding),
                        paragraph(each.remedy));
  }
  return text;
}

}  // namespace

std::string summary_text(const analysis& found, bool all_rows, bool colour) {
  std::string text = fmt::format("{}\n{}\n", rt::printable(job_heading(found.taken)), sampling_heading(found));
  for (const std::string& flaw : found.taken.flaws) text += fmt::format("Note: {}\n", rt::printable(flaw));
  if (found.total.all() == 0)
    return text + (found.taken.flaws.empty() ? "It has no samples: the run was too short.\n" : "It has no samples.\n");
  // The advice comes last, where a terminal leaves it in sight.
  for (const listing& each :
       {state_listing(found), variable_listing(found), function_listing(found), with_short_sources(line_listing(found)),
        blocked_listing(found), spread_listing(found, all_rows), traffic_listing(found.taken.by_site, found.named)}) {
    text += listing_text(each, all_rows, colour);
  }
  return text + advice_text(found, colour);
}

}  // namespace corbel::cli::report
