// What the files that make tables share.
#pragma once

#include <cstddef>
#include <string>

#include "agent/model.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/table.hpp"

namespace corbel::cli {

using rt::telemetry::first_of;
using rt::telemetry::table;
constexpr table::align left = table::align::left;
constexpr table::align right = table::align::right;

// A line, if `shown` is less than `all`.
inline std::string left_out_text(std::size_t all, std::size_t shown, const std::string& noun) {
  if (all <= shown) return "";
  return "  and " + rt::format_count(all - shown, "more " + noun) + "; --all shows every one\n";
}

// The job's id, size and command, how it ended, what is missing, and an empty line.
std::string job_heading(const agent::job_report& seen);

}  // namespace corbel::cli
