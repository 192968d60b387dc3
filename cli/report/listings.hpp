// The tables that the terminal and the page both show. Their words are not yet made printable.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/report/analysis.hpp"
#include "rt/telemetry/table.hpp"

namespace corbel::cli::report {

struct entry {
  std::string text;
  double share = -1;  // if the page may draw it as a bar
  place where = {};   // if the page may link it to its source
};

struct listing {
  std::string_view title;
  std::vector<rt::telemetry::table::column> columns;
  std::vector<std::vector<entry>> rows = {};
};

// "Job 3fa2c901 of 4 locales: ./heat", and what was sampled.
std::string job_heading(const profile& taken);
std::string sampling_heading(const analysis& found);

listing variable_listing(const analysis& found);
listing function_listing(const analysis& found);
listing line_listing(const analysis& found);
listing blocked_listing(const analysis& found);
listing traffic_listing(const std::vector<rt::telemetry::site_traffic>& by_site, const names& named);

// Loops and variables together, the most that even work would save first. Unless all are asked for, those with
// little work are left out: chance makes them look uneven.
struct named_spread {
  entry name;
  const spread* of;
};
std::vector<named_spread> ranked_spreads(const analysis& found, bool all_rows);

}  // namespace corbel::cli::report
