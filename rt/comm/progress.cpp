// The progress thread.
#include "rt/comm/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "rt/base/shortage.hpp"
#include "rt/boot/loss.hpp"
#include "rt/task/poller.hpp"

namespace corbel::rt::comm {
namespace {

using std::chrono::microseconds;

// Nothing says when a full peer has room again, so a backlog is retried: soon at first, then at a rate that costs
// little. It is never given up, since the peer may only be slow, or stopped in a debugger.
constexpr microseconds first_retry{20};
constexpr microseconds slowest_retry{5000};

// The end of each nap takes a core from a worker for a moment: 35 us in some virtual machines. It hurts more where many
// locales share the cores. A message may wait for as long as a nap, so long ones are only for a locale that mostly
// spins, or whose workers keep finding messages.
constexpr microseconds short_nap{500};
constexpr microseconds crowded_nap{2000};
constexpr microseconds longest_nap{4000};
constexpr unsigned finds_between_clocks = 8;
constexpr microseconds recent_find{250};
// After this many without a message, one wake-up costs less than going on.
constexpr int most_quiet_naps = 4;

// libfabric serves puts and gets without a word, so a poll cannot tell that more are coming. A sleep that ends soon
// can, and the thread then lingers for longer. "Soon" allows for the wake-up itself, which is slow in a virtual
// machine.
constexpr microseconds brief_sleep{250};
constexpr microseconds shortest_linger{50};
constexpr microseconds longest_linger{12800};

// The look keeps the line shared among workers.
void raise_hint(std::atomic<bool>& hint) noexcept {
  if (!hint.load(std::memory_order_relaxed)) hint.store(true, std::memory_order_relaxed);
}

}  // namespace

progress::progress(const ways& all, outbox& out, bool oversubscribed) noexcept
    : out_(out), oversubscribed_(oversubscribed) {
  std::size_t count = 0;
  for (transport* const way : {all.near.get(), all.far.get()}) {
    if (way != nullptr) storage_[count++].way = way;
  }
  lanes_ = std::span(storage_).first(count);
  storage_.front().may_sleep_beside_pollers = all.near != nullptr;
}

void progress::start() {
  for (lane& each : lanes_) each.thread = start_thread("corbel-progress", [this, &each] { run(each); });
}

void progress::stop() noexcept {
  // Relaxed: the interruption publishes it.
  stopping_.store(true, std::memory_order_relaxed);
  for (lane& each : lanes_) {
    if (!each.thread.joinable()) continue;
    each.end_nap();
    each.way->interrupt();
    each.thread.join();
  }
}

bool progress::poll() noexcept {
  // This runs in the midst of some task's wait, and must not change that task's errno.
  const int saved_errno = errno;
  bool moved = false;
  for (lane& each : lanes_) moved = each.poll() || moved;
  moved = out_.flush() || moved;
  errno = saved_errno;
  return moved;
}

bool progress::poll_as_worker() noexcept {
  for (lane& each : lanes_) raise_hint(each.worker_polled);
  if (!poll()) return false;
  static constinit thread_local unsigned finds = 0;
  if (++finds % finds_between_clocks == 0) latest_find_.store(clock::now(), std::memory_order_relaxed);
  return true;
}

bool progress::workers_keep_polling() const noexcept {
  return task::has_spinning_worker() || clock::now() - latest_find_.load(std::memory_order_relaxed) < recent_find;
}

void progress::worker_will_sleep() noexcept {
  for (lane& each : lanes_) {
    each.worker_polled.store(false, std::memory_order_relaxed);
    each.end_nap();
  }
}

bool progress::lane::poll() noexcept {
  const bool received = way->poll();
  if (received) raise_hint(had_traffic);
  return received;
}

void progress::lane::nap(clock::duration length) noexcept {
  // Acquire and release, with `end_nap`: a worker that goes to sleep now either ends the nap or prevents it.
  napping.exchange(1, std::memory_order_acq_rel);
  if (worker_polled.exchange(false, std::memory_order_relaxed)) futex_wait(napping, 1, clock::now() + length);
  napping.store(0, std::memory_order_relaxed);
}

void progress::lane::end_nap() noexcept {
  if (napping.exchange(0, std::memory_order_acq_rel) != 0) futex_wake(napping);
}

void progress::give_up_on(int peer, std::string_view why) noexcept {
  boot::report_loss(insist("there is no memory to tell that a locale cannot be reached",
                           [&] { return fmt::format("cannot reach locale {}: {}{}", peer, why, advice_on_limits()); }));
}

bool progress::poll_own(lane& own) noexcept {
  const bool received = own.poll();
  return out_.flush() || received;
}

// Until nothing has come for that long, or a worker wakes and wants the core.
void progress::linger(lane& own, clock::duration quiet_for) noexcept {
  const int free_cores = oversubscribed_ ? 0 : task::sleeping_workers();
  if (free_cores == 0) return;
  constexpr int polls_between_clocks = 64;
  int eager = 0;
  for (clock::time_point end = clock::now() + quiet_for;;) {
    bool moved = false;
    for (int polls = 0; polls < polls_between_clocks; ++polls) {
      if (task::sleeping_workers() < free_cores) return;
      if (poll_own(own)) {
        moved = true;
        eager = task::eager_polls;
      } else if (eager > 0) {
        --eager;
      } else {
        relax_cpu();
      }
    }
    const clock::time_point now = clock::now();
    if (moved) end = now + quiet_for;
    if (now >= end || own.worker_polled.load(std::memory_order_relaxed) || stopping_.load(std::memory_order_relaxed))
      return;
  }
}

void progress::run(lane& own) noexcept {
  microseconds patience = shortest_linger;
  microseconds retry = first_retry;
  const microseconds usual_nap = oversubscribed_ ? crowded_nap : short_nap;
  microseconds spinners_nap = usual_nap;
  int quiet_naps = 0;
  while (!stopping_.load(std::memory_order_relaxed)) {
    if (own.had_traffic.exchange(false, std::memory_order_relaxed) || out_.has_backlog() ||
        !own.may_sleep_beside_pollers) {
      quiet_naps = 0;
    }
    if (quiet_naps == most_quiet_naps) own.worker_polled.store(false, std::memory_order_relaxed);
    if (quiet_naps < most_quiet_naps && own.worker_polled.load(std::memory_order_relaxed)) {
      const bool spins = workers_keep_polling();
      spinners_nap = std::clamp(spins ? 2 * spinners_nap : spinners_nap / 2, usual_nap, longest_nap);
      own.nap(spins ? spinners_nap : usual_nap);
      ++quiet_naps;
    } else if (poll_own(own)) {
      retry = first_retry;
    } else if (out_.has_backlog()) {
      own.way->sleep(clock::now() + retry);
      retry = std::min(2 * retry, slowest_retry);
    } else {
      const clock::time_point start = clock::now();
      own.way->sleep(never);
      patience = clock::now() - start < brief_sleep ? std::min(2 * patience, longest_linger)
                                                    : std::max(patience / 4, shortest_linger);
      linger(own, patience);
    }
  }
}

}  // namespace corbel::rt::comm
