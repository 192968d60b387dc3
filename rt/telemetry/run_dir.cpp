// Finding and checking the run directory, and telling live pages from dead ones.
#include "rt/telemetry/run_dir.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <system_error>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::telemetry {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view page_suffix = ".page";

// A draft is unlocked for a moment after it is made, so only an old one can be called dead.
constexpr std::time_t draft_seconds = 60;

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string chosen_path() {
  if (const std::string given = variable("CORBEL_RUN_DIR"); !given.empty()) {
    std::error_code failed;
    std::string path = fs::absolute(given, failed).string();
    // With one of these at the end, lstat would follow a link.
    while (path.size() > 1 && (path.ends_with('/') || path.ends_with("/."))) path.pop_back();
    return failed ? given : path;
  }
  // Batch systems and su pass this variable on to where the directory is missing or someone else's.
  const std::string runtime = variable("XDG_RUNTIME_DIR");
  struct stat found{};
  if (runtime.starts_with('/') && ::stat(runtime.c_str(), &found) == 0 && found.st_uid == ::geteuid()) {
    return runtime + "/corbel";
  }
  return fmt::format("/tmp/corbel-{}", ::geteuid());
}

[[noreturn]] void refuse(const std::string& path, std::string_view why) {
  throw failure(CORBEL_SYSTEM_ERROR, fmt::format("cannot use {} as the run directory: {}\n"
                                                 "  Set CORBEL_RUN_DIR to a directory that only you can write to.",
                                                 printable(path), why));
}

void check(const std::string& path) {
  struct stat name{};
  struct stat target{};
  if (::lstat(path.c_str(), &name) != 0 || ::stat(path.c_str(), &target) != 0) {
    refuse(path, std::generic_category().message(errno));
  }
  if (!S_ISDIR(target.st_mode)) refuse(path, "it is not a directory");
  // The owner of a link can point it elsewhere after this check.
  if (target.st_uid != ::geteuid() || (name.st_uid != ::geteuid() && name.st_uid != 0)) {
    refuse(path, "another user owns it");
  }
  if ((target.st_mode & (S_IWGRP | S_IWOTH)) != 0) refuse(path, "other users can write to it");
}

// Whether `name` is "JOB.LOCALE.PID.page". The directory may be one that also holds the user's own files.
bool is_page_name(std::string_view name) {
  if (!name.ends_with(page_suffix)) return false;
  name.remove_suffix(page_suffix.size());
  for (int numbers = 0; numbers < 2; ++numbers) {
    const std::size_t dot = name.rfind('.');
    if (dot == std::string_view::npos || !parse_count(name.substr(dot + 1))) return false;
    name = name.substr(0, dot);
  }
  return true;
}

bool is_draft_name(std::string_view name) {
  return name.ends_with(draft_suffix) && is_page_name(name.substr(0, name.size() - draft_suffix.size()));
}

std::string own_ending() { return fmt::format(".{}{}", ::getpid(), page_suffix); }

template <class Wanted>
std::vector<std::string> paths_in(const std::string& directory, Wanted wanted) {
  std::vector<std::string> paths;
  std::error_code failed;
  for (fs::directory_iterator entry(directory, failed); !failed && entry != fs::directory_iterator();
       entry.increment(failed)) {
    if (wanted(entry->path().filename().string())) paths.push_back(entry->path().string());
  }
  return paths;
}

struct flock whole_file(short type) noexcept {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  return range;
}

struct probed_page {
  enum class state : std::uint8_t { alive, dead, unknown };
  state found = state::unknown;
  live_page page{};
};

probed_page probe(const std::string& path) noexcept {
  unique_fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
  struct stat found{};
  struct flock holder = whole_file(F_RDLCK);
  if (!file || ::fstat(file.get(), &found) != 0 || !S_ISREG(found.st_mode) ||
      ::fcntl(file.get(), F_GETLK, &holder) != 0) {
    return {};
  }
  if (holder.l_type == F_UNLCK) return {probed_page::state::dead};
  return {probed_page::state::alive, {std::move(file), holder.l_pid}};
}

bool is_old(const std::string& path) noexcept {
  struct stat found{};
  return ::lstat(path.c_str(), &found) == 0 && found.st_mtime < std::time(nullptr) - draft_seconds;
}

template <class Action>
void tidy(Action action) noexcept {
  try {
    const std::string directory = chosen_path();
    check(directory);
    action(directory);
  } catch (const std::exception&) {
    // Best effort: a directory that cannot be used holds nothing of ours.
  }
}

}  // namespace

std::string run_directory() {
  std::string path = chosen_path();
  std::error_code ignored;
  fs::create_directories(fs::path(path).parent_path(), ignored);
  if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) refuse(path, std::generic_category().message(errno));
  check(path);
  return path;
}

void remove_pages_of(std::string_view job) noexcept {
  tidy([&](const std::string& directory) {
    const std::string prefix = fmt::format("{}.", job);
    const auto is_of_job = [&](std::string_view name) {
      return name.starts_with(prefix) && (is_page_name(name) || is_draft_name(name));
    };
    for (const std::string& path : paths_in(directory, is_of_job)) ::unlink(path.c_str());
  });
}

void remove_dead_pages() noexcept {
  tidy([](const std::string& directory) {
    for (const std::string& path : list_pages(directory)) {
      if (probe(path).found == probed_page::state::dead) ::unlink(path.c_str());
    }
    for (const std::string& path : paths_in(directory, is_draft_name)) {
      if (is_old(path)) ::unlink(path.c_str());
    }
  });
}

std::string own_page_path(const std::string& directory, std::string_view job, int locale) {
  return fmt::format("{}/{}.{}{}", directory, job, locale, own_ending());
}

std::vector<std::string> list_pages(const std::string& directory) {
  const std::string own = own_ending();
  return paths_in(directory, [&](std::string_view name) { return is_page_name(name) && !name.ends_with(own); });
}

bool mark_alive(int page) noexcept {
  struct flock lock = whole_file(F_WRLCK);
  return ::fcntl(page, F_SETLK, &lock) == 0;
}

std::optional<live_page> open_live_page(const std::string& path) noexcept {
  probed_page probed = probe(path);
  if (probed.found != probed_page::state::alive) return std::nullopt;
  return std::move(probed.page);
}

}  // namespace corbel::rt::telemetry
