// The thread that ends this locale when the job has lost a process or a link, whatever the other threads are doing.
//
// `corbel run` sees every locale's end and ends the others, so under it only the launcher is watched. Other launchers
// may do nothing, or be cut off from a host, so under them the locales watch each other.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "rt/boot/lifelines.hpp"
#include "rt/boot/probes.hpp"

namespace corbel::rt::boot {

struct peer_watch {
  peer_watch(directory known, unique_fd listener)
      : job(std::move(known)), lines(job, std::move(listener)), links(job, lines) {}

  directory job;
  lifelines lines;
  probes links;
};

using rites_function = void (*)(std::string_view cause) noexcept;

// A process has one at a time.
class watchdog {
 public:
  // `channel` is the socket to `corbel run`, or negative. `peers` may be null. `rites` runs before the process is
  // ended.
  watchdog(int channel, std::unique_ptr<peer_watch> peers, rites_function rites);
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;
  ~watchdog();

  // Ends the thread, once every neighbour has connected. With no cause, every locale must have finished; with one, the
  // others end and give it.
  void leave(std::string_view cause) noexcept;
  void detach() noexcept;

  void note_contact(int peer) noexcept;
  void report(std::string_view cause) noexcept;

 private:
  // It may be started again after it has run out of memory.
  void run();
  [[noreturn]] void end_locale(const loss& lost) noexcept;

  int channel_;
  std::unique_ptr<peer_watch> peers_;
  rites_function rites_;
  unique_fd wake_;
  std::thread thread_;

  // What other threads have for the watchdog's.
  struct orders {
    std::optional<std::string> leave_with;
    std::string reported;
    clock::time_point reported_at = never;
  };
  std::mutex mutex_;
  orders orders_;
};

}  // namespace corbel::rt::boot
