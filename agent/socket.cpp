// A socket's name changes hands only under a lock on its directory, which leaves no lock file behind.
#include "agent/socket.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/telemetry/run_dir.hpp"

namespace corbel::agent {
namespace {

// It is held for a few system calls. Anyone may lock a directory such as /tmp, though, and some file systems cannot,
// so after a while the caller goes on without it: the worst that follows is an agent that loses its socket and exits.
class directory_lock {
 public:
  explicit directory_lock(int directory) noexcept : directory_(directory) {
    for (int tries = 0; tries < 1000 && ::flock(directory_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; ++tries) {
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  directory_lock(const directory_lock&) = delete;
  directory_lock& operator=(const directory_lock&) = delete;
  ~directory_lock() { ::flock(directory_, LOCK_UN); }

 private:
  int directory_;
};

rt::unique_fd new_socket() {
  rt::unique_fd made(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!made) rt::throw_errno("cannot make a socket");
  return made;
}

}  // namespace

std::string default_socket_path() { return rt::telemetry::run_directory() + "/agent.sock"; }

bool is_trusted_peer(int connection) noexcept {
  const std::optional<uid_t> user = peer_user(connection);
  return user == ::geteuid() || user == uid_t{0};
}

void allow_many_connections() noexcept {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

socket_name::socket_name(std::string path) : path_(std::move(path)), name_(path_.substr(path_.rfind('/') + 1)) {
  const std::string directory = path_.substr(0, path_.size() - name_.size());
  directory_.reset(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory_ && errno != ENOENT) rt::throw_errno("cannot open " + rt::printable(directory));
}

// An address holds 107 bytes. A longer path is reached through the directory's descriptor.
sockaddr_un socket_name::address() const {
  sockaddr_un made{};
  made.sun_family = AF_UNIX;
  const std::string path =
      path_.size() < sizeof made.sun_path ? path_ : fmt::format("/proc/self/fd/{}/{}", directory_.get(), name_);
  if (path.size() >= sizeof made.sun_path) {
    throw rt::failure(
        CORBEL_BAD_ARGUMENT,
        fmt::format("the socket's file name is too long: {}\n  Use one of at most 80 bytes.", rt::printable(name_)));
  }
  path.copy(made.sun_path, path.size());
  return made;
}

std::optional<ino_t> socket_name::inode() const noexcept {
  struct stat found{};
  if (!directory_ || ::fstatat(directory_.get(), name_.c_str(), &found, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return found.st_ino;
}

rt::unique_fd socket_name::connect() const {
  if (!directory_) return {};
  const sockaddr_un target = address();
  rt::unique_fd connection = new_socket();
  if (::connect(connection.get(), reinterpret_cast<const sockaddr*>(&target), sizeof target) == 0) return connection;
  if (errno == ENOENT || errno == ECONNREFUSED) return {};
  rt::throw_errno("cannot connect to " + rt::printable(path_));
}

std::optional<socket_name::listener> socket_name::listen(mode_t mode, std::optional<ino_t> replaceable) const {
  const std::string cannot = "cannot listen on " + rt::printable(path_);
  if (!directory_) throw rt::failure(CORBEL_SYSTEM_ERROR, cannot + ": its directory does not exist");
  const sockaddr_un target = address();
  const directory_lock lock(directory_.get());
  if (struct stat found{}; ::fstatat(directory_.get(), name_.c_str(), &found, AT_SYMLINK_NOFOLLOW) == 0) {
    if (!S_ISSOCK(found.st_mode)) throw rt::failure(CORBEL_SYSTEM_ERROR, cannot + ": it exists and is not a socket");
    if (found.st_ino != replaceable && connect()) return std::nullopt;
    ::unlinkat(directory_.get(), name_.c_str(), 0);
  }
  rt::unique_fd socket = new_socket();
  // On Linux the file takes its mode from the socket, less the umask, so it is never more open than it should be.
  const mode_t callers_mask = ::umask(0);
  const bool is_bound = ::fchmod(socket.get(), mode) == 0 &&
                        ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&target), sizeof target) == 0;
  ::umask(callers_mask);
  if (!is_bound || ::listen(socket.get(), SOMAXCONN) != 0) rt::throw_errno(cannot);
  return listener{std::move(socket), inode().value_or(0)};
}

// The open socket keeps its inode number from being used again.
void socket_name::remove(const listener& own) const noexcept {
  const directory_lock lock(directory_.get());
  if (inode() == own.inode) ::unlinkat(directory_.get(), name_.c_str(), 0);
}

}  // namespace corbel::agent
