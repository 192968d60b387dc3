// The timer's signal is a real-time one that the program does not use. Its handler is set at the first need, and stays.
#include "rt/task/census/sampler.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <string>
#include <thread>

#include "rt/base/file.hpp"
#include "rt/base/peek.hpp"
#include "rt/telemetry/stack/interrupted.hpp"

namespace corbel::rt::task {
namespace {

using namespace std::chrono_literals;

//   vacant --the asker--> the thread's id --that thread's handler--> filling --> filled --the asker--> vacant
// An asker that gives up takes the id back. If it is too late for that, the slot stays taken until the handler is done.
struct sample_slot {
  static constexpr pid_t vacant = 0;
  static constexpr pid_t filling = -1;
  static constexpr pid_t filled = -2;

  std::atomic<pid_t> state;  // sequentially consistent: each change hands over the other fields
  const carrier* running;
  const frame* top;
  telemetry::walk_start start;
  std::size_t bytes;
  std::array<std::byte, std::size_t{32} << 10U> copy;
};
constinit sample_slot the_slot{};

// A function that calls none may keep its saved registers below the stack pointer.
constexpr std::uintptr_t red_zone_bytes = 128;

void on_sample_signal(int number, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &the_slot) {
    // Someone else's, which ends the process as it would have without this handler.
    std::signal(number, SIG_DFL);
    std::raise(number);
    return;
  }
  pid_t self = ::gettid();
  if (!the_slot.state.compare_exchange_strong(self, sample_slot::filling)) return;
  const worker* const own = this_worker;
  the_slot.running = own != nullptr ? own->running : nullptr;
  the_slot.top = own != nullptr ? own->top : nullptr;
  the_slot.start = telemetry::start_of(*static_cast<const ucontext_t*>(context));
  the_slot.bytes = peek(the_slot.start.sp - red_zone_bytes, the_slot.copy.data(), the_slot.copy.size());
  the_slot.state = sample_slot::filled;
}

std::string thread_file(pid_t thread, const char* name) {
  return read_file(fmt::format("/proc/self/task/{}/{}", thread, name)).value_or("");
}

// 0 if there is none. One that the thread blocks could be taken by a `sigwait` of the program's.
int free_signal_for(pid_t thread) {
  const std::string status = thread_file(thread, "status");
  const std::size_t field = status.find("SigBlk:");
  const std::uint64_t blocked = field == std::string::npos ? 0 : std::strtoull(&status[field + 7], nullptr, 16);
  // Programs count up from the first, and Valgrind has the last.
  for (int number = SIGRTMAX - 3; number > SIGRTMAX - 11; --number) {
    struct sigaction action{};
    if ((blocked >> static_cast<unsigned>(number - 1) & 1U) != 0 || ::sigaction(number, nullptr, &action) != 0)
      continue;
    if (action.sa_sigaction == on_sample_signal) return number;
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_sigaction = on_sample_signal;
    action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
    if (::sigaction(number, &action, nullptr) == 0) return number;
  }
  return 0;
}

// Asks a thread to fill the slot, for as long as it lives.
class sample_timer {
 public:
  explicit sample_timer(pid_t thread) : thread_(thread) {
    sigevent event{};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = free_signal_for(thread);
    event.sigev_value.sival_ptr = &the_slot;
    event._sigev_un._tid = thread;
    if (event.sigev_signo == 0 || the_slot.state == sample_slot::filling ||
        ::syscall(SYS_timer_create, telemetry::processor_clock_of(thread), &event, &id_) != 0) {
      id_ = -1;
      return;
    }
    the_slot.state = thread;
    // Long enough not to have passed when it is set: the signal would then be sent from here.
    const itimerspec once{{0, 0}, {0, 1'000'000}};
    ::syscall(SYS_timer_settime, id_, 0, &once, nullptr);
  }
  sample_timer(const sample_timer&) = delete;
  sample_timer& operator=(const sample_timer&) = delete;
  ~sample_timer() {
    if (!is_set()) return;
    ::syscall(SYS_timer_delete, id_);
    the_slot.state.compare_exchange_strong(thread_, sample_slot::vacant);
  }

  [[nodiscard]] bool is_set() const noexcept { return id_ >= 0; }

 private:
  pid_t thread_;
  int id_ = -1;
};

// The file is "running", or else ends with the stack pointer and the next instruction's address.
std::optional<telemetry::walk_start> where_blocked(pid_t thread) {
  const std::string call = thread_file(thread, "syscall");
  const std::size_t last = call.rfind(" 0x");
  const std::size_t before = last == std::string::npos || last == 0 ? std::string::npos : call.rfind(" 0x", last - 1);
  if (before == std::string::npos) return std::nullopt;
  return telemetry::walk_start{std::strtoull(&call[last], nullptr, 16) + 1, std::strtoull(&call[before], nullptr, 16),
                               0};
}

}  // namespace

std::optional<thread_sample> sample_thread(const worker& of, const carrier* running, clock::time_point deadline) {
  const pid_t thread = *peeked(&of.thread_id);
  for (std::optional<sample_timer> timer; *peeked(&of.running) == running; std::this_thread::sleep_for(500us)) {
    if (timer && the_slot.state == sample_slot::filled) {
      if (the_slot.running != running) break;
      return thread_sample{the_slot.top, false, the_slot.start, the_slot.start.sp - red_zone_bytes,
                           std::vector(the_slot.copy.begin(), the_slot.copy.begin() + the_slot.bytes)};
    }
    if (const std::optional<telemetry::walk_start> start = where_blocked(thread)) {
      const frame* const top = *peeked(&of.top);
      if (*peeked(&of.running) != running) break;
      return thread_sample{top, true, *start, 0, {}};
    }
    if (clock::now() >= deadline || (!timer && !timer.emplace(thread).is_set())) break;
  }
  return std::nullopt;
}

}  // namespace corbel::rt::task
