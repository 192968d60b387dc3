// Finding and checking the run directory, and telling live pages from dead ones.
#include "rt/telemetry/run_dir.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/page.hpp"

namespace corbel::rt::telemetry {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view page_suffix = ".page";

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

struct flock whole_file(short type) noexcept {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  return range;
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

std::string advice_on_run_directory() {
  constexpr std::uint64_t least_room = std::uint64_t{64} << 10U;
  const std::string path = chosen_path();
  struct statvfs found{};
  if (::statvfs(path.c_str(), &found) != 0) return "";
  // A file system that has no limit of a kind gives a total of 0.
  const bool is_full = (found.f_blocks != 0 && found.f_bavail * found.f_frsize < least_room) ||
                       (found.f_files != 0 && found.f_favail == 0);
  const bool is_read_only = (found.f_flag & ST_RDONLY) != 0;
  if (!is_full && !is_read_only) return "";
  return fmt::format("\n  The run directory {} is {}. Set CORBEL_RUN_DIR to another.", printable(path),
                     is_read_only ? "read-only" : "full");
}

std::optional<std::string> existing_run_directory() noexcept {
  try {
    std::string directory = chosen_path();
    check(directory);
    return directory;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

std::optional<std::string_view> job_of_page(std::string_view path) {
  std::string_view name = path.substr(path.rfind('/') + 1);
  if (!name.ends_with(page_suffix)) return std::nullopt;
  name.remove_suffix(page_suffix.size());
  for (int numbers = 0; numbers < 2; ++numbers) {
    const std::size_t dot = name.rfind('.');
    if (dot == std::string_view::npos || !parse_count(name.substr(dot + 1))) return std::nullopt;
    name = name.substr(0, dot);
  }
  return name.empty() ? std::nullopt : std::optional(name);
}

std::string own_page_path(const std::string& directory, std::string_view job, int locale) {
  return fmt::format("{}/{}.{}.{}{}", directory, job, locale, ::getpid(), page_suffix);
}

std::vector<std::string> list_pages(const std::string& directory) {
  // Not by its process id alone: a process with no page may have that of a dead locale.
  const bool has_page = !page_path().empty();
  const std::string own = has_page ? page_path().substr(page_path().rfind('/')) : "";
  std::vector<std::string> paths;
  std::error_code failed;
  for (fs::directory_iterator entry(directory, failed); !failed && entry != fs::directory_iterator();
       entry.increment(failed)) {
    const std::string& path = entry->path().native();
    if (job_of_page(path) && !(has_page && path.ends_with(own))) paths.push_back(path);
  }
  return paths;
}

std::vector<std::string> pages_of(std::string_view job) {
  const std::optional<std::string> directory = existing_run_directory();
  if (!directory) return {};
  std::vector<std::string> paths = list_pages(*directory);
  std::erase_if(paths, [&](const std::string& path) { return job_of_page(path) != job; });
  return paths;
}

bool mark_alive(int page) noexcept {
  struct flock lock = whole_file(F_WRLCK);
  return ::fcntl(page, F_SETLK, &lock) == 0;
}

std::optional<page_file> open_page_file(const std::string& path, bool to_write) noexcept {
  unique_fd file(::open(path.c_str(), (to_write ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
  struct stat found{};
  struct flock holder = whole_file(F_RDLCK);
  if (!file || ::fstat(file.get(), &found) != 0 || !S_ISREG(found.st_mode) ||
      ::fcntl(file.get(), F_GETLK, &holder) != 0) {
    return std::nullopt;
  }
  const bool is_alive = holder.l_type != F_UNLCK;
  return page_file{std::move(file), is_alive, is_alive ? holder.l_pid : 0};
}

}  // namespace corbel::rt::telemetry
