// The screen is a summary, a line for notices, one of five pages, and a line of keys.
#include "cli/watch/top/view.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/watch/top/listings.hpp"
#include "cli/watch/top/summary.hpp"
#include "cli/watch/units.hpp"

namespace corbel::cli::top {
namespace {

constexpr int far_away = 1'000'000;

}  // namespace

view::view(agent::job_report first) : seen_(std::move(first)), job_(seen_.about.id) {}

needs view::wanted() const { return {job_, locale_, page_ == memory && !locale_, page_ == jobs}; }

void view::take(const needs& asked, agent::job_report seen, std::vector<agent::job> all_jobs) {
  if (asked != wanted()) return;
  seen_ = std::move(seen);
  jobs_ = std::move(all_jobs);
  // Its rows name places in the lists that have just gone.
  table_.rows.clear();
}

void view::draw(canvas& screen) {
  draw_summary(screen, seen_.about, locale_);
  if (const std::string& notice = notice_.empty() ? seen_.about.ending : notice_; !notice.empty()) {
    screen.put(0, summary_lines, notice, style::alarm);
  } else if (holders_ && page_ == locales) {
    screen.put(0, summary_lines, "the locales that hold " + holders_->site, style::strong);
  }
  // The map needs every line that it can get.
  const bool takes_notices = page_ == map && notice_.empty() && seen_.about.ending.empty();
  const int top = summary_lines + (takes_notices && !shows_help_ ? 0 : 1);
  const int bottom = screen.height() - 1;
  if (shows_help_) {
    draw_help(screen, top);
  } else if (page_ == locales) {
    draw_locales(screen, top, bottom);
  } else if (page_ == map) {
    map_.draw(screen, top, bottom, seen_);
  } else if (page_ == jobs) {
    draw_table(screen, top, bottom, list_jobs(jobs_));
  } else {
    draw_table(screen, top, bottom, page_ == memory ? list_memory(seen_) : list_traffic(seen_));
  }
  draw_keys(screen);
}

void view::draw_locales(canvas& screen, int top, int bottom) {
  listing table = list_locales(seen_.about, screen);
  if (holders_) {
    std::erase_if(table.rows, [&](const listing::row& row) {
      return !std::ranges::binary_search(holders_->locales, seen_.about.processes[row.source].locale);
    });
  }
  // The sites get what the locales leave, and two lines each at least unless the screen is tiny.
  const int spare = bottom - top - 2 - static_cast<int>(table.rows.size());
  if (bottom - top >= 12) bottom = draw_top_sites(screen, bottom, seen_, std::clamp(spare / 2, 2, 10));
  if (bottom - top > 12 && std::ssize(table.rows) >= bottom - top)
    bottom = draw_all_locales(screen, bottom, seen_.about);
  draw_table(screen, top, bottom, std::move(table));
}

void view::draw_table(canvas& screen, int top, int bottom, listing table) {
  table_ = std::move(table);
  table_.sort(states_[page_]);
  table_.draw(screen, top, bottom, states_[page_]);
  rows_shown_ = std::max(bottom - top - 1, 1);
}

void view::draw_keys(canvas& screen) const {
  constexpr std::array names{"locales", "memory", "traffic", "map", "jobs"};
  const int y = screen.height() - 1;
  screen.put(0, y, std::string(static_cast<std::size_t>(screen.width()), ' '));
  int x = 0;
  for (std::size_t each = 0; each < names.size(); ++each) {
    x = screen.put(x, y, fmt::format("{} {}", each + 1, names[each]), each == page_ ? style::chosen : style::plain) + 1;
  }
  x = screen.put(x + 1, y, page_ == map ? "s measure  ? help  q quit" : "s sort  ? help  q quit", style::faint);
  if (page_ == map || shows_help_ || std::ssize(table_.rows) <= rows_shown_) return;
  const std::string place = fmt::format("{}/{}", states_[page_].cursor + 1, table_.rows.size());
  screen.put(std::max(x + 1, screen.width() - static_cast<int>(place.size()) - 1), y, place, style::faint);
}

bool view::press(int pressed) {
  if (pressed == 'q' || pressed == 'Q') return false;
  if (std::exchange(shows_help_, false)) return true;
  if (pressed >= '1' && pressed < '1' + page_count) turn_to(pressed - '1');
  if (pressed == '\t') turn_to((page_ + 1) % page_count);
  if (pressed == '?') shows_help_ = true;
  if (pressed == 's' || pressed == '>') change_order(1);
  if (pressed == '<') change_order(-1);
  if (pressed == 'r') states_[page_].is_reversed = !states_[page_].is_reversed;
  if (pressed == up || pressed == 'k') move(-1, 0);
  if (pressed == down || pressed == 'j') move(1, 0);
  if (pressed == leftward || pressed == 'h') move(0, -1);
  if (pressed == rightward || pressed == 'l') move(0, 1);
  if (pressed == page_up || pressed == page_down) move(pressed == page_up ? -rows_shown_ : rows_shown_, 0);
  if (pressed == home || pressed == end) move(pressed == home ? -far_away : far_away, 0);
  if (pressed == enter) drill_down();
  if (pressed == back) go_back();
  return true;
}

// Only the two pages of sites can be about one locale.
void view::turn_to(int next) {
  page_ = static_cast<page>(next);
  holders_.reset();
  if (locale_ && page_ != memory && page_ != traffic) focus_on(std::nullopt, page_);
}

void view::move(int lines, int across) {
  if (page_ == map) return map_.move(lines, across);
  states_[page_].cursor += lines;
  if (across != 0) change_order(across);
}

void view::change_order(int direction) {
  if (page_ == map) return map_.next_measure(direction);
  if (table_.columns.empty()) return;
  states_[page_] = {table_.next_sortable(states_[page_].sorted_by, direction)};
}

// The rows in hand are of other locales, and must not be shown under the new heading.
void view::focus_on(std::optional<int> locale, page next) {
  came_from_ = std::exchange(page_, next);
  locale_ = locale;
  seen_.live.clear();
  seen_.by_site.clear();
  seen_.by_peer.clear();
  states_[memory].cursor = states_[traffic].cursor = 0;
}

void view::drill_down() {
  if (page_ == map) {
    if (!map_.zoom_in()) focus_on(map_.chosen_sender(), traffic);
    return;
  }
  const auto cursor = static_cast<std::size_t>(states_[page_].cursor);
  if (cursor >= table_.rows.size()) return;
  const std::size_t source = table_.rows[cursor].source;
  if (page_ == locales) {
    focus_on(seen_.about.processes.at(source).locale, memory);
  } else if (page_ == memory && !locale_) {
    const rt::telemetry::leak& row = seen_.live.at(source);
    holders_ = {site_text(row), row.locales};
    page_ = locales;
  } else if (page_ == jobs) {
    agent::job_report next;
    next.about = jobs_.at(source);
    *this = view(std::move(next));
  }
}

void view::go_back() {
  if (locale_) return focus_on(std::nullopt, came_from_);
  if (page_ == map && map_.zoom_out()) return;
  turn_to(holders_ ? memory : locales);
}

}  // namespace corbel::cli::top
