// The page of a profile. All but the flame graph is plain HTML, which page.js only unfolds.
#include <fmt/format.h>

#include "cli/report/html.hpp"
#include "cli/report/views.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::report {
namespace {

constexpr std::size_t locales_with_own_bar = 16;
constexpr std::size_t spreads_in_sight = 6;
constexpr std::size_t spreads_on_page = 60;
constexpr std::size_t most_bars = 128;

std::string state_bar(std::string_view name, const ticks_by_state& time) {
  std::string parts;
  for (const state doing : all_states) {
    if (time[doing] == 0) continue;
    parts += fmt::format(R"(<i class="{0}" style="width:{1}" title="{0} {1}"></i>)", name_of(doing),
                         percent_text(share_of(time[doing], time.all())));
  }
  return fmt::format("<span>{}</span><div class=\"stacked\">{}</div>\n", name, parts);
}

std::string states_html(const analysis& found) {
  std::string bars = state_bar("all", found.total);
  const std::size_t locales = found.by_locale.size();
  const std::size_t group = (locales + locales_with_own_bar - 1) / locales_with_own_bar;
  for (std::size_t first = 0; locales > 1 && first < locales; first += group) {
    const std::size_t end = std::min(first + group, locales);
    ticks_by_state sum;
    for (std::size_t at = first; at < end; ++at) {
      for (const state doing : all_states) sum[doing] += found.by_locale[at][doing];
    }
    bars += state_bar(end == first + 1 ? fmt::format("locale {}", first) : fmt::format("locales {}-{}", first, end - 1),
                      sum);
  }
  std::string legend;
  for (const state doing : all_states) {
    legend += fmt::format(R"(<span><i class="{0}"></i>{0} <b>{1}</b></span>)", name_of(doing),
                          percent_text(share_of(found.total[doing], found.total.all())));
  }
  return fmt::format(R"(<div class="states">{}</div><p class="legend">{}</p>)", bars, legend);
}

std::string advice_html(const analysis& found, const anchor_finder& anchor_of) {
  std::string html;
  for (const advice& each : found.advised) {
    html += fmt::format("<div class=\"advice\"><h3>{} <span>{}</span></h3><p>{}</p><p><b>{}</b></p></div>\n",
                        entry_html({found.named.of(each.where), -1, each.where}, anchor_of), each.kind,
                        escaped(each.finding), escaped(each.remedy));
  }
  return html.empty() ? html : "<div class=\"cards\">" + html + "</div>";
}

// Within a script element only "<" can end it or start a comment.
std::string script_string(std::string_view text) {
  std::string safe;
  for (const char each : rt::telemetry::json_string(rt::printable(text))) {
    safe += each == '<' ? std::string_view("\\u003c") : std::string_view(&each, 1);
  }
  return safe;
}

std::string flame_html(const analysis& found, const anchor_finder& anchor_of) {
  if (found.total.busy() == 0) return "";
  std::vector<std::string> functions;
  functions.reserve(found.tree.functions.size());
  for (const function& each : found.tree.functions) {
    functions.push_back(fmt::format(R"([{},{},"{}"])", script_string(each.name),
                                    script_string(each.first.file.empty() ? "" : found.named.of(each.first)),
                                    anchor_of(each.first)));
  }
  std::vector<std::string> flames;
  for (const flame& each : flames_of(found.taken, found.tree)) {
    const bool is_root = each.outer == none;
    flames.push_back(fmt::format("[{},{},{},{},{},{}]", is_root ? 0 : each.outer, is_root ? 0 : each.function,
                                 each.own[state::computing], each.own[state::communication],
                                 each.own[state::synchronisation], each.own[state::allocating]));
  }
  return fmt::format(
      R"(<div class="tools"><input type="search" placeholder="Find a function" aria-label="Find a function">
<output></output></div><div class="flames"></div><p class="detail"></p>
<script type="application/json">{{"tick_ns":{},"functions":[{}],
"flames":[{}]}}</script>)",
      found.taken.tick_ns, fmt::join(functions, ",\n"), fmt::join(flames, ","));
}

// A bar for each worker. Where those are too many, for the busiest of each locale or run of locales.
std::string spread_bars(const profile& taken, const spread& each) {
  const std::size_t first = each.only_locale < 0 ? 0 : static_cast<std::size_t>(each.only_locale);
  const std::size_t end = each.only_locale < 0 ? taken.workers.size() : first + 1;
  const auto bar = [&](worker_id who, ticks time) {
    return fmt::format(R"(<i{} style="height:{}" title="locale {}, worker {}: {}"></i>)",
                       who == each.busiest ? " class=\"longest\"" : "", percent_text(share_of(time, each.longest())),
                       who.locale, who.worker, seconds_text(seconds_of(taken, time)));
  };
  const std::size_t group = (end - first + most_bars - 1) / most_bars;
  std::string html;
  for (std::size_t at = first; at < end; at += group) {
    const int locale = static_cast<int>(at);
    std::string bars;
    if (each.workers <= most_bars && group == 1) {
      for (worker_id who{locale, 0}; who.worker < taken.workers[at]; ++who.worker) {
        bars += bar(who, each.work.contains(who) ? each.work.at(who) : 0);
      }
    } else {
      const auto from = each.work.lower_bound({locale, 0});
      const auto to = each.work.lower_bound({static_cast<int>(at + group), 0});
      const auto longest = std::ranges::max_element(from, to, {}, [](const auto& part) { return part.second; });
      bars = from == to ? bar({locale, 0}, 0) : bar(longest->first, longest->second);
    }
    html += fmt::format(R"(<div data-locale="{}">{}</div>)",
                        end - first <= locales_with_own_bar ? std::to_string(at) : "", bars);
  }
  return html;
}

std::string spreads_html(const analysis& found, const anchor_finder& anchor_of) {
  std::vector<named_spread> ranked = ranked_spreads(found, false);
  if (ranked.empty()) return "";
  ranked.resize(std::min(ranked.size(), spreads_on_page));
  std::string html = "<div class=\"spreads\">";
  for (std::size_t at = 0; at < ranked.size(); ++at) {
    const spread& each = *ranked[at].of;
    html += fmt::format(
        "<figure{}><figcaption>{}<br><span>mean {}, would save <b>{}</b></span></figcaption>"
        "<div class=\"bars\" style=\"--mean:{}\">{}</div></figure>\n",
        at < spreads_in_sight ? "" : " hidden", entry_html(ranked[at].name, anchor_of),
        seconds_text(seconds_of(found.taken, each.mean())), seconds_text(seconds_of(found.taken, each.saving())),
        percent_text(each.mean() / static_cast<double>(each.longest())), spread_bars(found.taken, each));
  }
  return html + "</div>" + (ranked.size() > spreads_in_sight ? "<button class=\"more\">Show more</button>" : "");
}

std::string sources_html(const analysis& found, const anchor_finder& anchor_of) {
  std::map<place, code_time> times;
  for (const code_time& each : found.lines) times[found.tree.lines[each.code]] = each;
  const auto share_cell = [&](ticks time) {
    const std::string share = percent_text(found.share(time));
    return time == 0 ? "<td></td>" : fmt::format(R"(<td class="number" style="--share:{0}">{0}</td>)", share);
  };
  std::vector<std::pair<ticks, std::string>> files;
  for (const auto& [file, lines] : found.taken.sources) {
    auto& [time, html] = files.emplace_back(
        0, fmt::format("<h3>{}</h3><div class=\"scrolls\"><table class=\"source\">\n", escaped(file)));
    std::uint32_t next = lines.empty() ? 0 : lines.begin()->first;
    for (const auto& [line, source] : lines) {
      const code_time& its = times[{file, line}];
      time += its.exclusive;
      std::string spaced;
      for (const char each : source) spaced.append(each == '\t' ? 4 : 1, each == '\t' ? ' ' : each);
      html += fmt::format("<tr id=\"{}\"{}>{}{}<th>{}</th><td class=\"code\">{}</td></tr>\n", anchor_of({file, line}),
                          line == next ? "" : " class=\"after-gap\"", share_cell(its.inclusive),
                          share_cell(its.exclusive), line, escaped(spaced));
      next = line + 1;
    }
    html += "</table></div>\n";
  }
  sort_by(files, [](const auto& each) { return std::pair(most(each.first), std::string_view(each.second)); });
  std::string html;
  for (const auto& each : files) html += each.second;
  return html;
}

}  // namespace

std::string profile_page(const analysis& found) {
  using enum page::width;
  const profile& taken = found.taken;
  std::map<std::string_view, std::size_t> file_numbers;
  for (const auto& each : taken.sources) file_numbers.emplace(each.first, file_numbers.size());
  const anchor_finder anchor_of = [&](const place& where) {
    const auto file = taken.sources.find(where.file);
    const bool is_shown = file != taken.sources.end() && file->second.contains(where.line);
    return is_shown ? fmt::format("line-{}-{}", file_numbers.at(where.file), where.line) : "";
  };

  page made(job_heading(taken), sampling_heading(found));
  for (const std::string& flaw : taken.flaws) made.warn(flaw);
  const auto add_table = [&](std::string_view id, std::string_view note, const listing& rows) {
    made.add(id, rows.title, note, table_html(rows, anchor_of), narrow);
  };
  made.add("advice", "Advice", "", advice_html(found, anchor_of), full);
  made.add("states", "Time of the workers", "", states_html(found), narrow);
  add_table("blame", "Inclusive adds all that its writers depend on.", variable_listing(found));
  made.add("flame", "Flame graph", "Across tasks and locales, coloured by state. Click a call to zoom.",
           flame_html(found, anchor_of), full);
  made.add("imbalance", "Imbalance", "Work of each worker, by locale. The dashes are the mean.",
           spreads_html(found, anchor_of), narrow);
  made.add("traffic", "Traffic", "From the locale of a row to that of a column.",
           heat_map_html(taken.by_peer, taken.workers.size()), narrow);
  add_table("functions", "", function_listing(found));
  add_table("lines", "", line_listing(found));
  add_table("blocked", "Overlapped: the worker was charged elsewhere meanwhile.", blocked_listing(found));
  add_table("sites", "", traffic_listing(taken.by_site, found.named));
  made.add("sources", "Source", "Inclusive and exclusive share of each line.", sources_html(found, anchor_of), full);
  return made.finish();
}

}  // namespace corbel::cli::report
