// Totals, the strip of all locales, the leading sites, and help.
#include "cli/watch/top/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "agent/ending.hpp"
#include "cli/watch/job_text.hpp"
#include "cli/watch/top/listings.hpp"
#include "cli/watch/units.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::top {
namespace {

// Hosts' trends may differ in length, and all end now.
template <class Field>
std::vector<double> summed_series(const agent::job& whole, Field agent::trend_point::* field) {
  std::vector<double> sums;
  for (const agent::process& one : whole.processes) {
    const std::vector<double> own = series_of(one, field);
    if (own.size() > sums.size()) sums.insert(sums.begin(), own.size() - sums.size(), 0);
    std::transform(own.rbegin(), own.rend(), sums.rbegin(), sums.rbegin(), std::plus());
  }
  return sums;
}

// In a half of a line. Without `top`, the highest value that is shown.
void draw_gauge(canvas& screen, int x, int y, const char* name, const std::string& amount,
                std::span<const double> series, double top = 0) {
  constexpr int words_width = 24;
  const int points = std::max(screen.width() / 2 - words_width - 2, 0);
  series = series.last(std::min(series.size(), static_cast<std::size_t>(points)));
  if (top == 0 && !series.empty()) top = std::ranges::max(series);
  screen.put(x, y, name, style::faint);
  screen.put(x + 8, y, amount, style::strong, words_width - 8);
  screen.put(x + words_width, y, screen.sparkline(series, top, points), style::trend);
}

void draw_totals(canvas& screen, const agent::job& whole) {
  using agent::trend_point;
  const agent::process sum = totals_of(whole);
  const auto size = [](std::uint64_t bytes) { return short_size(static_cast<double>(bytes)); };
  const int middle = screen.width() / 2;
  draw_gauge(screen, 0, 1, "memory",
             size(sum.memory.live) + (sum.memory.limit == 0 ? "" : " of " + size(sum.memory.limit)),
             summed_series(whole, &trend_point::live));
  draw_gauge(
      screen, middle, 1, "tasks",
      fmt::format("{} + {} wait", short_count(sum.running_tasks), short_count(static_cast<double>(sum.waiting_tasks))),
      summed_series(whole, &trend_point::tasks));
  draw_gauge(screen, 0, 2, "workers", fmt::format("{:.0f}% of {}", 100 * sum.worker_use, sum.workers),
             summed_series(whole, &trend_point::worker_use), static_cast<double>(whole.processes.size()));
  draw_gauge(screen, middle, 2, "traffic", byte_rate_text(sum.sent.bytes_per_second),
             summed_series(whole, &trend_point::bytes_per_second));
}

}  // namespace

void draw_summary(canvas& screen, const agent::job& whole, std::optional<int> locale) {
  const auto one = std::ranges::find(whole.processes, locale, &agent::process::locale);
  std::string subject = fmt::format("{} locale{}", locales_seen_text(whole), whole.locales == 1 ? "" : "s");
  if (one == whole.processes.end()) {
    draw_totals(screen, whole);
  } else {
    subject = fmt::format("locale {}, pid {} on {}", one->locale, one->pid, one->host);
    agent::job part;
    part.processes = {*one};
    draw_totals(screen, part);
  }
  const agent::run_state state = one == whole.processes.end() ? whole.state : one->state;
  screen.put(
      0, 0,
      fmt::format("{}  {} {}  {}  {}", whole.id, name_of(state), running_time_text(whole), subject, whole.command));
  screen.restyle_row(0, style::bar);
}

int draw_all_locales(canvas& screen, int bottom, const agent::job& whole) {
  constexpr int most_lines = 4;
  constexpr int margin = 8;
  const int across = std::max((screen.width() - margin) / 16 * 16, 16);
  const int group = std::max((whole.locales + across * most_lines - 1) / (across * most_lines), 1);
  const int lines = (whole.locales + across * group - 1) / (across * group);
  const int top = bottom - lines;
  screen.put(0, top - 1,
             group == 1 ? "worker use of each locale" : fmt::format("least worker use in each {} locales", group),
             style::faint);
  for (int line = 0; line < lines; ++line) {
    screen.put(0, top + line, fmt::format("{:>{}}", line * across * group, margin - 1), style::faint);
  }
  // Drawn from the best to the worst, so that of a group the worst is seen.
  std::vector<const agent::process*> order;
  for (const agent::process& one : whole.processes) {
    if (one.locale < whole.locales) order.push_back(&one);
  }
  const auto is_running = [](const agent::process* one) { return one->state == agent::run_state::running; };
  std::ranges::sort(order, std::greater(),
                    [&](const agent::process* one) { return is_running(one) ? one->worker_use : -1; });
  for (const agent::process* one : order) {
    const int place = one->locale / group;
    screen.put(margin + place % across, top + place / across,
               is_running(one) ? screen.sparkline({&one->worker_use, 1}, 1, 1) : "x",
               is_running(one) ? style::trend : style::alarm);
  }
  return top - 1;
}

int draw_top_sites(canvas& screen, int bottom, const agent::job_report& seen, int count) {
  constexpr int site_column = 23;
  std::vector<const agent::site_flow*> flows;
  flows.reserve(seen.by_site.size());
  for (const agent::site_flow& row : seen.by_site) flows.push_back(&row);
  std::ranges::sort(flows, std::greater(), [](const agent::site_flow* row) {
    return std::tie(row->sent.bytes_per_second, row->sent.count_per_second, row->sent.bytes);
  });
  const std::size_t largest = std::min(seen.live.size(), static_cast<std::size_t>(count));
  const std::size_t busiest = std::min(flows.size(), static_cast<std::size_t>(count));
  const int top = bottom - static_cast<int>(largest + busiest);
  int y = top;
  const auto draw_line = [&](const char* title, const std::string& amount, const std::string& site) {
    screen.put(0, y, title, style::faint);
    screen.put(8, y, fmt::format("{:>13}", amount), style::strong);
    screen.put(site_column, y++, site, style::plain, screen.width(), true);
  };
  for (std::size_t at = 0; at < largest; ++at) {
    const rt::telemetry::leak& row = seen.live[at];
    draw_line(at == 0 ? "largest" : "", rt::format_size(row.bytes), site_text(row));
  }
  for (std::size_t at = 0; at < busiest; ++at) {
    const agent::site_flow& row = *flows[at];
    draw_line(at == 0 ? "busiest" : "", byte_rate_text(row.sent.bytes_per_second),
              fmt::format("{} {}", site_text(row.file, row.line, row.array), row.op));
  }
  return top;
}

void draw_help(canvas& screen, int top) {
  constexpr std::array<std::array<const char*, 2>, 15> lines{{
      {"1 to 5, Tab", "Choose a view"},
      {"arrows, j k", "Move; also Page Up, Page Down, Home and End"},
      {"s, < >", "Sort by another column; on the map, show another measure"},
      {"r", "Reverse the order"},
      {"Enter", "A locale: its sites. A site: its locales. The map: zoom in"},
      {"Esc, Backspace", "Go back"},
      {"q", "Quit"},
      {"", ""},
      {"live", "Allocated from Corbel and not freed"},
      {"limit", "How much of the locale's memory limit that is"},
      {"resid", "Resident memory of the whole process"},
      {"run, wait", "Tasks that run now, and those that have started and wait"},
      {"use", "The part of the time in which workers neither slept nor spun"},
      {"B/s", "Moved by the locale's own operations on others"},
      {"grows/s", "Only for a site that has kept growing"},
  }};
  for (const auto& [keys, meaning] : lines) {
    screen.put(2, top, keys, style::strong);
    screen.put(18, top++, meaning);
  }
}

}  // namespace corbel::cli::top
