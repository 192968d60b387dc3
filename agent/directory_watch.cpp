// Every full look at a running job, whoever asked for it, adds to its history.
#include "agent/directory_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "agent/growth.hpp"
#include "agent/job_reader.hpp"
#include "rt/base/error.hpp"
#include "rt/telemetry/ended_pages.hpp"
#include "rt/telemetry/run_dir.hpp"
#include "rt/telemetry/side_file.hpp"

namespace corbel::agent {
namespace {

// Rates over less time than this would be mostly noise.
constexpr double least_rate_seconds = 0.5;
constexpr double seconds_between_stores = 30;
constexpr double seconds_between_sweeps = 60;
constexpr off_t most_history_bytes = off_t{64} << 20U;

std::string history_path(const std::string& directory, const std::string& id) {
  return directory + "/" + id + std::string(rt::telemetry::history_suffix);
}

}  // namespace

std::vector<job_pages> directory_watch::jobs(std::vector<std::string>& warnings) const {
  const acting_as user(owner_);
  return find_jobs(path_, warnings);
}

job_report directory_watch::overview(const job_pages& pages) {
  const std::lock_guard lock(mutex_);
  const acting_as user(owner_);
  job_report seen = read_job(pages, [](int /*locale*/) { return false; });
  seen.about.user = owner_.name;
  set_rates(seen, monotonic_seconds(), true);
  return seen;
}

job_report directory_watch::report(const job_pages& pages, const report_query& query) {
  const std::lock_guard lock(mutex_);
  const acting_as user(owner_);
  return look(pages, query);
}

job_report directory_watch::look(const job_pages& pages, const report_query& query) {
  const double now = monotonic_seconds();
  job_report seen = read_job(pages, [&](int locale) { return locale == query.locale.value_or(locale); });
  if (seen.about.processes.empty()) return seen;
  seen.about.user = owner_.name;
  set_rates(seen, now, !query.locale);
  if (is_alive(seen.about.state) && !query.locale) {
    watched_job& job = watched(pages.id, now);
    job.past.add(seen, now);
    if (!job.newer || now - job.newer->time() >= least_rate_seconds) {
      job.older = std::exchange(job.newer, baseline(seen, now));
    }
  }
  if (query.trend_points == 0 && query.growth_seconds <= 0) return seen;

  const auto known = watched_.find(pages.id);
  const history stored = known == watched_.end() ? load(pages.id, now) : history();
  const history& past = known == watched_.end() ? stored : known->second.past;
  past.fill_trends(seen.about, query.trend_points, query.trend_step_seconds);
  if (query.growth_seconds > 0) seen.growing = find_growth(past, seen, query.growth_seconds);
  return seen;
}

directory_watch::watched_job& directory_watch::watched(const std::string& id, double now) {
  const auto [found, is_new] = watched_.try_emplace(id);
  if (is_new) found->second = {load(id, now), std::nullopt, std::nullopt, now};
  return found->second;
}

// A baseline has the sums of all locales, so it is of no use for one locale's rows.
void directory_watch::set_rates(job_report& seen, double now, bool has_all_rows) const {
  const job& whole = seen.about;
  if (const auto known = watched_.find(whole.id); known != watched_.end() && has_all_rows && is_alive(whole.state)) {
    for (const std::optional<baseline>* each : {&known->second.newer, &known->second.older}) {
      if (*each && now - (*each)->time() >= least_rate_seconds) return (*each)->set_rates(seen, now);
    }
  }
  const std::uint64_t end = whole.ended != 0 ? whole.ended : rt::telemetry::wall_time();
  baseline(now - static_cast<double>(end - std::min(end, whole.started)) / 1e9).set_rates(seen, now);
}

history directory_watch::load(const std::string& id, double now) const {
  const std::optional<rt::telemetry::page_file> stored = rt::telemetry::open_page_file(history_path(path_, id));
  struct stat found{};
  if (!stored || ::fstat(stored->file.get(), &found) != 0 || found.st_size > most_history_bytes) return {};
  std::string bytes(static_cast<std::size_t>(found.st_size), '\0');
  if (!rt::read_exactly(stored->file.get(), bytes.data(), bytes.size())) return {};
  try {
    return history::from_bytes(bytes, now);
  } catch (const rt::failure&) {
    return {};
  }
}

// Whole or not at all. If it fails, only the history from before a restart is lost.
void directory_watch::store(const std::string& id, watched_job& job, double now) const {
  job.stored_at = now;
  if (job.past.samples().size() < 2) return;
  rt::telemetry::store_side_file(history_path(path_, id), {job.past.to_bytes()});
}

void directory_watch::patrol() {
  std::vector<std::string> unheard;
  const std::vector<job_pages> found = jobs(unheard);
  const acting_as user(owner_);
  for (const job_pages& pages : found) {
    if (!pages.is_running) continue;
    const std::lock_guard lock(mutex_);
    const double now = monotonic_seconds();
    watched_job& job = watched(pages.id, now);
    if (!job.newer || now - job.newer->time() >= least_rate_seconds) look(pages, {});
    if (now - job.stored_at >= seconds_between_stores) store(pages.id, job, now);
  }

  const std::lock_guard lock(mutex_);
  const double now = monotonic_seconds();
  for (auto each = watched_.begin(); each != watched_.end();) {
    // `found` is by id.
    const auto pages = std::ranges::lower_bound(found, each->first, {}, &job_pages::id);
    const bool has_pages = pages != found.end() && pages->id == each->first;
    if (has_pages && !pages->is_running) store(each->first, each->second, now);
    each = has_pages && pages->is_running ? std::next(each) : watched_.erase(each);
  }
  if (swept_at_ && now - *swept_at_ < seconds_between_sweeps) return;
  swept_at_ = now;
  rt::telemetry::tidy_directory(path_);
}

void directory_watch::store_histories() {
  const std::lock_guard lock(mutex_);
  const acting_as user(owner_);
  for (auto& [id, job] : watched_) store(id, job, monotonic_seconds());
}

}  // namespace corbel::agent
