#include "rt/jit/child.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <gnu/lib-names.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"
#include "rt/base/thread.hpp"

namespace corbel::rt::jit {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_output = std::size_t{64} << 10U;

// The C library's own. libcorbel_preload's would follow the compiler, and report its leaks as the job's.
decltype(&::posix_spawn) unfollowed_spawn() noexcept {
  static void* const library = ::dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD);
  void* const found = library != nullptr ? ::dlsym(library, "posix_spawn") : nullptr;
  return found != nullptr ? reinterpret_cast<decltype(&::posix_spawn)>(found) : &::posix_spawn;
}

// The program's, less what is meant for the job alone, and less what makes a compiler write other files.
std::vector<std::string> child_variables(const std::string& temporary_directory) {
  std::vector<std::string> variables{"LC_ALL=C"};
  if (!temporary_directory.empty()) variables.push_back("TMPDIR=" + temporary_directory);
  for (char* const* each = environ; each != nullptr && *each != nullptr; ++each) {
    const std::string_view entry = *each;
    const std::array dropped{
        "CORBEL_", "LD_PRELOAD=", "LC_ALL=", "TMPDIR=", "DEPENDENCIES_OUTPUT=", "SUNPRO_DEPENDENCIES="};
    if (std::ranges::none_of(dropped, [&](const char* start) { return entry.starts_with(start); })) {
      variables.emplace_back(entry);
    }
  }
  return variables;
}

std::vector<char*> pointers_to(std::span<const std::string> words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// In a process group of its own, so that one signal reaches the compiler's passes too, and Ctrl-C none of them.
pid_t start_child(const child_command& command, int output) {
  const std::vector<std::string> variables = child_variables(command.temporary_directory);
  const std::vector<char*> arguments = pointers_to(command.words);
  const std::vector<char*> environment = pointers_to(variables);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int problem = ::posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  problem |= ::posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
  problem |= ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
#if __GLIBC_PREREQ(2, 34)
  // Peers learn of a locale's death when its sockets close, and not every library sets close-on-exec.
  problem |= ::posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
#endif
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  ::posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  ::posix_spawnattr_setsigdefault(&attributes, &signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t child = 0;
  if (problem == 0) {
    problem = unfollowed_spawn()(&child, arguments[0], &actions, &attributes, arguments.data(), environment.data());
  }
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  errno = problem;
  if (problem != 0) throw_errno("cannot start " + printable(command.words[0]));
  return child;
}

// The program may ignore SIGCHLD, or reap every child itself. So a
// status that has gone counts as a success: what the child was to make will tell.
class running_child {
 public:
  explicit running_child(pid_t pid) noexcept : pid_(pid) {}
  running_child(const running_child&) = delete;
  running_child& operator=(const running_child&) = delete;
  ~running_child() {
    if (pid_ == 0) return;
    ::kill(-pid_, SIGKILL);
    for (const auto limit = clock::now() + 1s; !has_ended() && clock::now() < limit;) ::poll(nullptr, 0, 1);
  }

  bool has_ended() noexcept {
    if (::waitpid(pid_, &status_, WNOHANG) != 0) pid_ = 0;
    return pid_ == 0;
  }

  [[nodiscard]] std::string complaint() const {
    if (WIFSIGNALED(status_)) return fmt::format("was killed by signal {}", WTERMSIG(status_));
    return WEXITSTATUS(status_) == 0 ? "" : fmt::format("exited with status {}", WEXITSTATUS(status_));
  }

 private:
  pid_t pid_;
  int status_ = 0;
};

}  // namespace

child_outcome run_child(const child_command& command) {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("cannot make a pipe for the compiler");
  unique_fd output(ends[0]);
  unique_fd writer(ends[1]);
  running_child child(start_child(command, writer.get()));
  writer.reset();

  child_outcome outcome;
  clock::time_point deadline = clock::now() + command.limit;
  bool is_stopping = false;
  for (bool has_ended = false; clock::now() < deadline;) {
    std::array<pollfd, 2> watched{{{output.get(), POLLIN, 0}, {is_stopping ? -1 : command.stop, POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), has_ended ? 0 : output ? 50 : 1);
    if (watched[1].revents != 0) {
      is_stopping = true;
      deadline = std::min(deadline, clock::now() + command.grace);
    }
    if (watched[0].revents != 0) {
      std::array<char, 4096> buffer;
      const ssize_t got = ::read(output.get(), buffer.data(), buffer.size());
      if (got > 0 && outcome.output.size() < most_output)
        outcome.output.append(buffer.data(), static_cast<size_t>(got));
      if (got == 0) output.reset();
    } else if (has_ended) {
      outcome.complaint = child.complaint();
      return outcome;
    } else {
      // Also while the pipe is open, since a child that the program forked meanwhile may hold its other end.
      has_ended = child.has_ended();
    }
  }
  if (is_stopping) throw job_ended();
  outcome.complaint = fmt::format("did not end in {} s", command.limit.count());
  return outcome;
}

}  // namespace corbel::rt::jit
