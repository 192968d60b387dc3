#include "rt/jit/cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <ctime>
#include <filesystem>
#include <tuple>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/base/thread.hpp"
#include "rt/jit/child.hpp"

namespace corbel::rt::jit {
namespace {

namespace fs = std::filesystem;

constexpr mode_t others_write = S_IWGRP | S_IWOTH;

// Batch systems, su and containers pass these variables on to where the directory is missing or someone else's.
std::string default_cache() {
  for (const auto& [variable, below] : {std::pair{"XDG_CACHE_HOME", ""}, {"HOME", "/.cache"}}) {
    const char* const value = std::getenv(variable);
    if (value == nullptr || value[0] != '/') continue;
    struct stat found{};
    const bool exists = ::stat(value, &found) == 0;
    const bool can_be_made = !exists && *below == '\0' && ::mkdir(value, 0700) == 0;
    if (can_be_made || (exists && found.st_uid == ::geteuid())) return fmt::format("{}{}/corbel/kernels", value, below);
  }
  return fmt::format("/tmp/corbel-kernels-{}", ::geteuid());
}

bool is_ours_or_roots(const struct stat& file) noexcept { return file.st_uid == ::geteuid() || file.st_uid == 0; }

// Whether no other user can rename a directory on the way to it.
bool has_private_way(fs::path path) {
  while (path.has_relative_path()) {
    path = path.parent_path();
    struct stat found{};
    if (::lstat(path.c_str(), &found) != 0 || !S_ISDIR(found.st_mode) || !is_ours_or_roots(found)) return false;
    if ((found.st_mode & others_write) != 0 && (found.st_mode & S_ISVTX) == 0) return false;
  }
  return true;
}

bool is_file_at(const std::string& path, int file) noexcept {
  struct stat named{};
  struct stat opened{};
  return ::lstat(path.c_str(), &named) == 0 && ::fstat(file, &opened) == 0 && named.st_dev == opened.st_dev &&
         named.st_ino == opened.st_ino;
}

// What follows the digest, and nothing for any other name: the directory may also hold the user's own files.
std::string_view ending_of(std::string_view name) noexcept {
  return name.find_first_not_of("0123456789abcdef") == 16 ? name.substr(16) : "";
}

}  // namespace

kernel_cache::kernel_cache(const jit_options& chosen)
    : name_(chosen.cache.empty() ? default_cache() : chosen.cache), most_bytes_(chosen.cache_size) {
  // With one of these at the end, lstat would follow a link.
  while (name_.size() > 1 && (name_.ends_with('/') || name_.ends_with("/."))) name_.pop_back();
  const auto refuse = [&](std::string_view why) {
    throw failure(CORBEL_SYSTEM_ERROR, fmt::format("cannot use {} as the cache: {}", printable(name_), why));
  };
  int cause = 0;
  fs::path way;
  for (const fs::path& step : fs::path(name_)) {
    if (::mkdir((way /= step).c_str(), 0700) != 0 && errno != EEXIST && cause == 0) cause = errno;
  }
  directory_.reset(::open(name_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  struct stat link{};
  struct stat opened{};
  if (!directory_ || ::lstat(name_.c_str(), &link) != 0 || ::fstat(directory_.get(), &opened) != 0) {
    refuse(std::generic_category().message(cause != 0 ? cause : errno));
  }
  if (opened.st_uid != ::geteuid() || !is_ours_or_roots(link)) refuse("another user owns it");
  if ((opened.st_mode & others_write) != 0) refuse("other users can write to it");
  // Root is not stopped by the mode, but has set it for a reason.
  is_read_only_ = (opened.st_mode & S_IWUSR) == 0;

  // The real path is the better one, since a debugger or a report can still open a kernel by it after the job.
  path_ = fs::canonical(name_).string();
  if (!has_private_way(path_) || !is_file_at(path_, directory_.get())) {
    path_ = fmt::format("/proc/{}/fd/{}", fs::read_symlink("/proc/self").string(), directory_.get());
  }
}

std::string kernel_cache::path_of(std::string_view file) const { return fmt::format("{}/{}", path_, file); }

std::optional<std::string> kernel_cache::read(std::string_view file) const {
  const unique_fd opened(::open(path_of(file).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat found{};
  if (!opened || ::fstat(opened.get(), &found) != 0 || !S_ISREG(found.st_mode) || found.st_uid != ::geteuid() ||
      (found.st_mode & others_write) != 0 || found.st_size > off_t{1} << 30U) {
    return std::nullopt;
  }
  std::string contents(static_cast<std::size_t>(found.st_size), '\0');
  if (!read_exactly(opened.get(), contents.data(), contents.size())) return std::nullopt;
  ::futimens(opened.get(), nullptr);
  return contents;
}

void kernel_cache::trim() const {
  const std::time_t abandoned_before = std::time(nullptr) - 3 * compile_limit.count();
  std::vector<std::tuple<std::time_t, long, std::uint64_t, fs::path>> files;
  std::error_code ignored;
  for (fs::directory_iterator each(path_, ignored), end; each != end; each.increment(ignored)) {
    const std::string name = each->path().filename().string();
    const std::string_view ending = ending_of(name);
    struct stat found{};
    if (ending.empty() || ::lstat(each->path().c_str(), &found) != 0) continue;
    if (ending == ".so" || ending == ".failed") {
      files.emplace_back(found.st_mtim.tv_sec, found.st_mtim.tv_nsec, found.st_size, each->path());
    } else if ((ending == ".lock" || ending.starts_with(".work-")) && found.st_mtime < abandoned_before) {
      fs::remove_all(each->path(), ignored);
    }
  }
  std::ranges::sort(files, std::greater{});
  std::uint64_t total = 0;
  for (const auto& [seconds, nanoseconds, bytes, path] : files) {
    total += bytes;
    if (total > most_bytes_) ::unlink(path.c_str());
  }
}

void kernel_cache::refuse_write() const {
  const int cause = is_read_only_ ? EROFS : errno;
  throw failure(CORBEL_SYSTEM_ERROR,
                fmt::format("cannot write to the cache {}: {}", printable(name_),
                            cause == EROFS ? "it is read-only" : std::generic_category().message(cause)));
}

compile_lock::compile_lock(const kernel_cache& cache, const std::string& digest, int stop)
    : path_(cache.path_of(digest + ".lock")) {
  if (cache.is_read_only()) cache.refuse_write();
  for (const auto deadline = clock::now() + compile_limit; clock::now() < deadline;) {
    unique_fd file(::open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600));
    if (!file) cache.refuse_write();
    while (::flock(file.get(), LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK || clock::now() >= deadline) return;
      has_waited_ = true;
      if (pollfd watched{stop, POLLIN, 0}; ::poll(&watched, 1, 10) > 0) throw job_ended();
    }
    // The last holder removed the file before it let go. Those that waited on that one start again with a new one.
    if (is_file_at(path_, file.get())) {
      held_ = std::move(file);
      return;
    }
  }
}

compile_lock::~compile_lock() {
  if (!held_) return;
  ::unlink(path_.c_str());
  // Closing is not enough, if the program has forked meanwhile.
  ::flock(held_.get(), LOCK_UN);
}

work_directory::work_directory(const kernel_cache& cache, const std::string& digest)
    : cache_(cache), path_(cache.path_of(digest + ".work-XXXXXX")) {
  if (::mkdtemp(path_.data()) == nullptr) cache.refuse_write();
}

work_directory::~work_directory() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string work_directory::write(std::string_view file, std::string_view contents) const {
  std::string path = fmt::format("{}/{}", path_, file);
  unique_fd made(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!made || !write_all(made.get(), contents) || ::close(made.release()) != 0) cache_.refuse_write();
  return path;
}

void work_directory::publish(std::string_view file, std::string_view contents) const {
  if (::rename(write(file, contents).c_str(), cache_.path_of(file).c_str()) != 0) cache_.refuse_write();
}

}  // namespace corbel::rt::jit
