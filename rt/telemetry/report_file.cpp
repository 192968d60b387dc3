// Choosing a report's format, and reading one back.
#include "rt/telemetry/report_file.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"
#include "rt/base/text_file.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::rt::telemetry {
namespace {

constexpr std::size_t most_sites_in_text_file = 100;

std::string formatted_for(const std::string& path, const report& from) {
  const std::string name = lower_case(path);
  if (name.ends_with(".xml")) return to_junit(from);
  if (name.ends_with(".sarif") || name.ends_with(".sarif.json")) return to_sarif(from);
  if (name.ends_with(".txt") || name.ends_with(".log")) return whole_text(from, most_sites_in_text_file, false);
  return to_json(from);
}

}  // namespace

void save_report(const report& from, const std::string& path) { replace_file(path, formatted_for(path, from)); }

report load_report(const std::string& path) { return report_in(read_text_file(path), path); }

report report_in(std::string_view text, const std::string& path) {
  try {
    return from_json(text);
  } catch (const failure& problem) {
    const bool is_json_file = lower_case(path).ends_with(".json");
    throw failure(CORBEL_SYSTEM_ERROR,
                  fmt::format("cannot use {}: {}{}", printable(path), problem.what(),
                              is_json_file ? "" : "\n  Corbel reads only the JSON that --report FILE.json writes."));
  }
}

bool is_colour_terminal(int fd) noexcept {
  const auto variable = [](const char* name) {
    const char* const value = std::getenv(name);
    return std::string_view(value != nullptr ? value : "");
  };
  return ::isatty(fd) == 1 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

}  // namespace corbel::rt::telemetry
