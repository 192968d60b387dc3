// Last words in dead pages, and the sweep. Any number of processes may sweep at once.
#include "rt/telemetry/ended_pages.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "rt/base/bytes.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/inquiry.hpp"
#include "rt/telemetry/page_reader.hpp"
#include "rt/telemetry/run_dir.hpp"

namespace corbel::rt::telemetry {
namespace {

constexpr std::uint64_t nanoseconds_in_a_second = 1'000'000'000;

// A draft is unlocked for a moment after it is made, so only an old one can be called dead.
constexpr std::uint64_t draft_age = 60 * nanoseconds_in_a_second;

bool patch(const page_file& page, std::size_t offset, std::string_view bytes) noexcept {
  // Under `ulimit -f` the write would raise SIGXFSZ.
  return offset + bytes.size() <= file_size_limit() &&
         ::pwrite(page.file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)) == std::ssize(bytes);
}

// Calls `write` with the page and its header, unless it is no page of this version.
template <class Write>
void amend(const std::string& path, Write write) noexcept {
  try {
    if (const std::optional<page_file> page = open_page_file(path, true)) write(*page, read_summary(*page));
  } catch (const std::exception&) {
    // Best effort: readers say what is wrong with it.
  }
}

struct stored_job {
  std::vector<std::string> paths;
  std::uint64_t bytes = 0;
  std::uint64_t changed = 0;  // the newest file's time. Writes through a mapping need not move it
  std::uint64_t ended = 0;
  bool has_pages = false;
  bool is_alive = false;
  bool failed = false;
};

// The job that a file of Corbel's belongs to.
std::optional<std::string_view> job_of_file(std::string_view name) {
  for (const std::string_view suffix : answer_suffixes) {
    if (!name.ends_with(suffix)) continue;
    name.remove_suffix(suffix.size());
    // An answer may be for one asker, whose number follows the page's name.
    const std::size_t dot = name.rfind('.');
    return job_of_page(parse_count(name.substr(dot + 1)) ? name.substr(0, dot) : name);
  }
  if (!name.ends_with(history_suffix)) return job_of_page(name);
  name.remove_suffix(history_suffix.size());
  return name;
}

// A locale that is killed while it writes its page or an answer leaves a draft. The history's is the agent's.
void remove_drafts_of(std::string_view job) {
  const std::optional<std::string> directory = existing_run_directory();
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(directory ? ::opendir(directory->c_str()) : nullptr, ::closedir);
  const int folder = listing ? ::dirfd(listing.get()) : -1;
  if (folder < 0) return;
  while (const dirent* const entry = ::readdir(listing.get())) {
    std::string_view name = entry->d_name;
    if (!name.ends_with(draft_suffix)) continue;
    name.remove_suffix(draft_suffix.size());
    if (!name.ends_with(history_suffix) && job_of_file(name) == job) ::unlinkat(folder, entry->d_name, 0);
  }
}

// Removes old drafts on the way. A history without pages is left out: it may be a file of the user's.
std::vector<stored_job> list_stored_jobs(const std::string& directory, std::uint64_t now) {
  std::map<std::string, stored_job, std::less<>> by_id;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(::opendir(directory.c_str()), ::closedir);
  const int folder = listing ? ::dirfd(listing.get()) : -1;
  if (folder < 0) return {};
  while (const dirent* const entry = ::readdir(listing.get())) {
    std::string_view name = entry->d_name;
    const bool is_draft = name.ends_with(draft_suffix);
    if (is_draft) name.remove_suffix(draft_suffix.size());
    const std::optional<std::string_view> id = job_of_file(name);
    struct stat found{};
    if (!id || ::fstatat(folder, entry->d_name, &found, AT_SYMLINK_NOFOLLOW) != 0) continue;
    const std::uint64_t changed = static_cast<std::uint64_t>(found.st_mtim.tv_sec) * nanoseconds_in_a_second +
                                  static_cast<std::uint64_t>(found.st_mtim.tv_nsec);
    if (is_draft && job_of_page(name)) {
      if (changed + draft_age < now) ::unlinkat(folder, entry->d_name, 0);
      continue;
    }
    stored_job& job = by_id[std::string(*id)];
    job.paths.push_back(directory + "/" + entry->d_name);
    job.bytes += static_cast<std::uint64_t>(found.st_size);
    job.changed = std::max(job.changed, changed);
    job.has_pages = job.has_pages || job_of_page(name);
  }
  std::vector<stored_job> jobs;
  for (auto& [id, job] : by_id) {
    if (job.has_pages) jobs.push_back(std::move(job));
  }
  return jobs;
}

void find_out_end(stored_job& job, std::uint64_t now) {
  for (const std::string& path : job.paths) {
    const std::optional<page_file> page = job_of_page(path) ? open_page_file(path) : std::nullopt;
    if (!page) continue;
    job.is_alive = page->is_alive;
    if (job.is_alive) return;
    try {
      const page_summary summary = read_summary(*page);
      if (summary.ended == 0) record_found_dead(path);
      job.ended = std::max(job.ended, summary.ended == 0 ? now : std::min(summary.ended, now));
      job.failed = job.failed || summary.job_status.value_or(summary.exit_status.value_or(1)) != 0;
    } catch (const failure&) {
      // Nothing to learn from it, so the time of its file will do.
    }
  }
  if (job.ended == 0) job.ended = job.changed;
}

std::uint64_t bytes_of_all(const std::vector<stored_job>& jobs) {
  std::uint64_t bytes = 0;
  for (const stored_job& job : jobs) bytes += job.bytes;
  return bytes;
}

void sweep(const std::string& directory, const retention& limits) {
  const std::uint64_t now = wall_time();
  const std::uint64_t oldest = now - static_cast<std::uint64_t>(std::chrono::nanoseconds(limits.age).count());
  std::vector<stored_job> jobs = list_stored_jobs(directory, now);
  const auto is_too_much = [&] { return jobs.size() > limits.jobs || bytes_of_all(jobs) > limits.bytes; };
  if (!is_too_much() && std::ranges::none_of(jobs, [&](const stored_job& job) { return job.changed < oldest; })) return;

  for (stored_job& job : jobs) find_out_end(job, now);
  std::erase_if(jobs, [](const stored_job& job) { return job.is_alive; });
  if (jobs.empty()) return;
  const std::uint64_t last_end = std::ranges::max(jobs, {}, &stored_job::ended).ended;
  std::ranges::sort(jobs, std::greater(),
                    [&](const stored_job& job) { return std::tuple(job.ended == last_end, job.failed, job.ended); });

  // Well below the limits, or every later job would come this far.
  const std::size_t quarters = is_too_much() ? 3 : 4;
  std::size_t kept = 0;
  std::uint64_t kept_bytes = 0;
  for (const stored_job& job : jobs) {
    const bool fits = kept < limits.jobs * quarters / 4 && kept_bytes + job.bytes <= limits.bytes / 4 * quarters;
    if (job.ended >= oldest && (fits || kept == 0)) {
      ++kept;
      kept_bytes += job.bytes;
    } else {
      for (const std::string& path : job.paths) ::unlink(path.c_str());
    }
  }
}

}  // namespace

std::uint64_t wall_time() noexcept {
  const std::chrono::nanoseconds since_1970 = std::chrono::system_clock::now().time_since_epoch();
  return static_cast<std::uint64_t>(since_1970.count());
}

void record_verdict(std::string_view job, int status, std::string_view message) noexcept {
  decltype(format::header::cause) cause{};
  message.substr(0, message.find('\n')).copy(cause.data(), cause.size());
  try {
    remove_drafts_of(job);
    for (const std::string& path : pages_of(job)) {
      amend(path, [&](const page_file& page, const page_summary& summary) {
        if (summary.ended == 0) patch(page, offsetof(format::header, ended), bytes_of(wall_time()));
        patch(page, offsetof(format::header, cause), bytes_of(cause));
        patch(page, offsetof(format::header, job_status), bytes_of(format::status_word(status)));
      });
    }
  } catch (const std::bad_alloc&) {
    // Best effort: the pages still say what the locales knew.
  }
}

void record_found_dead(const std::string& path) noexcept {
  amend(path, [](const page_file& page, const page_summary& summary) {
    if (!page.is_alive && summary.ended == 0) patch(page, offsetof(format::header, ended), bytes_of(wall_time()));
  });
}

void tidy_directory(const std::string& directory, const retention& limits) noexcept {
  try {
    sweep(directory, limits);
  } catch (const std::bad_alloc&) {
    // Best effort: the next job tries again.
  }
}

void tidy_run_directory() noexcept {
  if (const std::optional<std::string> directory = existing_run_directory()) tidy_directory(*directory);
}

}  // namespace corbel::rt::telemetry
