// Threads and futexes on Linux.
#include "rt/base/thread.hpp"

#include <linux/futex.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <csignal>
#include <system_error>
#include <utility>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/shortage.hpp"

namespace corbel::rt {
namespace {

// Counts a thread from inside it, so that it is never counted without existing.
std::atomic<unsigned> own_threads{0};
constinit thread_local bool is_own_thread = false;

class signals_blocked {
 public:
  signals_blocked() noexcept {
    sigset_t blocked;
    sigfillset(&blocked);
    for (const int kept : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGPIPE, SIGPROF}) {
      sigdelset(&blocked, kept);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  signals_blocked(const signals_blocked&) = delete;
  signals_blocked& operator=(const signals_blocked&) = delete;
  ~signals_blocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

int futex_flags(futex_scope scope) noexcept { return scope == futex_scope::locale ? FUTEX_PRIVATE_FLAG : 0; }

}  // namespace

std::thread start_thread(const char* name, std::function<void()> body) {
  const signals_blocked inherited;
  try {
    return std::thread([name, body = std::move(body)] {
      pthread_setname_np(pthread_self(), name);
      is_own_thread = true;
      ++own_threads;
      body();
      --own_threads;
    });
  } catch (const std::system_error& problem) {
    const std::string_view advice = advice_on_limits();
    throw failure(CORBEL_SYSTEM_ERROR,
                  std::string("cannot start the thread ")
                      .append(name)
                      .append(": ")
                      .append(problem.what())
                      .append(advice.empty() ? "\n  Raise the limit on threads: `ulimit -u`, or the cgroup's pids.max."
                                             : advice));
  }
}

bool is_runtime_thread() noexcept { return is_own_thread; }

bool has_foreign_threads() noexcept {
  const unsigned own_before = own_threads;
  struct stat tasks{};
  if (::stat("/proc/self/task", &tasks) != 0) return true;
  // The directory has a link for each thread and two of its own.
  return tasks.st_nlink != own_before + 3 || own_threads != own_before;
}

void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, clock::time_point deadline,
                futex_scope scope) noexcept {
  const std::int64_t nanoseconds = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
  const timespec until{nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  syscall(SYS_futex, &word, FUTEX_WAIT_BITSET | futex_flags(scope), expected, deadline == never ? nullptr : &until,
          nullptr, FUTEX_BITSET_MATCH_ANY);
}

void futex_wake(std::atomic<std::uint32_t>& word, futex_scope scope) noexcept {
  syscall(SYS_futex, &word, FUTEX_WAKE | futex_flags(scope), INT_MAX, nullptr, nullptr, 0);
}

thread_exit_hook::thread_exit_hook(void (*at_exit)(void*)) noexcept {
  if (pthread_key_create(&key_, at_exit) != 0) fatal({"the process has no pthread key left"});
}

}  // namespace corbel::rt
