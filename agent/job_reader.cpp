// From each page's counts to a process, and to rows of the job's tables.
#include "agent/job_reader.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "agent/ending.hpp"
#include "agent/merge.hpp"
#include "agent/site_tables.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/page_reader.hpp"

namespace corbel::agent {
namespace {

using rt::telemetry::page_counts;
using rt::telemetry::page_file;
using rt::telemetry::page_summary;
using rt::telemetry::format::page_state;

// A sparse file could otherwise make the agent ask for a gigabyte.
constexpr std::uint64_t most_page_bytes = std::uint64_t{256} << 20U;

// Sets `resident`, and sees whether the process is stopped.
void ask_kernel_about(process& one, pid_t owner) {
  // "PID (NAME) STATE ...". NAME may hold anything, and the resident pages are the 22nd field after it.
  const std::string line = rt::read_file(fmt::format("/proc/{}/stat", owner)).value_or("");
  std::string_view rest = std::string_view(line).substr(std::min(line.rfind(") "), line.size()));
  if (rest.starts_with(") T") || rest.starts_with(") t")) one.state = run_state::suspended;
  for (int field = 0; field < 22; ++field) rest.remove_prefix(std::min(rest.find(' '), rest.size() - 1) + 1);
  const std::uint64_t pages = rt::parse_count(rest.substr(0, rest.find(' '))).value_or(0);
  one.memory.resident = pages * static_cast<std::uint64_t>(::sysconf(_SC_PAGESIZE));
}

run_state state_of(const page_summary& summary, bool is_locked) {
  const bool has_failed = summary.exit_status.value_or(0) != 0;
  if (summary.signal != 0) return run_state::killed;
  switch (summary.state) {
    case page_state::running:
      return is_locked ? run_state::running : run_state::killed;
    case page_state::finalized:
      return has_failed ? run_state::failed : run_state::finished;
    case page_state::exited:  // nobody waits for a locale that is alone
      return has_failed || summary.locales > 1 ? run_state::failed : run_state::finished;
    default:
      return run_state::failed;
  }
}

process process_of(const page_file& page, const page_summary& summary, const page_counts& counts) {
  const auto now = std::chrono::steady_clock::now();
  process one{.locale = summary.locale,
              .pid = summary.pid,
              .state = state_of(summary, page.is_alive),
              .exit_status = summary.exit_status,
              .signal = summary.signal,
              .cause = summary.state == page_state::followed ? summary.cause : "",
              .finalized = summary.state == page_state::finalized,
              .memory = counts.memory,
              .workers = summary.workers};
  for (const rt::telemetry::format::worker_row& row : counts.workers) {
    if (static_cast<std::int64_t>(row.waiting) > 0) one.waiting_tasks += row.waiting;
    if (!is_alive(one.state)) continue;
    one.running_tasks += rt::telemetry::is_awake(row) ? 1U : 0U;
    one.busy_seconds += std::chrono::duration<double>(rt::telemetry::busy_time(row, now)).count();
  }
  for (const page_counts::peer_row& row : counts.peers) one.sent += {row.sent.count, row.sent.bytes};
  if (is_alive(one.state)) {
    ask_kernel_about(one, page.owner);
  } else {
    one.last_error = summary.last_error;
  }
  return one;
}

class job_builder {
 public:
  explicit job_builder(const job_pages& pages) {
    made_.about.id = pages.id;
    made_.about.started = pages.started;
  }

  void add_page(const std::string& path, const std::function<bool(int)>& wanted) {
    try {
      if (const std::optional<page_file> page = rt::telemetry::open_page_file(path)) return add(*page, wanted);
    } catch (const rt::failure& problem) {
      note_skipped_page(made_.notes.warnings, path, problem.what());
    }
    made_.incomplete = true;
  }

  job_report finish() && {
    std::move(tables_).move_into(made_);
    sort_rows(made_);
    if (made_.about.ended == 0) made_.about.ended = found_dead_;
    conclude(made_.about);
    if (verdict_) apply_verdict(made_.about, *verdict_->job_status, verdict_->cause);
    return std::move(made_);
  }

 private:
  void add(const page_file& page, const std::function<bool(int)>& wanted) {
    if (rt::telemetry::read_summary(page).used > most_page_bytes) {
      throw rt::failure(CORBEL_BAD_ARGUMENT,
                        "the page is too large: an agent reads at most " + rt::format_size(most_page_bytes));
    }
    const std::string_view bytes = rt::telemetry::read_bytes(page, space_);
    const page_summary summary = rt::telemetry::parse_summary(bytes);
    rt::telemetry::parse_counts(bytes, counts_);
    job& whole = made_.about;
    if (whole.processes.empty()) {
      whole.command = summary.command;
      whole.locales = summary.locales;
    } else if (summary.locale <= whole.processes.back().locale) {
      throw rt::failure(CORBEL_BAD_ARGUMENT, "the page has changed its locale");
    }
    whole.processes.emplace_back(process_of(page, summary, counts_)).host = host_;
    std::uint64_t& end = has_vanished(whole.processes.back()) ? found_dead_ : whole.ended;
    end = std::max(end, summary.ended);
    if (summary.job_status) verdict_ = summary;
    made_.incomplete = made_.incomplete || counts_.incomplete;
    if (wanted(summary.locale)) tables_.add(counts_);
  }

  job_report made_;
  site_tables tables_;
  std::optional<page_summary> verdict_;
  std::uint64_t found_dead_ = 0;
  std::string host_ = own_host_name();
  // Used again for each page.
  std::string space_;
  page_counts counts_;
};

}  // namespace

job_report read_job(const job_pages& pages, const std::function<bool(int locale)>& wanted) {
  job_builder builder(pages);
  for (const std::string& path : pages.paths) builder.add_page(path, wanted);
  return std::move(builder).finish();
}

process read_process(const page_file& page) { return process_of(page, rt::telemetry::read_summary(page), {}); }

std::string own_host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace corbel::agent
