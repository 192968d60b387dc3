// The first locale to bind a name is the one that speaks. The name is an abstract Unix socket's, so it leaves no file,
// and lasts until that locale ends. Nothing can connect to it.
#include "rt/jit/warning.hpp"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <functional>

#include "rt/base/file.hpp"
#include "rt/base/log.hpp"

namespace corbel::rt::jit {

void warn_once(std::string_view job, std::string_view subject, std::string_view text) noexcept {
  const std::hash<std::string_view> hash;
  sockaddr_un address{AF_UNIX, {}};
  fmt::format_to_n(address.sun_path + 1, sizeof address.sun_path - 1, "corbel-warned-{:x}-{:x}", hash(job),
                   hash(subject));
  unique_fd claim(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (::bind(claim.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 && errno == EADDRINUSE)
    return;
  claim.release();
  log_warning(text);
}

}  // namespace corbel::rt::jit
