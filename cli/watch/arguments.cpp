// Parsing and checking.
#include "cli/watch/arguments.hpp"

#include <fmt/core.h>

#include <charconv>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli {

double seconds_in(const std::string& typed, std::string_view option, double least, double most) {
  const std::string_view text = rt::trimmed(typed);
  double seconds = 0;
  const auto [end, problem] = std::from_chars(text.data(), text.data() + text.size(), seconds);
  const std::string_view unit(end, text.data() + text.size());
  if (unit == "m") seconds *= 60;
  if (unit == "h") seconds *= 3600;
  const bool has_unit = unit.empty() || unit == "s" || unit == "m" || unit == "h";
  if (problem == std::errc{} && has_unit && seconds >= least && seconds <= most) return seconds;
  throw rt::failure(CORBEL_BAD_ARGUMENT,
                    fmt::format("{} \"{}\": give seconds from {} to {}, or a time such as 90s or 5m", option,
                                rt::printable(typed), least, most));
}

std::uint64_t count_in(const std::string& typed, std::string_view option, std::uint64_t least, std::uint64_t most) {
  if (const std::optional<std::uint64_t> count = rt::parse_count(typed); count && *count >= least && *count <= most) {
    return *count;
  }
  throw rt::failure(CORBEL_BAD_ARGUMENT, fmt::format("{} \"{}\": give a whole number from {} to {}", option,
                                                     rt::printable(typed), least, most));
}

}  // namespace corbel::cli
