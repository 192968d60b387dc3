// A list of jobs as a table, and as JSON.
#include "cli/watch/job_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "rt/base/text.hpp"
#include "rt/telemetry/report.hpp"
#include "rt/telemetry/table.hpp"

namespace corbel::cli {
namespace {

using agent::v1::Job;
using agent::v1::Process;
using rt::telemetry::json_string;
using rt::telemetry::table;

struct memory_totals {
  std::uint64_t live = 0;
  std::uint64_t resident = 0;
};

memory_totals memory_of(const Job& job) {
  memory_totals total;
  for (const Process& one : job.processes()) {
    total.live += one.memory().live();
    total.resident += one.memory().resident();
  }
  return total;
}

const char* state_of(const Job& job) { return job.state() == Job::STATE_RUNNING ? "running" : "unknown"; }

std::time_t start_of(const Job& job) { return static_cast<std::time_t>(job.started() / 1'000'000'000); }

std::string age_of(const Job& job) {
  const std::time_t seconds = std::max<std::time_t>(std::time(nullptr) - start_of(job), 0);
  return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

// "4", or "3/4" if only three are to be seen on this host.
std::string locales_of(const Job& job) {
  const auto seen = static_cast<std::uint32_t>(job.processes_size());
  return seen == job.locales() ? std::to_string(seen) : fmt::format("{}/{}", seen, job.locales());
}

std::string job_json(const Job& job) {
  std::string processes;
  for (const Process& one : job.processes()) {
    processes += fmt::format(R"({}{{"locale": {}, "pid": {}, "workers": {}, "live": {}, "resident": {}}})",
                             processes.empty() ? "\n    " : ",\n    ", one.locale(), one.pid(), one.workers(),
                             one.memory().live(), one.memory().resident());
  }
  const memory_totals memory = memory_of(job);
  return fmt::format(R"({{"id": {}, "command": {}, "state": "{}", "locales": {}, "started": {}, )"
                     R"("live": {}, "resident": {}, "processes": [{}]}})",
                     json_string(job.id()), json_string(job.command()), state_of(job), job.locales(), start_of(job),
                     memory.live, memory.resident, processes);
}

}  // namespace

std::string jobs_text(const agent::v1::ListJobsResponse& list) {
  if (list.jobs().empty()) return "No job is running.\n";
  constexpr table::align left = table::align::left;
  constexpr table::align right = table::align::right;
  table rows({{"job", left},
              {"state", left},
              {"locales", right},
              {"time", right},
              {"live", right},
              {"resident", right},
              {"command", left}});
  for (const Job& job : list.jobs()) {
    const memory_totals memory = memory_of(job);
    rows.add({job.id(), state_of(job), locales_of(job), age_of(job), rt::format_size(memory.live),
              rt::format_size(memory.resident), job.command()});
  }
  return rows.text("");
}

std::string jobs_json(const agent::v1::ListJobsResponse& list) {
  std::string jobs;
  for (const Job& job : list.jobs()) jobs += (jobs.empty() ? "\n  " : ",\n  ") + job_json(job);
  return R"({"format": "corbel-jobs", "version": 1, "jobs": [)" + jobs + "]}\n";
}

}  // namespace corbel::cli
