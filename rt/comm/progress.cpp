// The progress thread.
#include "rt/comm/progress.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "rt/base/log.hpp"

namespace corbel::rt::comm {
namespace {

using std::chrono::microseconds;

// Nothing says when a full peer has room again, so a backlog is retried: soon at first, then at a rate that costs
// little. It is never given up, since the peer may only be slow, or stopped in a debugger.
constexpr microseconds first_retry{20};
constexpr microseconds slowest_retry{5000};

constexpr std::chrono::seconds time_for_launcher{5};

}  // namespace

// The end of each nap takes a core from a worker for a moment, which hurts more where many locales share the cores.
progress::progress(transport& way, outbox& out, bool oversubscribed) noexcept
    : way_(way), out_(out), nap_(oversubscribed ? 2000 : 500) {}

void progress::start() {
  thread_ = start_thread("corbel-progress", [this] { run(); });
}

void progress::stop() noexcept {
  if (!thread_.joinable()) return;
  // Relaxed: the interruption publishes it.
  stopping_.store(true, std::memory_order_relaxed);
  end_nap();
  way_.interrupt();
  thread_.join();
}

bool progress::poll() noexcept {
  // This runs in the midst of some task's wait, and must not change that task's errno.
  const int saved_errno = errno;
  const bool received = way_.poll();
  const bool sent = out_.flush();
  errno = saved_errno;
  return received || sent;
}

bool progress::poll_as_worker() noexcept {
  // The look keeps the line shared among workers.
  if (!worker_polled_.load(std::memory_order_relaxed)) worker_polled_.store(true, std::memory_order_relaxed);
  return poll();
}

void progress::worker_will_sleep() noexcept {
  worker_polled_.store(false, std::memory_order_relaxed);
  end_nap();
}

void progress::end_nap() noexcept {
  if (napping_.exchange(0, std::memory_order_acq_rel) != 0) futex_wake(napping_);
}

void progress::give_up_on(int peer, std::string_view why) noexcept {
  const std::lock_guard hold(loss_mutex_);
  if (abort_at_ != never) return;
  loss_ = fmt::format("cannot reach locale {}: {}", peer, why);
  abort_at_ = clock::now() + time_for_launcher;
  way_.interrupt();
}

clock::time_point progress::check_for_loss() noexcept {
  const std::lock_guard hold(loss_mutex_);
  if (abort_at_ != never && clock::now() >= abort_at_) fatal({loss_});
  return abort_at_;
}

void progress::run() noexcept {
  microseconds retry = first_retry;
  while (!stopping_.load(std::memory_order_relaxed)) {
    const clock::time_point abort_at = check_for_loss();
    if (worker_polled_.load(std::memory_order_relaxed)) {
      // Acquire and release, with `end_nap`: a worker that goes to sleep now either ends the nap or prevents it.
      napping_.exchange(1, std::memory_order_acq_rel);
      if (worker_polled_.exchange(false, std::memory_order_relaxed)) futex_wait(napping_, 1, clock::now() + nap_);
      napping_.store(0, std::memory_order_relaxed);
    } else if (poll()) {
      retry = first_retry;
    } else if (out_.has_backlog()) {
      way_.sleep(clock::now() + retry);
      retry = std::min(2 * retry, slowest_retry);
    } else {
      way_.sleep(abort_at);
    }
  }
}

}  // namespace corbel::rt::comm
