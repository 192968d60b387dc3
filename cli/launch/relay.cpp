// The pipes of a relay, and the loop that empties them.
#include "cli/launch/relay.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdlib>

#include "rt/base/error.hpp"

namespace corbel::cli {
namespace {

using std::chrono::milliseconds;

constexpr std::size_t read_size = std::size_t{64} << 10U;

// How long others wait for the rest of a long line. It cannot be for ever: its writer may be waiting for them.
constexpr milliseconds floor_patience{2000};

// On a terminal, an unended line of locale 0 that stands still for this long is taken for a prompt.
constexpr milliseconds prompt_delay{100};

std::size_t line_limit(int locales) {
  return std::clamp((std::size_t{32} << 20U) / static_cast<std::size_t>(locales), 2 * read_size, 16 * read_size);
}

struct stream_ends {
  rt::unique_fd reader, writer;
};

stream_ends open_pipe() {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) rt::throw_errno("cannot make a pipe");
  return {rt::unique_fd(ends[0]), rt::unique_fd(ends[1])};
}

// On a pipe, the C library would hold a program's lines back until it had a block of them.
stream_ends open_terminal_like(int terminal) {
  stream_ends ends{rt::unique_fd(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC)), {}};
  if (ends.reader && ::unlockpt(ends.reader.get()) == 0) {
    ends.writer.reset(::ioctl(ends.reader.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  }
  termios mode{};
  if (!ends.writer || ::tcgetattr(ends.writer.get(), &mode) != 0) return open_pipe();
  ::cfmakeraw(&mode);
  ::tcsetattr(ends.writer.get(), TCSANOW, &mode);
  if (winsize size{}; ::ioctl(terminal, TIOCGWINSZ, &size) == 0) ::ioctl(ends.writer.get(), TIOCSWINSZ, &size);
  return ends;
}

// A pipe keeps this much together even if it has other writers, and short writes show that a slow reader still reads.
std::string_view atomic_prefix(std::string_view bytes) {
  if (bytes.size() <= PIPE_BUF) return bytes;
  const std::size_t last = bytes.rfind('\n', PIPE_BUF - 1);
  return bytes.substr(0, last == std::string_view::npos ? PIPE_BUF : last + 1);
}

}  // namespace

relay::relay(int target, int locales)
    : target_(target),
      to_terminal_(::isatty(target) == 1),
      finish_(::eventfd(0, EFD_CLOEXEC)),
      news_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      merger_(static_cast<std::size_t>(locales), line_limit(locales), [this](std::string_view bytes) { write(bytes); }),
      buffer_(read_size) {
  if (!finish_ || !news_) rt::throw_errno("cannot relay the job's output");
  struct stat found{};
  to_file_ = ::fstat(target, &found) == 0 && S_ISREG(found.st_mode);
}

rt::unique_fd relay::add_source() {
  stream_ends ends = to_terminal_ ? open_terminal_like(target_) : open_pipe();
  ::fcntl(ends.reader.get(), F_SETFL, O_NONBLOCK);
  sources_.push_back(std::move(ends.reader));
  return std::move(ends.writer);
}

void relay::start() {
  rt::start_thread("corbel-relay", [self = shared_from_this()] { self->run(); }).detach();
}

void relay::finish() noexcept { ::eventfd_write(finish_.get(), 1); }

void relay::run() {
  std::vector<pollfd> watched(sources_.size() + 1);
  while (std::ranges::any_of(sources_, [](const rt::unique_fd& source) { return static_cast<bool>(source); })) {
    for (std::size_t source = 0; source < sources_.size(); ++source) {
      watched[source] = {merger_.has_room(source) ? sources_[source].get() : -1, POLLIN, 0};
    }
    watched.back() = {finish_.get(), POLLIN, 0};
    if (!finishing_) await_input(watched);
    for (std::size_t source = 0; source < sources_.size(); ++source) {
      if (watched[source].fd >= 0 && (finishing_ || watched[source].revents != 0)) read_from(source);
    }
  }
  done_ = true;
  ::eventfd_write(news_.get(), 1);
}

void relay::await_input(std::vector<pollfd>& watched) {
  const bool contended = merger_.is_contended();
  const bool may_be_prompt = to_terminal_ && merger_.has_fragment(0);
  milliseconds timeout = may_be_prompt ? prompt_delay : milliseconds(-1);
  if (contended) timeout = std::chrono::ceil<milliseconds>(floor_patience - contended_for_);

  const rt::clock::time_point before = rt::clock::now();
  const int ready = ::poll(watched.data(), watched.size(), static_cast<int>(timeout.count()));
  finishing_ = watched.back().revents != 0;

  // Time spent writing does not count, so a slow reader breaks no line.
  contended_for_ = contended ? contended_for_ + (rt::clock::now() - before) : rt::clock::duration{};
  if (contended_for_ >= floor_patience) {
    contended_for_ = {};
    merger_.interrupt();
  }
  if (may_be_prompt && ready == 0) merger_.pass_fragment(0);
}

void relay::read_from(std::size_t source) {
  const ssize_t got = ::read(sources_[source].get(), buffer_.data(), buffer_.size());
  if (got > 0) {
    const std::string_view bytes(buffer_.data(), static_cast<std::size_t>(got));
    // Each long line gets the whole of the others' patience.
    if (merger_.has_floor(source) && bytes.find('\n') != std::string_view::npos) contended_for_ = {};
    merger_.add(source, bytes);
  } else if (got == 0 || errno != EAGAIN || finishing_) {
    sources_[source].reset();
    merger_.end(source);
  }
}

void relay::write(std::string_view bytes) {
  while (!bytes.empty() && error_ == 0) {
    const std::string_view piece = to_file_ ? bytes : atomic_prefix(bytes);
    blocked_since_ = rt::clock::now();
    const ssize_t written = ::write(target_, piece.data(), piece.size());
    if (written >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else if (errno == EAGAIN) {
      pollfd room{target_, POLLOUT, 0};
      ::poll(&room, 1, -1);
    } else if (errno != EINTR) {
      error_ = errno;
      ::eventfd_write(news_.get(), 1);
    }
  }
  blocked_since_ = rt::never;
}

}  // namespace corbel::cli
