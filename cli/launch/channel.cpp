// Buffered reads and writes of frames.
#include "cli/launch/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "rt/base/error.hpp"

namespace corbel::cli {

channel::channel(rt::unique_fd& far_end) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) rt::throw_errno("cannot make a socket");
  socket_.reset(ends[0]);
  far_end.reset(ends[1]);
  const int on = 1;
  ::setsockopt(fd(), SOL_SOCKET, SO_PASSCRED, &on, sizeof on);
}

bool channel::read_more() {
  if (closed_) return false;
  std::array<char, 4096> buffer{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(ucred))> control{};
  iovec target{buffer.data(), buffer.size()};
  msghdr message{};
  message.msg_iov = &target;
  message.msg_iovlen = 1;
  message.msg_control = control.data();
  message.msg_controllen = control.size();
  const ssize_t got = ::recvmsg(fd(), &message, MSG_DONTWAIT);
  if (got <= 0) {
    closed_ = got == 0 || errno != EAGAIN;
    return false;
  }
  received_.append(buffer.data(), static_cast<std::size_t>(got));
  if (const cmsghdr* const header = CMSG_FIRSTHDR(&message);
      header != nullptr && header->cmsg_type == SCM_CREDENTIALS) {
    ucred credentials{};
    std::memcpy(&credentials, CMSG_DATA(header), sizeof credentials);
    sender_ = credentials.pid;
  }
  return true;
}

std::optional<rt::boot::frame> channel::receive() {
  for (;;) {
    std::optional<rt::boot::frame> frame = rt::boot::take_frame(received_);
    if (frame || !read_more()) return frame;
  }
}

void channel::send(std::shared_ptr<const std::string> frame) {
  queue_.push_back(std::move(frame));
  flush();
}

void channel::flush() noexcept {
  while (!queue_.empty()) {
    const std::string& first = *queue_.front();
    const ssize_t sent = ::send(fd(), first.data() + sent_, first.size() - sent_, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0) return;
    sent_ += static_cast<std::size_t>(sent);
    if (sent_ == first.size()) {
      queue_.pop_front();
      sent_ = 0;
    }
  }
}

}  // namespace corbel::cli
