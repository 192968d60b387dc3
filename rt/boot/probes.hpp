// Watches the links to hosts that this locale talks to, but has no lifeline to.
//
// Twice in each link timeout it starts a connection to each such host, and resets it as soon as it stands. Having sent
// nothing, it never reaches the process that listens: the kernel answers, and keeps nothing. So a stopped locale passes
// any number of probes, and one that all others talk to needs no descriptor for them.
#pragma once

#include <poll.h>

#include <array>
#include <atomic>
#include <optional>
#include <vector>

#include "rt/base/file.hpp"
#include "rt/base/thread.hpp"
#include "rt/boot/lifelines.hpp"

namespace corbel::rt::boot {

// For one thread, except for `note_contact`.
class probes {
 public:
  // Both outlive this object.
  probes(const directory& job, const lifelines& lines);

  void note_contact(int peer) noexcept;

  void add_descriptors(std::vector<pollfd>& watched) const;
  // When `serve` must be called even if nothing happens.
  [[nodiscard]] clock::time_point next_check() const noexcept;
  std::optional<loss> serve();

  void close() noexcept;

 private:
  // Failed attempts of a second each are counted, and not the time, which also passes while this process is stopped.
  struct probe {
    int peer = -1;  // negative while the slot is free
    unique_fd socket;
    clock::time_point attempt_ends;
    long failures = 0;
  };

  int next_target() noexcept;
  void attempt(probe& each) const noexcept;

  const directory& job_;
  const lifelines& lines_;
  std::vector<std::atomic<int>> contacts_;  // by host: one more than a locale on it that this one talks to, or 0
  std::array<probe, 8> running_;
  std::size_t hosts_left_ = 0;  // in this sweep
  clock::time_point next_sweep_;
};

}  // namespace corbel::rt::boot
