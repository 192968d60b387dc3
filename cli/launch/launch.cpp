// The front process of the launcher.
#include "cli/launch/launch.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>

#include "cli/console.hpp"
#include "cli/launch/descendants.hpp"
#include "cli/launch/findings.hpp"
#include "cli/launch/remains.hpp"
#include "cli/launch/signals.hpp"
#include "cli/launch/start.hpp"
#include "cli/launch/supervisor.hpp"
#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/telemetry/ended_pages.hpp"

namespace corbel::cli {
namespace {

// Set by Corbel::gtest for the job of a death test.
constexpr const char* death_test_variable = "CORBEL_INTERNAL_DEATH_TEST";

void pass_on(int link, signal_notice notice) { ::send(link, &notice, sizeof notice, MSG_DONTWAIT | MSG_NOSIGNAL); }

struct supervisor_end {
  int wait_status = 0;
  bool interrupted = false;  // the user pressed Ctrl-C
};

supervisor_end pass_signals_on(pid_t supervisor, int link, const sigset_t& awaited) {
  supervisor_end end;
  while (::waitpid(supervisor, &end.wait_status, WNOHANG) == 0) {
    siginfo_t info{};
    const int number = ::sigwaitinfo(&awaited, &info);
    if (number < 0 || number == SIGCHLD) continue;
    const bool from_terminal = came_from_terminal(info);
    end.interrupted |= from_terminal && number == SIGINT;
    pass_on(link, {number, from_terminal});
    if (number == SIGTSTP) {
      suffer(SIGTSTP);
      // The shell that resumed this process resumes all that the terminal stopped.
      pass_on(link, {SIGCONT, from_terminal});
    }
  }
  return end;
}

}  // namespace

int launch(job_plan plan) {
  plan.expects_exit = std::getenv(death_test_variable) != nullptr;
  ::unsetenv(death_test_variable);
  reserve_standard_streams();
  const inheritance users = inheritance::of_this_process();
  make_room_for(plan.job.locales);

  sigset_t awaited = forwarded_signals();
  sigaddset(&awaited, SIGCHLD);
  ::sigprocmask(SIG_BLOCK, &awaited, nullptr);
  (void)std::signal(SIGCHLD, SIG_DFL);

  // A shell that execs this command leaves it its children, such as the reader in `> >(tee log)`.
  const std::vector<pid_t> bystanders = list_children();
  adopt_orphans();

  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0)
    rt::throw_errno("cannot make a socket");
  rt::unique_fd near_end(ends[0]);
  rt::unique_fd far_end(ends[1]);
  prepare_findings(plan);
  const pid_t supervisor = ::fork();
  if (supervisor < 0) rt::throw_errno("cannot start a process");
  if (supervisor == 0) {
    near_end.reset();
    const int status = supervise(plan, users, std::move(far_end));
    remove_findings(plan);
    ::_exit(status);
  }
  far_end.reset();

  const supervisor_end end = pass_signals_on(supervisor, near_end.get(), awaited);
  if (WIFSIGNALED(end.wait_status)) {
    end_descendants(rt::clock::now(), bystanders);
    verdict result{status_for_signal(WTERMSIG(end.wait_status)),
                   fmt::format("the job's supervisor was killed by {}, so the job was ended",
                               describe_signal(WTERMSIG(end.wait_status)))};
    const std::string remains = report_remains(plan, {}, result);
    remove_findings(plan);
    rt::telemetry::record_verdict(plan.job.job, result.status, result.message);
    rt::write_to_stderr(fmt::format("{}corbel: {}\n", remains, result.message));
    return result.status;
  }
  // A shell leaves a loop at Ctrl-C only if the command died of it.
  if (end.interrupted && WEXITSTATUS(end.wait_status) == status_for_signal(SIGINT)) suffer(SIGINT);
  return WEXITSTATUS(end.wait_status);
}

}  // namespace corbel::cli
