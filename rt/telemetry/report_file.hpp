// Reports in files. docs/reports.md describes each format.
#pragma once

#include <string>

#include "rt/telemetry/report.hpp"

namespace corbel::rt::telemetry {

std::string to_junit(const report& from);
std::string to_sarif(const report& from);

// In the format that the extension names, whole or not at all. Throws a failure.
void save_report(const report& from, const std::string& path);

// From JSON. Throws a failure that names the file.
report load_report(const std::string& path);
report report_in(std::string_view text, const std::string& path);

// Whether text for this stream is coloured, unless the user has chosen.
bool is_colour_terminal(int fd) noexcept;

}  // namespace corbel::rt::telemetry
