// The agent's Unix socket: naming it, connecting to it, and deciding which process listens on it.
//
// gRPC is handed connected descriptors. Left to itself it would unlink a live agent's socket, fail on a long path and
// tell neither side who the other is.
#pragma once

#include <sys/types.h>
#include <sys/un.h>

#include <optional>
#include <string>

#include "rt/base/file.hpp"
#include "rt/base/peer_user.hpp"

namespace corbel::agent {

// "agent.sock" in the run directory.
std::string default_socket_path();

// Where an agent for all users listens.
constexpr const char* host_socket_path = "/run/corbel/agent.sock";

using rt::peer_user;

// Whether the other end is this user or root.
bool is_trusted_peer(int connection) noexcept;

// Raises the limit on descriptors as far as it may go. It is often 1,024, for the sake of `select`.
void allow_many_connections() noexcept;

// Every descriptor that it returns is non-blocking. Its members throw a failure when the system refuses.
class socket_name {
 public:
  explicit socket_name(std::string path);

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  // Of the file that has the name now.
  [[nodiscard]] std::optional<ino_t> inode() const noexcept;

  // Empty if nothing listens.
  [[nodiscard]] rt::unique_fd connect() const;

  struct listener {
    rt::unique_fd socket;
    ino_t inode;
  };

  // Nothing if another process listens, unless on the inode `replaceable`. A dead process's socket is replaced.
  // Of several callers at once, one wins.
  [[nodiscard]] std::optional<listener> listen(mode_t mode = 0600,
                                               std::optional<ino_t> replaceable = std::nullopt) const;

  // Unless the name has since been given to another socket.
  void remove(const listener& own) const noexcept;

 private:
  [[nodiscard]] sockaddr_un address() const;

  std::string path_;
  std::string name_;
  rt::unique_fd directory_;  // empty if there is none
};

}  // namespace corbel::agent
