// Whole reads and writes.
#include "rt/base/file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <climits>
#include <filesystem>

#include "rt/base/error.hpp"

namespace corbel::rt {
namespace {

template <class Step>
bool transfer_all(std::size_t bytes, Step step) noexcept {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t moved = step(done);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    done += static_cast<std::size_t>(moved);
  }
  return true;
}

// A name under /dev or /proc, such as /dev/stdout, may lead to a regular file that is open and must not be replaced.
bool is_stream(const std::string& path) {
  struct stat found{};
  if (::stat(path.c_str(), &found) != 0 || S_ISDIR(found.st_mode)) return false;
  return !S_ISREG(found.st_mode) || path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/");
}

// Follows symbolic links, so that the file is replaced and the link stays.
std::string resolved(const std::string& path) {
  std::error_code failed;
  const std::filesystem::path target = std::filesystem::canonical(path, failed);
  return failed ? path : target.string();
}

struct draft {
  std::string path;
  unique_fd file;
};

draft open_draft(const std::string& path) {
  std::error_code ignored;
  if (std::filesystem::is_directory(path, ignored)) {
    throw failure(CORBEL_SYSTEM_ERROR, fmt::format("cannot write {}: it is a directory", path));
  }
  const std::string suffix = fmt::format(".{}.part", ::getpid());
  std::string stem = resolved(path);
  // A name that is allowed must leave room for the suffix. One that is not is left for `open` to refuse.
  const std::size_t name_bytes = stem.size() - (stem.rfind('/') + 1);
  if (name_bytes <= NAME_MAX && name_bytes + suffix.size() > NAME_MAX) stem.resize(stem.size() - suffix.size());
  draft made{stem + suffix, {}};
  ::unlink(made.path.c_str());
  made.file.reset(::open(made.path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!made.file) throw_errno("cannot write " + path);
  return made;
}

}  // namespace

bool read_exactly(int fd, void* target, std::size_t bytes) noexcept {
  return transfer_all(bytes,
                      [&](std::size_t done) { return ::read(fd, static_cast<char*>(target) + done, bytes - done); });
}

bool write_all(int fd, std::string_view data) noexcept {
  return transfer_all(data.size(),
                      [&](std::size_t done) { return ::write(fd, data.data() + done, data.size() - done); });
}

bool send_all(int socket, std::string_view data) noexcept {
  return transfer_all(data.size(), [&](std::size_t done) {
    return ::send(socket, data.data() + done, data.size() - done, MSG_NOSIGNAL);
  });
}

std::optional<std::string> read_file(const std::string& path) {
  const unique_fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return std::nullopt;
  std::string contents;
  std::array<char, 4096> buffer{};
  for (;;) {
    const ssize_t got = ::read(file.get(), buffer.data(), buffer.size());
    if (got == 0) return contents;
    if (got < 0 && errno != EINTR) return std::nullopt;
    if (got > 0) contents.append(buffer.data(), static_cast<std::size_t>(got));
  }
}

void check_replaceable(const std::string& path) {
  if (!is_stream(path)) {
    ::unlink(open_draft(path).path.c_str());
  } else if (::access(path.c_str(), W_OK) != 0) {
    throw_errno("cannot write " + path);
  }
}

void replace_file(const std::string& path, std::string_view contents) {
  if (is_stream(path)) {
    const unique_fd stream(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
    if (!stream || !write_all(stream.get(), contents)) throw_errno("cannot write " + path);
    return;
  }
  draft made = open_draft(path);
  errno = EFBIG;
  if (contents.size() <= file_size_limit() && write_all(made.file.get(), contents) &&
      ::close(made.file.release()) == 0 && ::rename(made.path.c_str(), resolved(path).c_str()) == 0) {
    return;
  }
  const int cause = errno;
  ::unlink(made.path.c_str());
  errno = cause;
  throw_errno("cannot write " + path);
}

std::uint64_t file_size_limit() noexcept {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  ::getrlimit(RLIMIT_FSIZE, &limit);
  return limit.rlim_cur;
}

}  // namespace corbel::rt
