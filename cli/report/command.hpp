// `corbel report`: a saved profile or report, shown or exported.
#pragma once

#include <string>

namespace corbel::cli::report {

struct request {
  std::string file;
  bool all_rows = false;
  bool with_runtime = false;
  bool as_json = false;
  // Where to write each. Empty if it is not wanted.
  std::string html;
  std::string pprof;
  std::string folded;
  std::string timeline;
};

// Writes the files, and returns the text for standard output. Throws, before it writes any, if one cannot be made.
std::string carry_out(const request& asked);

}  // namespace corbel::cli::report
