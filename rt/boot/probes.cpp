// Sweeps over the hosts, a few at a time.
#include "rt/boot/probes.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "rt/boot/sockets.hpp"

namespace corbel::rt::boot {

probes::probes(const directory& job, const lifelines& lines)
    : job_(job),
      lines_(lines),
      contacts_(job.host_names.size()),
      next_sweep_(contacts_.size() > 1 ? clock::now() : never) {}

void probes::note_contact(int peer) noexcept {
  std::atomic<int>& contact = contacts_[job_.host_of(peer)];
  // Relaxed: the number stands alone, and any locale of the host will do.
  if (contact.load(std::memory_order_relaxed) == 0) contact.store(peer + 1, std::memory_order_relaxed);
}

void probes::add_descriptors(std::vector<pollfd>& watched) const {
  for (const probe& each : running_) watched.push_back({each.socket.get(), POLLOUT, 0});
}

clock::time_point probes::next_check() const noexcept {
  clock::time_point first = hosts_left_ == 0 ? next_sweep_ : never;
  for (const probe& each : running_) {
    if (each.peer >= 0) first = std::min(first, each.attempt_ends);
  }
  return first;
}

// Each host goes round from its own place, so that not all probe the same one at once.
int probes::next_target() noexcept {
  while (hosts_left_ > 0) {
    const std::size_t host = (job_.host_of(job_.own) + hosts_left_--) % contacts_.size();
    // Relaxed: see `note_contact`.
    const int peer = contacts_[host].load(std::memory_order_relaxed) - 1;
    if (peer >= 0 && !lines_.reaches_host(host) && std::ranges::find(running_, peer, &probe::peer) == running_.end()) {
      return peer;
    }
  }
  return -1;
}

void probes::attempt(probe& each) const noexcept {
  each.socket = start_connecting(job_.endpoint(each.peer));
  each.attempt_ends = clock::now() + std::chrono::seconds(1);
  if (each.socket) {
    const linger reset_at_close{1, 0};
    ::setsockopt(each.socket.get(), SOL_SOCKET, SO_LINGER, &reset_at_close, sizeof reset_at_close);
  } else if (errno == EMFILE || errno == ENFILE) {
    // That says nothing about the link.
    each.failures = -1;
  }
}

std::optional<loss> probes::serve() {
  const clock::time_point now = clock::now();
  if (hosts_left_ == 0 && now >= next_sweep_) {
    hosts_left_ = contacts_.size() - 1;
    next_sweep_ = now + job_.link_timeout / 2;
  }
  for (probe& each : running_) {
    if (each.socket) {
      const int state = connection_state(each.socket.get());
      if (state != EINPROGRESS) each.socket.reset();
      if (state == 0) each = {};
    }
    if (each.peer < 0) {
      each.peer = next_target();
      if (each.peer >= 0) attempt(each);
    } else if (now >= each.attempt_ends) {
      if (++each.failures > job_.link_timeout.count()) return loss{job_.link_is_down(each.peer)};
      attempt(each);
    }
  }
  return std::nullopt;
}

void probes::close() noexcept {
  for (probe& each : running_) each.socket.reset();
}

}  // namespace corbel::rt::boot
