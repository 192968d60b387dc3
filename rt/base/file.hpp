// File descriptors, and reading and writing whole things through them.
#pragma once

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace corbel::rt {

class unique_fd {
 public:
  unique_fd() = default;
  explicit unique_fd(int fd) noexcept : fd_(fd) {}
  unique_fd(unique_fd&& other) noexcept : fd_(other.release()) {}
  unique_fd& operator=(unique_fd&& other) noexcept {
    reset(other.release());
    return *this;
  }
  ~unique_fd() { reset(); }

  [[nodiscard]] int get() const noexcept { return fd_; }
  explicit operator bool() const noexcept { return fd_ >= 0; }
  int release() noexcept { return std::exchange(fd_, -1); }
  void reset(int fd = -1) noexcept {
    if (const int old = std::exchange(fd_, fd); old >= 0) ::close(old);
  }

 private:
  int fd_ = -1;
};

// Each returns false at the end of the stream or on an error. `send_all` is for sockets and raises no SIGPIPE.
bool read_exactly(int fd, void* target, std::size_t bytes) noexcept;
bool write_all(int fd, std::string_view data) noexcept;
bool send_all(int socket, std::string_view data) noexcept;

// The contents of a small file, or nothing if it cannot be read.
std::optional<std::string> read_file(const std::string& path);

// Throws unless `replace_file` can be expected to succeed on `path`. Leaves the file as it is.
void check_replaceable(const std::string& path);

// Gives `path` these contents, whole or not at all. A device or pipe is written to instead. Throws on failure.
void replace_file(const std::string& path, std::string_view contents);

// The largest size that a file, a memfd too, may be given. Asking for more raises SIGXFSZ.
std::uint64_t file_size_limit() noexcept;

}  // namespace corbel::rt
