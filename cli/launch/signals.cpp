// Which signals are forwarded, and where each came from.
#include "cli/launch/signals.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

namespace corbel::cli {

sigset_t forwarded_signals() noexcept {
  sigset_t set;
  sigemptyset(&set);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGABRT, SIGWINCH, SIGTSTP}) {
    sigaddset(&set, number);
  }
  for (int number = SIGRTMIN; number <= SIGRTMAX; ++number) sigaddset(&set, number);
  return set;
}

bool came_from_terminal(const siginfo_t& info) noexcept {
  if (info.si_code != SI_KERNEL) return false;
  // A hang-up goes to the leader of the session alone. The foreground group gets its own when that leader exits.
  if (info.si_signo == SIGHUP) return ::getsid(0) != ::getpid();
  return info.si_signo == SIGINT || info.si_signo == SIGQUIT || info.si_signo == SIGTSTP || info.si_signo == SIGWINCH;
}

void suffer(int number) noexcept {
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  (void)::raise(number);
  ::sigprocmask(SIG_UNBLOCK, &only, nullptr);
  ::sigprocmask(SIG_BLOCK, &only, nullptr);
}

std::string describe_signal(int number) {
  const char* const name = ::sigabbrev_np(number);
  if (name == nullptr) return fmt::format("signal {}", number);
  return fmt::format("signal {} (SIG{}, {})", number, name, ::sigdescr_np(number));
}

}  // namespace corbel::cli
