// Making lifelines, and reading what their ends mean.
#include "rt/boot/lifelines.hpp"

#include <fmt/core.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "rt/base/bytes.hpp"
#include "rt/base/shortage.hpp"
#include "rt/base/text.hpp"
#include "rt/boot/sockets.hpp"

namespace corbel::rt::boot {
namespace {

struct greeting {
  std::uint64_t key;
  std::int64_t locale;
};

// Text, filled up with zeros.
using last_word = std::array<char, 512>;

// Reads until `received` has `size` bytes. Returns 0 then, EAGAIN if more may come, and otherwise why none will.
int fill(int socket, std::string& received, std::size_t size) {
  // First, since a lack of memory after a read would lose its bytes.
  received.reserve(size);
  while (received.size() < size) {
    last_word buffer;
    const ssize_t got = ::recv(socket, buffer.data(), size - received.size(), 0);
    if (got <= 0) return got == 0 ? ECONNRESET : errno;
    received.append(buffer.data(), static_cast<std::size_t>(got));
  }
  return 0;
}

int await_connection(int socket, clock::time_point deadline) noexcept {
  for (;;) {
    // The clock is read first: this process may be stopped at any point, and that is not the peer's fault.
    const int left = milliseconds_until(deadline);
    pollfd watched{socket, POLLOUT, 0};
    ::poll(&watched, 1, left);
    if (const int state = connection_state(socket); state != EINPROGRESS) return state;
    if (left == 0) return ETIMEDOUT;
  }
}

}  // namespace

std::vector<int> lifeline_strides(int locales) {
  int root = 2;
  while ((root + 1) * (root + 1) * (root + 1) <= locales) ++root;
  std::vector<int> strides{1, root, locales < 8 ? 3 : root * root};
  std::erase_if(strides, [&](int stride) { return 2 * stride > locales; });
  return strides;
}

lifelines::lifelines(const directory& job, unique_fd listener)
    : job_(job), strides_(lifeline_strides(job.locales())), listener_(std::move(listener)) {}

void lifelines::connect(std::chrono::seconds patience) {
  for (std::size_t index = 0; index < strides_.size(); ++index) {
    line& ahead = lines_[2 * index];
    ahead.peer = (job_.own + strides_[index]) % job_.locales();
    ahead.socket = start_connecting(job_.endpoint(ahead.peer));
    int fault = ahead.socket ? await_connection(ahead.socket.get(), clock::now() + patience) : errno;
    if (fault == 0) {
      keep_alive(ahead.socket.get(), job_.link_timeout);
      if (send_all(ahead.socket.get(), bytes_of(greeting{job_.key, job_.own}))) continue;
      fault = errno;
    }
    const bool is_far = job_.host_of(ahead.peer) != job_.host_of(job_.own);
    throw failure(CORBEL_PEER_LOST,
                  fmt::format("cannot reach {} at {}: {}{}", job_.name_of(ahead.peer),
                              describe_endpoint(job_.endpoint(ahead.peer)), std::generic_category().message(fault),
                              is_far ? "\n  Unless it has died, check the firewall, or set CORBEL_INTERFACE." : ""));
  }
}

void lifelines::add_descriptors(std::vector<pollfd>& watched) const {
  watched.push_back({listener_.get(), POLLIN, 0});
  for (const line& each : lines_) watched.push_back({each.socket.get(), POLLIN, 0});
  for (const line& each : strangers_) watched.push_back({each.socket.get(), POLLIN, 0});
}

void lifelines::admit(line& stranger) {
  if (!stranger.socket) return;
  const int state = fill(stranger.socket.get(), stranger.received, sizeof(greeting));
  if (state == EAGAIN) return;
  line taken = std::exchange(stranger, {});
  if (state != 0) return;
  const auto said = byte_reader(taken.received).value<greeting>();
  if (said.key != job_.key || is_complete()) return;
  for (std::size_t index = 0; index < strides_.size(); ++index) {
    line& behind = lines_[2 * index + 1];
    const int expected = (job_.own + job_.locales() - strides_[index]) % job_.locales();
    if (said.locale != expected || behind.peer >= 0) continue;
    behind = {expected, std::move(taken.socket), {}};
    return;
  }
}

std::optional<loss> lifelines::listen_to(line& neighbour) const {
  if (!neighbour.socket) return std::nullopt;
  const int state = fill(neighbour.socket.get(), neighbour.received, sizeof(last_word));
  if (state == EAGAIN) return std::nullopt;
  neighbour.socket.reset();
  // With the socket closed, nothing else would tell of this again.
  return insist("there is no memory to tell of a lost locale", [&]() -> std::optional<loss> {
    if (state == ECONNRESET) return loss{job_.name_of(neighbour.peer) + " died without calling corbel_finalize"};
    if (state != 0) return loss{job_.link_is_down(neighbour.peer)};
    const std::string_view cause = std::string_view(neighbour.received).substr(0, neighbour.received.find('\0'));
    if (cause.empty()) return std::nullopt;
    return loss{printable(cause), false};
  });
}

std::optional<loss> lifelines::serve() {
  for (line& each : strangers_) admit(each);
  // One at a time, so that strangers cannot keep this thread from the lines.
  if (line newcomer{-1, accept_from(listener_.get()), {}}; newcomer.socket) {
    admit(newcomer);
    if (newcomer.socket) strangers_[oldest_stranger_++ % strangers_.size()] = std::move(newcomer);
  } else if (errno == EMFILE || errno == ENFILE) {
    // The listener stays readable until the program closes something.
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  // A neighbour that was stopped finds much at once. A last word says more than a death, which may only have followed.
  std::optional<loss> found;
  for (line& each : lines_) {
    std::optional<loss> heard = listen_to(each);
    if (heard && (!found || !heard->first_hand)) found = std::move(heard);
  }
  return found;
}

bool lifelines::is_complete() const noexcept {
  return std::all_of(lines_.begin(), lines_.begin() + 2 * std::ssize(strides_),
                     [](const line& each) { return each.peer >= 0; });
}

bool lifelines::reaches_host(std::size_t host) const noexcept {
  return std::ranges::any_of(lines_,
                             [&](const line& each) { return each.peer >= 0 && job_.host_of(each.peer) == host; });
}

void lifelines::hang_up(std::string_view cause) noexcept {
  last_word word{};
  cause.copy(word.data(), word.size());
  // Nothing but a greeting has gone before, so there is room for it even if the peer is stopped.
  for (const line& each : lines_) {
    if (each.socket) send_all(each.socket.get(), bytes_of(word));
  }
  close();
}

void lifelines::close() noexcept {
  listener_.reset();
  for (line& each : lines_) each.socket.reset();
  for (line& each : strangers_) each.socket.reset();
}

}  // namespace corbel::rt::boot
