// Who polls the transport: workers while they have nothing else to do, and otherwise a thread that sleeps.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>
#include <string_view>
#include <thread>

#include "rt/base/cpu.hpp"
#include "rt/comm/outbox.hpp"
#include "rt/comm/ways.hpp"

namespace corbel::rt::comm {

// Each transport has a progress thread, since no one call sleeps on both. It is in one of three states.
//
//   napping   A worker has polled lately. Messages do not wake the thread, so they cost their senders no system call.
//             A nap ends by itself, since a worker does not say when it turns from polling to computing. Naps get
//             longer while workers spin or keep finding messages, and stop while nothing comes.
//   polling   No worker has, and there is something to do. If a worker sleeps, the thread stays on that free core for a
//             while afterwards, since waking it takes several times as long as a message.
//   asleep    There is nothing to do. The next message wakes it. An idle job uses no CPU.
//
// Only the last must never miss an event, and the transport sees to that. A wrong guess about workers costs one nap.
class progress {
 public:
  progress(const ways& all, outbox& out, bool oversubscribed) noexcept;
  progress(const progress&) = delete;
  progress& operator=(const progress&) = delete;
  ~progress() { stop(); }

  void start();
  void stop() noexcept;

  // From any thread. True if it did anything.
  bool poll() noexcept;

  bool poll_as_worker() noexcept;
  void worker_will_sleep() noexcept;

  // A message is lost, so the job cannot go on. See boot::report_loss.
  void give_up_on(int peer, std::string_view why) noexcept;

 private:
  struct lane {
    // Hints, so they are relaxed except where `nap` says otherwise.
    alignas(cache_line) std::atomic<bool> worker_polled{false};
    std::atomic<bool> had_traffic{false};
    std::atomic<std::uint32_t> napping{0};

    transport* way = nullptr;
    bool may_sleep_beside_pollers = false;  // libfabric's sleep ends at each of their polls
    std::thread thread;

    bool poll() noexcept;
    void nap(clock::duration length) noexcept;
    void end_nap() noexcept;
  };

  void run(lane& own) noexcept;
  [[nodiscard]] bool workers_keep_polling() const noexcept;
  bool poll_own(lane& own) noexcept;
  void linger(lane& own, clock::duration quiet_for) noexcept;

  std::array<lane, 2> storage_;
  std::span<lane> lanes_;
  outbox& out_;
  bool oversubscribed_;

  std::atomic<bool> stopping_{false};
  alignas(cache_line) std::atomic<clock::time_point> latest_find_{};  // a worker's; a hint, and so relaxed
};

}  // namespace corbel::rt::comm
