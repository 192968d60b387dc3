// Whose process is at the other end of a Unix socket.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <optional>

namespace corbel::rt {

inline std::optional<uid_t> peer_user(int connection) noexcept {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (::getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer.uid;
}

}  // namespace corbel::rt
