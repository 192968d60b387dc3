// The jobs that run on this host, as their telemetry pages show them. Nothing is kept between two looks.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rt/telemetry/page_parser.hpp"
#include "rt/telemetry/report.hpp"

namespace corbel::agent {

struct process {
  std::string page;  // its path
  rt::telemetry::page_summary summary;
};

struct job {
  std::string id;
  std::uint64_t started = 0;
  std::vector<process> processes;  // by locale; never empty
};

// One look at the run directory. A page that cannot be read is skipped, with a warning.
class job_list {
 public:
  explicit job_list(const std::string& run_directory);

  // Newest first.
  [[nodiscard]] const std::vector<job>& jobs() const noexcept { return jobs_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const noexcept { return warnings_; }

  // The job whose id is or starts with `wanted`; the newest if that is empty. Throws a failure: CORBEL_OUT_OF_RANGE if
  // there is none, CORBEL_BAD_ARGUMENT if there are several.
  [[nodiscard]] const job& choose(std::string_view wanted) const;

  // Nothing if the process has ended since.
  std::optional<rt::telemetry::report> read(const process& one);

  // Throws as `choose` does if none of its pages can be read any more.
  rt::telemetry::report read(const job& whole);

 private:
  void skip(const std::string& page, std::string_view why);
  [[noreturn]] void fail_to_find(std::string message) const;

  std::vector<job> jobs_;
  std::vector<std::string> warnings_;
};

}  // namespace corbel::agent
