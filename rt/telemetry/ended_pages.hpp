// Pages outlive their locales, so that an ended job can still be looked at. This is who writes to them then, and
// when they go.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace corbel::rt::telemetry {

// Nanoseconds since 1970, as a page holds times. Safe in a signal handler.
std::uint64_t wall_time() noexcept;

// For `corbel run`, once a job's processes are gone: its exit status, and what the user is told. It also removes
// the files that they left half written.
void record_verdict(std::string_view job, int status, std::string_view message) noexcept;

// Gives a dead page that has no time of its end the present one.
void record_found_dead(const std::string& path) noexcept;

// Of ended jobs, with the agent's history of them.
struct retention {
  std::size_t jobs = 128;
  std::uint64_t bytes = std::uint64_t{64} << 20U;
  std::chrono::seconds age = std::chrono::days(7);
};

// Removes what is beyond the limits, by whole jobs: those that succeeded first, and of those the oldest. The job that
// ended last goes only for its age. While all is within the limits this costs one `stat` for each file.
void tidy_directory(const std::string& directory, const retention& limits = {}) noexcept;

// The same for the run directory. It neither makes that, nor touches one that would be refused.
void tidy_run_directory() noexcept;

}  // namespace corbel::rt::telemetry
