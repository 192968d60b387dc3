// The report, for a person. Every text is fit for a terminal, whatever the names in it.
#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <string>

#include "rt/telemetry/report.hpp"

namespace corbel::rt::telemetry {

// "0-3,7", from ascending numbers.
std::string locales_text(std::span<const int> locales);

// "3,000 bytes leaked in 3 blocks at 1 site", and a table. Rows past `most_rows` are summed.
std::string leaks_text(const report& from, std::size_t most_rows = std::numeric_limits<std::size_t>::max());

// The job's id, size and command, and a warning if the report is incomplete.
std::string heading_text(const report& from);

std::string memory_text(const report& from);
std::string traffic_text(const report& from);

}  // namespace corbel::rt::telemetry
