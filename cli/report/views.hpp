// Each way to show or export a profile. docs/profile-views.md describes them.
#pragma once

#include <cstddef>
#include <string>

#include "cli/report/analysis.hpp"

namespace corbel::cli::report {

// Fit for a terminal, whatever the names in it. Unless all rows are asked for, a table has its largest few.
std::string summary_text(const analysis& found, bool all_rows, bool colour);

std::string figures_json(const analysis& found);

// One file that needs no other.
std::string profile_page(const analysis& found);
std::string report_page(const rt::telemetry::report& saved);

std::string folded_stacks(const analysis& found);

// profile.proto, compressed with gzip.
std::string pprof_file(const analysis& found);

// In the Trace Event Format of Chrome.
std::string timeline_json(const profile& taken);

}  // namespace corbel::cli::report
