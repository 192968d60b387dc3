// The time is cut into quarters, and each is known by its least and its greatest value. Temporaries come and go above
// the least, so it is the least that must rise, quarter after quarter.
#include "agent/growth.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace corbel::agent {
namespace {

constexpr std::size_t quarters = 4;
constexpr std::ptrdiff_t least_samples_in_a_quarter = 3;

using window = std::array<std::span<const sample>, quarters>;

std::optional<window> quartered(std::span<const sample> samples) {
  const double start = samples.front().time;
  const double length = (samples.back().time - start) / quarters;
  window parts;
  auto first = samples.begin();
  for (std::size_t at = 0; at < quarters; ++at) {
    const double end = start + length * static_cast<double>(at + 1);
    const auto last = at + 1 == quarters ? samples.end() : std::ranges::lower_bound(samples, end, {}, &sample::time);
    if (last - first < least_samples_in_a_quarter) return std::nullopt;
    parts[at] = {first, last};
    first = last;
  }
  return parts;
}

// The longest that reaches just past `seconds`, or is shorter, and has no quarter in which no agent ran.
std::optional<window> choose_window(std::span<const sample> samples, double seconds) {
  while (samples.size() > 1 && samples.back().time - samples[1].time >= seconds) samples = samples.subspan(1);
  for (; !samples.empty(); samples = samples.subspan(1)) {
    if (const std::optional<window> parts = quartered(samples)) return parts;
  }
  return std::nullopt;
}

struct reading {
  double value;
  double time;
};

// Bytes a second, or 0 if the value does not keep growing.
template <class ValueIn>
double steady_rate(const window& parts, ValueIn value_in) {
  std::array<reading, quarters> least{};
  std::array<double, quarters> most{};
  reading last{0, 0};
  bool never_fell = true;
  for (std::size_t at = 0; at < quarters; ++at) {
    for (const sample& each : parts[at]) {
      const reading now{static_cast<double>(value_in(each)), each.time};
      if (&each == &parts[at].front() || now.value < least[at].value) least[at] = now;
      most[at] = std::max(most[at], now.value);
      never_fell = never_fell && now.value >= last.value;
      last = now;
    }
  }
  const auto step = [&](std::size_t to) { return least[to].value - least[to - 1].value; };
  // The first step may be flat, since a leak can begin at any time.
  if (step(1) < 0 || step(2) <= 0 || step(3) <= 0 || most[3] <= most[2]) return 0;
  // Noise does that now and then by chance. But it seldom leaves its old range, or rises in even steps.
  const bool is_even = std::max({step(1), step(2), step(3)}) <= 2 * std::min({step(1), step(2), step(3)});
  if (least[3].value <= most[0] && !is_even) return 0;
  // Not from the first quarter, which may hold the program's start.
  const reading& end = never_fell ? last : least[3];
  return (end.value - least[1].value) / (end.time - least[1].time);
}

growing_locale growth_of(const window& parts, const process& one) {
  const auto rate_of = [&](std::uint64_t locale_point::* field) {
    return steady_rate(parts, [&](const sample& each) {
      const locale_point* const point = each.find_locale(one.locale);
      return point != nullptr ? point->*field : 0;
    });
  };
  growing_locale found{one.locale, rate_of(&locale_point::live), rate_of(&locale_point::resident), std::nullopt};
  if (found.bytes_per_second > 0 && one.memory.limit != 0 && is_alive(one.state)) {
    const std::uint64_t room = one.memory.limit - std::min(one.memory.live, one.memory.limit);
    found.seconds_left = static_cast<double>(room) / found.bytes_per_second;
  }
  return found;
}

// Where other sites' temporaries hide a locale's own trend, the site's share of the rate stands in for it.
std::optional<double> seconds_left_for(const rt::telemetry::leak& row, double rate, const job& whole,
                                       const std::map<int, double>& by_locale) {
  if (row.kind == "gpu") return std::nullopt;  // it does not fill the heap
  std::optional<double> known;
  std::optional<double> guessed;
  const auto lower = [](std::optional<double>& least, double value) { least = std::min(least.value_or(value), value); };
  for (const int locale : row.locales) {
    if (const auto found = by_locale.find(locale); found != by_locale.end()) lower(known, found->second);
    const auto one = std::ranges::lower_bound(whole.processes, locale, {}, &process::locale);
    if (one == whole.processes.end() || one->memory.limit == 0 || !is_alive(one->state)) continue;
    const std::uint64_t room = one->memory.limit - std::min(one->memory.live, one->memory.limit);
    lower(guessed, static_cast<double>(room) * static_cast<double>(row.locales.size()) / rate);
  }
  return known ? known : guessed;
}

}  // namespace

growth find_growth(const history& past, const job_report& seen, double seconds) {
  const std::optional<window> parts = choose_window(past.samples(), seconds);
  if (!parts) return {};
  growth found;
  found.seconds = parts->back().back().time - parts->front().front().time;
  std::map<int, double> seconds_left;
  for (const process& one : seen.about.processes) {
    const growing_locale each = growth_of(*parts, one);
    if (each.bytes_per_second > 0 || each.resident_bytes_per_second > 0) found.locales.push_back(each);
    if (each.seconds_left) seconds_left[one.locale] = *each.seconds_left;
  }
  for (const rt::telemetry::leak& row : std::span(seen.live).first(std::min(seen.live.size(), history::most_sites))) {
    const double rate = steady_rate(*parts, [key = site_key(row)](const sample& each) { return each.bytes_at(key); });
    if (rate <= 0) continue;
    found.sites.push_back(
        {row.file, row.line, row.name, row.bytes, rate, seconds_left_for(row, rate, seen.about, seconds_left)});
  }
  std::ranges::sort(found.sites, std::greater(), &growing_site::bytes_per_second);
  return found;
}

}  // namespace corbel::agent
