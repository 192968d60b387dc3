// Linux's sockets, and the options that make the kernel watch them.
#include "rt/boot/sockets.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>

#include "rt/base/error.hpp"
#include "rt/base/peer_user.hpp"

namespace corbel::rt::boot {
namespace {

struct socket_address {
  socket_address() = default;
  explicit socket_address(std::string_view endpoint) noexcept
      : size(static_cast<socklen_t>(endpoint.copy(reinterpret_cast<char*>(&storage), sizeof storage))) {}
  sockaddr* get() noexcept { return reinterpret_cast<sockaddr*>(&storage); }

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

unique_fd stream_socket(int family) noexcept {
  return unique_fd(::socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

void set_int_option(int socket, int level, int name, long value) noexcept {
  const auto narrow = static_cast<int>(value);
  ::setsockopt(socket, level, name, &narrow, sizeof narrow);
}

std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)> parse_address(const std::string& numeric_address) {
  addrinfo hints{};
  hints.ai_flags = AI_NUMERICHOST;
  addrinfo* found = nullptr;
  const int problem = ::getaddrinfo(numeric_address.c_str(), nullptr, &hints, &found);
  if (problem == EAI_MEMORY) throw failure(CORBEL_NO_MEMORY, "there is no memory to read an IP address");
  if (problem != 0) throw failure(CORBEL_BAD_ARGUMENT, numeric_address + " is no IP address");
  return {found, ::freeaddrinfo};
}

}  // namespace

unique_fd listen_on_host() {
  unique_fd listener = stream_socket(AF_UNIX);
  const sockaddr no_name{AF_UNIX, {}};
  if (!listener || ::bind(listener.get(), &no_name, sizeof no_name.sa_family) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0) {
    throw_errno("cannot open a socket for the other locales");
  }
  return listener;
}

unique_fd listen_on_network(const std::string& numeric_address, std::chrono::seconds link_timeout) {
  const auto found = parse_address(numeric_address);
  unique_fd listener = stream_socket(found->ai_family);
  // Connections inherit these.
  keep_alive(listener.get(), link_timeout);
  set_int_option(listener.get(), IPPROTO_TCP, TCP_DEFER_ACCEPT, 60);
  if (!listener || ::bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0) {
    throw_errno("cannot listen on " + numeric_address);
  }
  return listener;
}

unique_fd open_for_datagrams(const std::string& numeric_address) {
  const auto found = parse_address(numeric_address);
  unique_fd opened(::socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!opened || ::bind(opened.get(), found->ai_addr, found->ai_addrlen) != 0) {
    throw_errno("cannot open a UDP port on " + numeric_address);
  }
  return opened;
}

std::string endpoint_of(int listener) {
  socket_address own;
  if (::getsockname(listener, own.get(), &own.size) != 0) throw_errno("cannot find a socket's address");
  return {reinterpret_cast<const char*>(&own.storage), own.size};
}

std::string describe_endpoint(std::string_view endpoint) {
  socket_address address(endpoint);
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  if (address.storage.ss_family == AF_UNIX ||
      ::getnameinfo(address.get(), address.size, host.data(), host.size(), port.data(), port.size(),
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
    return "its socket";
  }
  return fmt::format("{}, port {}", host.data(), port.data());
}

unique_fd accept_from(int listener) noexcept {
  socket_address from;
  unique_fd accepted(::accept4(listener, from.get(), &from.size, SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!accepted || from.storage.ss_family != AF_UNIX || peer_user(accepted.get()) == ::geteuid()) return accepted;
  errno = EACCES;
  return {};
}

unique_fd start_connecting(std::string_view endpoint) noexcept {
  socket_address address(endpoint);
  unique_fd socket = stream_socket(address.storage.ss_family);
  if (socket && ::connect(socket.get(), address.get(), address.size) != 0 && errno != EINPROGRESS) socket.reset();
  return socket;
}

int connection_state(int socket) noexcept {
  pollfd watched{socket, POLLOUT, 0};
  if (::poll(&watched, 1, 0) <= 0) return EINPROGRESS;
  int code = 0;
  socklen_t size = sizeof code;
  return ::getsockopt(socket, SOL_SOCKET, SO_ERROR, &code, &size) == 0 ? code : errno;
}

void keep_alive(int socket, std::chrono::seconds link_timeout) noexcept {
  // The kernel counts from the last packet that came, which may be `idle` older than the fault.
  const long idle = std::max<long>(1, link_timeout.count() / 4);
  set_int_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  set_int_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, idle);
  set_int_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
  set_int_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 1000 * (idle + link_timeout.count()));
  set_int_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
}

int milliseconds_until(clock::time_point deadline) noexcept {
  if (deadline == never) return -1;
  return static_cast<int>(
      std::max<long>(0, std::chrono::ceil<std::chrono::milliseconds>(deadline - clock::now()).count()));
}

}  // namespace corbel::rt::boot
