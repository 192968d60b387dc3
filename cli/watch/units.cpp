// Rounding for people.
#include "cli/watch/units.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/ending.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/ended_pages.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::cli {
namespace {

std::string scaled(double amount, double base, std::string_view prefixes) {
  std::size_t power = 0;
  for (; amount >= 999.5 && power < prefixes.size(); ++power) amount /= base;
  const bool has_tenths = amount < 99.95 && (power > 0 || (amount > 0 && amount < 0.95));
  return fmt::format("{:.{}f}{}", amount, has_tenths ? 1 : 0, power == 0 ? "" : prefixes.substr(power - 1, 1));
}

std::uint64_t rounded(double amount) { return static_cast<std::uint64_t>(std::min(amount + 0.5, 0x1p63)); }

}  // namespace

std::string short_size(double bytes) { return scaled(bytes, 1024, "KMGTPE"); }
std::string short_count(double count) { return scaled(count, 1000, "kMGTPE"); }

std::string byte_rate_text(double bytes_per_second) {
  if (bytes_per_second > 0 && bytes_per_second < 1) return fmt::format("{:.2g} B/s", bytes_per_second);
  return rt::format_size(rounded(bytes_per_second)) + "/s";
}

std::string count_rate_text(double per_second) {
  if (per_second > 0 && per_second < 99.95) return fmt::format("{:.1f}/s", per_second);
  return rt::format_count(rounded(per_second)) + "/s";
}

std::string span_text(double seconds) {
  constexpr double minute = 60;
  constexpr double hour = 60 * minute;
  constexpr double day = 24 * hour;
  if (seconds < 2 * minute) return fmt::format("{:.{}f} s", seconds, seconds < 9.95 ? 1 : 0);
  if (seconds < 2 * hour) return fmt::format("{:.0f} min", seconds / minute);
  if (seconds < 2 * day) return fmt::format("{:.1f} h", seconds / hour);
  return seconds < 1000 * day ? fmt::format("{:.0f} days", seconds / day) : "years";
}

double running_seconds(const agent::job& whole) {
  const std::uint64_t end = whole.ended != 0 ? whole.ended : rt::telemetry::wall_time();
  return static_cast<double>(end - std::min(end, whole.started)) / 1e9;
}

std::string running_time_text(const agent::job& whole) {
  const bool is_bound = !is_alive(whole.state) && !is_end_recorded(whole);
  const auto seconds = static_cast<std::uint64_t>(running_seconds(whole)) + (is_bound ? 1 : 0);
  return fmt::format("{}{}:{:02}:{:02}", is_bound ? "<" : "", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

std::string site_text(const std::string& file, std::uint32_t line, const std::string& name) {
  const std::string place = rt::telemetry::place_text(file, line);
  return name.empty() || name == file ? place : fmt::format("{} \"{}\"", place, name);
}

std::string site_text(const rt::telemetry::leak& row) {
  return site_text(row.file, row.line, row.name) + (row.kind == "gpu" ? " (GPU memory)" : "");
}

}  // namespace corbel::cli
