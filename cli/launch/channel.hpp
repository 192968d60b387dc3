// The launcher's end of the socket to one locale. It never blocks.
#pragma once

#include <sys/types.h>

#include <deque>
#include <memory>
#include <optional>
#include <string>

#include "rt/base/file.hpp"
#include "rt/boot/protocol.hpp"

namespace corbel::cli {

class channel {
 public:
  // Makes the socket, and leaves the locale's end in `far_end`.
  explicit channel(rt::unique_fd& far_end);

  [[nodiscard]] int fd() const noexcept { return socket_.get(); }

  // The next frame, if all of it has come. Throws a failure on bytes that are no frame.
  std::optional<rt::boot::frame> receive();

  // Whether `receive` has found the other end closed.
  [[nodiscard]] bool closed() const noexcept { return closed_; }

  // The process that sent the latest bytes. Under a wrapper it is not the one that the launcher started.
  [[nodiscard]] pid_t sender() const noexcept { return sender_; }

  // Shared, because a gathered frame grows with the job and goes to every locale.
  void send(std::shared_ptr<const std::string> frame);

  // Sends as much of the queue as the socket takes.
  void flush() noexcept;

 private:
  bool read_more();

  rt::unique_fd socket_;
  std::string received_;
  bool closed_ = false;
  pid_t sender_ = 0;
  std::deque<std::shared_ptr<const std::string>> queue_;
  std::size_t sent_ = 0;  // of the first in the queue
};

}  // namespace corbel::cli
