// One connection for each file: the borrower sends the key and a number, and gets the file or the end of the stream.
#include "rt/comm/shm/lender.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <utility>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/base/peer_user.hpp"
#include "rt/base/shortage.hpp"
#include "rt/base/thread.hpp"

namespace corbel::rt::comm {
namespace {

struct request {
  std::uint64_t key;
  std::uint64_t number;
};

constexpr socklen_t name_offset = offsetof(sockaddr_un, sun_path);

// One byte, and room for a descriptor beside it.
struct file_note {
  file_note() noexcept {
    header.msg_iov = &data;
    header.msg_iovlen = 1;
    header.msg_control = control;
    header.msg_controllen = sizeof control;
  }
  file_note(const file_note&) = delete;
  file_note& operator=(const file_note&) = delete;
  ~file_note() = default;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
  msghdr header{};
};

// Any user can connect to an abstract name, or bind one that has been given up, so both ends check.
bool is_same_user(int socket) noexcept { return peer_user(socket) == ::geteuid(); }

[[noreturn]] void throw_for_lack_of_descriptor() {
  throw failure(CORBEL_NO_MEMORY, "there is no file descriptor left to reach another locale");
}

}  // namespace

lender::lender(std::uint64_t key, std::function<int(std::uint32_t)> find)
    : key_(key),
      find_(std::move(find)),
      socket_(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)),
      stop_event_(::eventfd(0, EFD_CLOEXEC)),
      spare_(::eventfd(0, EFD_CLOEXEC)) {
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  auto* const generic = reinterpret_cast<sockaddr*>(&name);
  socklen_t size = sizeof name;
  // Binding no name has the kernel pick a free abstract one.
  if (!socket_ || !stop_event_ || !spare_ || ::bind(socket_.get(), generic, name_offset) != 0 ||
      ::listen(socket_.get(), SOMAXCONN) != 0 || ::getsockname(socket_.get(), generic, &size) != 0) {
    throw_errno("cannot open the socket that shares memory with other locales");
  }
  address_.assign(name.sun_path, size - name_offset);
  thread_ = start_thread("corbel-lender", [this] { serve(); });
}

void lender::close() noexcept {
  if (!thread_.joinable()) return;
  ::eventfd_write(stop_event_.get(), 1);
  thread_.join();
  socket_.reset();
  stop_event_.reset();
  spare_.reset();
}

void lender::serve() noexcept {
  constexpr std::size_t first_client = 2;
  std::vector<pollfd> watched;
  const auto watch = [&](int fd) {
    insist("there is no memory to share the heap with another locale", [&] { watched.push_back({fd, POLLIN, 0}); });
  };
  watch(stop_event_.get());
  watch(socket_.get());
  while (watched[0].revents == 0) {
    if (::poll(watched.data(), watched.size(), -1) < 0) continue;
    for (std::size_t index = watched.size(); index-- > first_client;) {
      if (watched[index].revents == 0) continue;
      answer(watched[index].fd);
      ::close(watched[index].fd);
      if (!spare_) spare_.reset(::eventfd(0, EFD_CLOEXEC));
      watched[index] = watched.back();
      watched.pop_back();
    }
    if (watched[1].revents == 0) continue;
    unique_fd client(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (client && is_same_user(client.get())) {
      watch(client.release());
    } else if (!client && errno == EMFILE && spare_) {
      // The borrower stays queued, and the socket readable.
      spare_.reset();
    } else if (!client) {
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
  }
  for (std::size_t index = first_client; index < watched.size(); ++index) ::close(watched[index].fd);
}

void lender::answer(int client) const noexcept {
  request asked{};
  if (::recv(client, &asked, sizeof asked, 0) != sizeof asked || asked.key != key_) return;
  const int file = find_(static_cast<std::uint32_t>(asked.number));
  if (file < 0) return;
  file_note reply;
  auto* const rights = reinterpret_cast<cmsghdr*>(reply.control);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof file);
  std::memcpy(CMSG_DATA(rights), &file, sizeof file);
  ::sendmsg(client, &reply.header, MSG_NOSIGNAL);
}

// False while the lender's queue of connections is full.
bool loan::ask() {
  sockaddr_un name{.sun_family = AF_UNIX, .sun_path = {}};
  const auto size = static_cast<socklen_t>(name_offset + address_.copy(name.sun_path, sizeof name.sun_path));
  unique_fd socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  if (!socket || ::connect(socket.get(), reinterpret_cast<sockaddr*>(&name), size) != 0) {
    if (errno == EAGAIN) return false;
    if (errno == EMFILE || errno == ENFILE) throw_for_lack_of_descriptor();
    throw_errno("cannot connect to it");
  }
  if (!is_same_user(socket.get())) throw failure(CORBEL_PEER_LOST, "its socket belongs to another user");
  const request asked{key_, number_};
  if (::send(socket.get(), &asked, sizeof asked, MSG_NOSIGNAL) < 0) throw_errno("cannot ask for its memory");
  socket_ = std::move(socket);
  return true;
}

unique_fd loan::collect(std::chrono::milliseconds patience) {
  if (!socket_ && !ask()) return {};
  pollfd watched{socket_.get(), POLLIN, 0};
  if (::poll(&watched, 1, static_cast<int>(patience.count())) <= 0) return {};
  const unique_fd socket = std::move(socket_);
  file_note reply;
  if (::recvmsg(socket.get(), &reply.header, MSG_CMSG_CLOEXEC) < 0) throw_errno("cannot ask for its memory");
  const cmsghdr* const rights = CMSG_FIRSTHDR(&reply.header);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS || rights->cmsg_len != CMSG_LEN(sizeof(int))) {
    if ((reply.header.msg_flags & MSG_CTRUNC) != 0) throw_for_lack_of_descriptor();
    throw failure(CORBEL_PEER_LOST, "it did not share its memory");
  }
  int file = -1;
  std::memcpy(&file, CMSG_DATA(rights), sizeof file);
  return unique_fd(file);
}

}  // namespace corbel::rt::comm
