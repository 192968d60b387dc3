// Choosing directories and jobs, and the patrol's pace.
#include "agent/observer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/merge.hpp"
#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/processor_time.hpp"
#include "rt/base/text.hpp"
#include "rt/base/thread.hpp"

namespace corbel::agent {
namespace {

// After each patrol the thread rests for this many times the processor time that it took.
constexpr double rest_factor = 200;
constexpr double least_rest_seconds = 1;
constexpr double most_rest_seconds = 300;

// A skipped page may well be the job that was asked for.
[[noreturn]] void fail_to_find(std::string message, const std::vector<std::string>& warnings) {
  if (!warnings.empty()) message += "\n  The agent " + warnings.front();
  throw rt::failure(CORBEL_OUT_OF_RANGE, message);
}

}  // namespace

observer::observer(directory_finder find)
    : find_(std::move(find)), patroller_(rt::start_thread("corbel-patrol", [this] { patrol(); })) {}

observer::~observer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  stop_.notify_one();
  patroller_.join();
}

void observer::store_histories() {
  for (const std::shared_ptr<directory_watch>& directory : directories()) {
    try {
      directory->store_histories();
    } catch (const std::exception&) {
      // Best effort: what was stored before stays.
    }
  }
}

std::vector<std::shared_ptr<directory_watch>> observer::directories() {
  const std::lock_guard lock(mutex_);
  decltype(directories_) present;
  for (const std::pair<std::string, uid_t>& name : find_()) {
    const auto known = directories_.find(name);
    present[name] = known != directories_.end()
                        ? known->second
                        : std::make_shared<directory_watch>(name.first, account_of(name.second));
  }
  directories_ = std::move(present);
  std::vector<std::shared_ptr<directory_watch>> all;
  all.reserve(directories_.size());
  for (const auto& [name, directory] : directories_) all.push_back(directory);
  return all;
}

void observer::patrol() {
  for (;;) {
    const std::chrono::nanoseconds before = rt::own_processor_time();
    for (const std::shared_ptr<directory_watch>& directory : directories()) {
      try {
        directory->patrol();
      } catch (const std::exception& problem) {
        rt::write_to_stderr(fmt::format("corbel: {}\n", problem.what()));
      }
    }
    const std::chrono::duration<double> spent = rt::own_processor_time() - before;
    const double rest = std::clamp(spent.count() * rest_factor, least_rest_seconds, most_rest_seconds);
    std::unique_lock lock(mutex_);
    if (stop_.wait_for(lock, std::chrono::duration<double>(rest), [&] { return stopping_; })) return;
  }
}

std::vector<observer::located_job> observer::all_jobs(uid_t caller, std::vector<std::string>& warnings) {
  std::vector<located_job> all;
  for (const std::shared_ptr<directory_watch>& directory : directories()) {
    if (caller != 0 && caller != directory->owner().uid) continue;
    for (job_pages& pages : directory->jobs(warnings)) all.push_back({directory, std::move(pages)});
  }
  std::ranges::sort(all, {}, [](const located_job& each) {
    return rank_of(each.pages.is_running, each.pages.started, each.pages.id);
  });
  return all;
}

observer::located_job observer::locate(uid_t caller, const std::string& wanted, std::vector<std::string>& warnings) {
  std::vector<located_job> found = all_jobs(caller, warnings);
  std::erase_if(found, [&](const located_job& each) { return !each.pages.id.starts_with(wanted); });
  const std::string shown = rt::printable(wanted.substr(0, 64));
  if (found.empty() && wanted.empty()) fail_to_find("no job is running, and none has ended lately", warnings);
  if (found.empty()) fail_to_find(fmt::format("no job has the id \"{}\"\n  `corbel ps` lists them.", shown), warnings);
  if (wanted.empty() || found.size() == 1) return std::move(found.front());
  for (located_job& each : found) {
    if (each.pages.id == wanted) return std::move(each);
  }
  throw rt::failure(CORBEL_BAD_ARGUMENT, fmt::format("the ids of {} jobs start with \"{}\"\n  `corbel ps` lists them.",
                                                     found.size(), shown));
}

job_list observer::list(uid_t caller, const std::string& wanted) {
  job_list made;
  std::vector<std::string>& warnings = made.notes.warnings;
  const std::vector<located_job> found =
      wanted.empty() ? all_jobs(caller, warnings) : std::vector{locate(caller, wanted, warnings)};
  for (const located_job& each : found) {
    job_report seen = each.directory->overview(each.pages);
    if (each.pages.is_running) warnings.insert(warnings.end(), seen.notes.warnings.begin(), seen.notes.warnings.end());
    if (!seen.about.processes.empty()) made.jobs.push_back(std::move(seen.about));
  }
  return made;
}

job_report observer::report(uid_t caller, const report_query& query) {
  std::vector<std::string> warnings;
  const located_job found = locate(caller, query.job, warnings);
  job_report seen = found.directory->report(found.pages, query);
  seen.notes.warnings.insert(seen.notes.warnings.end(), warnings.begin(), warnings.end());
  if (seen.about.processes.empty()) {
    fail_to_find(fmt::format("job {} cannot be read", rt::printable(found.pages.id)), seen.notes.warnings);
  }
  return seen;
}

}  // namespace corbel::agent
