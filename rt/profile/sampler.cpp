// The clock is the wall's. A thread's processor time ticks at 250 Hz at most, and perf's needs a permission that users
// often lack. A tick that finds its thread without a core is counted where the thread lost it.
#include "rt/profile/sampler.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <mutex>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/profile/interrupted_wait.hpp"
#include "rt/profile/sample.hpp"
#include "rt/task/pool.hpp"
#include "rt/task/trail/origin.hpp"
#include "rt/telemetry/stack/interrupted.hpp"
#include "rt/telemetry/stack/processor.hpp"

namespace corbel::rt::profile {
namespace {

namespace trail = task::trail;

struct sampled_worker {
  // Guarded by `sampling_mutex`.
  pid_t thread = 0;
  int starter = -1;            // a timer that starts the next
  std::atomic<int> timer{-1};  // also read by the handler; sequentially consistent, since it is off any hot path
  clock::time_point since;

  // While the handler goes on with a sleep of the program's, ticks pile up in the kernel. A reader adds them itself.
  // Relaxed: one that finds the two out of step is wrong by a tick.
  std::atomic<trail::node_id> sleeps_at{0};
  std::atomic<clock::rep> sleeps_since{0};
};

constinit std::mutex sampling_mutex;
constinit std::array<sampled_worker, max_workers> sampled{};
constinit int samplers = 0;
constinit int tick_signal = 0;
constinit std::atomic<std::chrono::nanoseconds> tick_length{};  // as `timer`

std::span<sampled_worker> all_sampled() noexcept { return std::span(sampled).first(task::pool.workers.size()); }

// All workers of a host tick at the same moments. Where they wait for each other, they then lose that time only once.
bool start_ticks(int timer) noexcept {
  const std::int64_t length = tick_length.load().count();
  const std::int64_t first =
      ((std::chrono::nanoseconds(clock::now().time_since_epoch()).count() / length) + 1) * length;
  const itimerspec regularly{{0, length}, {first / 1'000'000'000, first % 1'000'000'000}};
  return ::syscall(SYS_timer_settime, timer, TIMER_ABSTIME, &regularly, nullptr) == 0;
}

void on_tick(int number, siginfo_t* info, void* interrupted) {
  if (info->si_code != SI_TIMER || (info->si_value.sival_ptr != &sampled && info->si_value.sival_ptr != &samplers)) {
    // Someone else's, which ends the process as it would have without this handler.
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  task::worker* const self = task::this_worker;
  if (self == nullptr || self->is_guest()) return;
  const int saved = errno;
  sampled_worker& own = sampled[static_cast<std::size_t>(self->index)];
  if (info->si_value.sival_ptr == &samplers) start_ticks(own.timer);
  auto& context = *static_cast<ucontext_t*>(interrupted);
  const bool has_ended_wait = has_interrupted_wait(context);
  const bool is_asleep = has_ended_wait || is_after_resumed_wait(context);
  const auto ticks = static_cast<std::uint64_t>(info->si_overrun) + 1;
  const trail::node_id leaf =
      trail::is_profiling() ? take_sample(*self, telemetry::start_of(context), ticks, is_asleep) : 0;
  if (has_ended_wait) {
    own.sleeps_since.store(clock::now().time_since_epoch().count(), std::memory_order_relaxed);
    own.sleeps_at.store(leaf, std::memory_order_relaxed);
    resume_wait(context, number);
    own.sleeps_at.store(0, std::memory_order_relaxed);
  }
  errno = saved;
}

// The handler stays, since a tick may still be on its way when its timer is gone. Programs count their signals up from
// the first, and the census has those above these.
int claim_signal() {
  for (int number = SIGRTMAX - 11; number > SIGRTMAX - 19; --number) {
    struct sigaction action{};
    if (::sigaction(number, nullptr, &action) != 0) continue;
    if (action.sa_sigaction == on_tick) return number;
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_sigaction = on_tick;
    // Not on the alternate stack, which may be the program's and too small.
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigfillset(&action.sa_mask);
    if (::sigaction(number, &action, nullptr) == 0) return number;
  }
  throw failure(CORBEL_BAD_STATE, "cannot take a profile: the program uses all the real-time signals that would serve");
}

// -1, with errno, if it fails.
int make_timer(pid_t thread, clockid_t by, void* token) noexcept {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = tick_signal;
  event.sigev_value.sival_ptr = token;
  event._sigev_un._tid = thread;
  int timer = -1;
  return ::syscall(SYS_timer_create, by, &event, &timer) == 0 ? timer : -1;
}

// Sets errno if it fails.
bool arm(sampled_worker& each) noexcept {
  each.since = clock::now();
  each.timer = make_timer(each.thread, CLOCK_MONOTONIC, &sampled);
  if (each.timer < 0) return false;
  if (!is_in_wait(each.thread)) return start_ticks(each.timer);
  // Nobody knows how much of that wait is left, so it could not be resumed. The ticks start when the thread runs again.
  each.starter = make_timer(each.thread, telemetry::processor_clock_of(each.thread), &samplers);
  const itimerspec soon{{0, 0}, {0, 1'000'000}};
  return each.starter >= 0 && ::syscall(SYS_timer_settime, each.starter, 0, &soon, nullptr) == 0;
}

void disarm_all() noexcept {
  for (sampled_worker& each : all_sampled()) {
    for (const int timer : {std::exchange(each.starter, -1), each.timer.exchange(-1)}) {
      if (timer >= 0) ::syscall(SYS_timer_delete, timer);
    }
    each.sleeps_at.store(0, std::memory_order_relaxed);
  }
  // Relaxed: it publishes nothing.
  trail::profiling.store(0, std::memory_order_relaxed);
}

// If the program blocks every signal for a `sigwait` of its own, the ticks would never come.
void let_ticks_in() noexcept {
  sigset_t own;
  sigemptyset(&own);
  sigaddset(&own, tick_signal);
  pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
}

void enrol(task::worker& self) noexcept {
  const std::lock_guard hold(sampling_mutex);
  sampled_worker& own = sampled[static_cast<std::size_t>(self.index)];
  own.thread = ::gettid();
  if (samplers == 0) return;
  let_ticks_in();
  // If it fails, the profile says that samples are missing.
  arm(own);
}

}  // namespace

void prepare_sampling() {
  task::pool.on_worker_start = enrol;
  enrol(*task::this_worker);
}

std::chrono::nanoseconds start_sampling(unsigned hertz) {
  const std::lock_guard hold(sampling_mutex);
  if (samplers == 0) {
    if (!telemetry::processor::has_frame_rules) {
      throw failure(CORBEL_BAD_STATE, "cannot take a profile on this processor: that needs x86-64 or aarch64");
    }
    if (!trail::open_tree()) throw failure(CORBEL_NO_MEMORY, "cannot take a profile: there is no address space for it");
    tick_signal = claim_signal();
    tick_length = std::chrono::nanoseconds(std::chrono::seconds(1)) / std::max(hertz, 2U);
    if (task::this_worker != nullptr) let_ticks_in();
    // Relaxed: see the field.
    for (task::worker* each : task::pool.workers)
      each->walks_left.store(trail::most_saved_walks, std::memory_order_relaxed);
    // Release: publishes the tree.
    trail::profiling.store(1, std::memory_order_release);
    for (sampled_worker& each : all_sampled()) {
      if (each.thread == 0 || arm(each)) continue;
      const int cause = errno;
      disarm_all();
      errno = cause;
      throw_errno("cannot start the profiler's timer");
    }
  }
  ++samplers;
  return tick_length.load();
}

void stop_sampling() noexcept {
  const std::lock_guard hold(sampling_mutex);
  if (--samplers == 0) disarm_all();
}

std::vector<clock::time_point> sampled_since() {
  const std::lock_guard hold(sampling_mutex);
  std::vector<clock::time_point> all;
  for (const sampled_worker& each : all_sampled()) all.push_back(each.thread != 0 ? each.since : never);
  return all;
}

std::vector<std::uint64_t> read_counts() {
  const std::lock_guard hold(sampling_mutex);
  std::vector<std::uint64_t> counts(trail::end_of_tree());
  // Relaxed: statistics.
  for (trail::node_id id = 1; id < counts.size(); ++id)
    counts[id] = trail::node_at(id).count.load(std::memory_order_relaxed);
  for (const sampled_worker& each : all_sampled()) {
    const trail::node_id leaf = each.sleeps_at.load(std::memory_order_relaxed);
    const clock::duration since(each.sleeps_since.load(std::memory_order_relaxed));
    // The program may have left the handler by a long jump.
    if (leaf == 0 || leaf >= counts.size() || !is_in_wait(each.thread)) continue;
    counts[leaf] += static_cast<std::uint64_t>((clock::now().time_since_epoch() - since) / tick_length.load());
  }
  return counts;
}

}  // namespace corbel::rt::profile
