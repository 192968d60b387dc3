// The locale's side of the launch protocol.
#include "rt/boot/membership.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/base/thread.hpp"

namespace corbel::rt::boot {
namespace {

unique_fd take_channel() {
  const char* const found = std::getenv(channel_variable);
  if (found == nullptr) return {};
  const std::string value = found;
  ::unsetenv(channel_variable);

  const std::uint64_t fd = parse_count(value.substr(0, value.find(':'))).value_or(INT_MAX);
  if (fd >= INT_MAX || channel_value(static_cast<int>(fd)) != value) {
    throw failure(CORBEL_SYSTEM_ERROR,
                  fmt::format("the socket to the launcher is gone ({}={})\n"
                              "  A wrapper between `corbel run` and the program must leave its descriptors open.\n"
                              "  To run the program as a job of its own, unset the variable.",
                              channel_variable, printable(value)));
  }
  ::fcntl(static_cast<int>(fd), F_SETFD, FD_CLOEXEC);
  return unique_fd(static_cast<int>(fd));
}

// For tests: CORBEL_TEST_HOSTS=N deals the locales of `corbel run` out to N hosts, which all are this one.
std::vector<int> pretended_hosts(int locales) {
  const char* const given = std::getenv("CORBEL_TEST_HOSTS");
  const std::uint64_t count = std::max<std::uint64_t>(1, given != nullptr ? parse_count(given).value_or(1) : 1);
  std::vector<int> labels(static_cast<std::size_t>(locales));
  for (std::size_t locale = 0; locale < labels.size(); ++locale) labels[locale] = static_cast<int>(locale % count);
  return labels;
}

[[noreturn]] void throw_launcher_lost() { throw failure(CORBEL_PEER_LOST, "the launcher has gone away"); }

}  // namespace

membership::membership() : channel_(take_channel()) {
  if (!channel_) {
    who_.job = new_job_id();
    who_.key = new_job_key();
    who_.host_labels = {0};
    return;
  }
  const frame answer = request(frame_kind::hello, encode_hello());
  if (answer.kind != frame_kind::welcome) throw failure(CORBEL_BAD_STATE, answer.payload);
  who_ = decode_welcome(answer.payload);
  who_.host_labels = pretended_hosts(who_.locales);
}

membership::~membership() { stop_watching(); }

frame membership::request(frame_kind kind, std::string_view payload) {
  if (!send_all(channel_.get(), encode_frame(kind, payload))) throw_launcher_lost();
  // The launcher sends one frame for each request, so nothing is left over for the next.
  std::string received;
  std::array<char, 4096> buffer{};
  for (;;) {
    if (std::optional<frame> answer = take_frame(received)) return std::move(*answer);
    const ssize_t got = ::read(channel_.get(), buffer.data(), buffer.size());
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) throw_launcher_lost();
    received.append(buffer.data(), static_cast<std::size_t>(got));
  }
}

std::vector<std::string> membership::all_gather(std::string_view mine) {
  if (who_.locales == 1) return {std::string(mine)};
  const frame answer = request(frame_kind::contribution, mine);
  if (answer.kind != frame_kind::gathered) throw failure(CORBEL_BAD_STATE, answer.payload);
  std::vector<std::string> all = decode_gathered(answer.payload);
  if (all.size() != static_cast<std::size_t>(who_.locales)) {
    throw failure(CORBEL_BAD_STATE, "the launcher gathered from the wrong number of locales");
  }
  return all;
}

void membership::die_with_launcher(void (*last_rites)() noexcept) {
  if (!channel_) return;
  stop_event_.reset(::eventfd(0, EFD_CLOEXEC));
  if (!stop_event_) throw_errno("cannot watch the launcher");
  watcher_ = start_thread("corbel-lifeline", [channel = channel_.get(), stop = stop_event_.get(), last_rites] {
    std::array<pollfd, 2> watched{{{channel, POLLRDHUP, 0}, {stop, POLLIN, 0}}};
    while (::poll(watched.data(), watched.size(), -1) < 0 && errno == EINTR) {
    }
    if ((watched[0].revents & (POLLRDHUP | POLLHUP)) == 0) return;
    last_rites();
    ::kill(::getpid(), SIGKILL);
  });
}

void membership::stop_watching() noexcept {
  if (!watcher_.joinable()) return;
  ::eventfd_write(stop_event_.get(), 1);
  watcher_.join();
}

void membership::finish(bool fail_for_leaks) {
  stop_watching();
  if (!channel_) return;
  const char flag = fail_for_leaks ? 1 : 0;
  if (!send_all(channel_.get(), encode_frame(frame_kind::finished, {&flag, 1}))) throw_launcher_lost();
}

}  // namespace corbel::rt::boot
