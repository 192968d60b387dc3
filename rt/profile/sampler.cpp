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
#include "rt/base/sanitizer.hpp"
#include "rt/profile/interrupted_wait.hpp"
#include "rt/profile/sample.hpp"
#include "rt/task/pool.hpp"
#include "rt/task/trail/origin.hpp"
#include "rt/telemetry/stack/interrupted.hpp"

namespace corbel::rt::profile {
namespace {

namespace trail = task::trail;

struct sampled_worker {
  // Guarded by `sampling_mutex`.
  pid_t thread = 0;
  int timer = 0;
  bool has_timer = false;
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
constinit std::chrono::nanoseconds tick_length{};

std::span<sampled_worker> all_sampled() noexcept { return std::span(sampled).first(task::pool.workers.size()); }

void on_tick(int number, siginfo_t* info, void* interrupted) {
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &sampled) {
    // Someone else's, which ends the process as it would have without this handler.
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  task::worker* const self = task::this_worker;
  if (self == nullptr || self->is_guest()) return;
  const int saved = errno;
  auto& context = *static_cast<ucontext_t*>(interrupted);
  const auto ticks = static_cast<std::uint64_t>(info->si_overrun) + 1;
  const trail::node_id leaf = trail::is_profiling() ? take_sample(*self, telemetry::start_of(context), ticks) : 0;
  // ThreadSanitizer calls a handler later, with a copy of the context.
  if (!sanitizer::has_tsan() && has_interrupted_wait(context)) {
    sampled_worker& own = sampled[static_cast<std::size_t>(self->index)];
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
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    sigfillset(&action.sa_mask);
    if (::sigaction(number, &action, nullptr) == 0) return number;
  }
  throw failure(CORBEL_BAD_STATE, "cannot take a profile: the program uses all the real-time signals that would serve");
}

// Sets errno if it fails.
bool arm(sampled_worker& each) noexcept {
  sigevent event{};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = tick_signal;
  event.sigev_value.sival_ptr = &sampled;
  event._sigev_un._tid = each.thread;
  each.since = clock::now();
  each.has_timer = ::syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &each.timer) == 0;
  const itimerspec regularly{{0, tick_length.count()}, {0, tick_length.count()}};
  return each.has_timer && ::syscall(SYS_timer_settime, each.timer, 0, &regularly, nullptr) == 0;
}

void disarm_all() noexcept {
  for (sampled_worker& each : all_sampled()) {
    if (std::exchange(each.has_timer, false)) ::syscall(SYS_timer_delete, each.timer);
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
  return tick_length;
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
    if (leaf == 0 || leaf >= counts.size()) continue;
    counts[leaf] += static_cast<std::uint64_t>((clock::now().time_since_epoch() - since) / tick_length);
  }
  return counts;
}

}  // namespace corbel::rt::profile
