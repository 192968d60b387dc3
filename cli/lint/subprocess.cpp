// Every descriptor is close-on-exec, so a tool that another thread starts holds none of this one's pipes open.
#include "cli/lint/subprocess.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::lint {
namespace {

struct pipe_ends {
  pipe_ends() {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) rt::throw_errno("cannot make a pipe");
    reader.reset(ends[0]);
    writer.reset(ends[1]);
  }

  rt::unique_fd reader;
  rt::unique_fd writer;
};

pid_t spawn_tool(std::vector<std::string>& words, const std::array<int, 3>& streams, const std::string& folder) {
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  for (int target = 0; const int stream : streams) ::posix_spawn_file_actions_adddup2(&actions, stream, target++);
  if (!folder.empty()) ::posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  pid_t child = 0;
  const int refusal = ::posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  ::posix_spawn_file_actions_destroy(&actions);
  if (refusal != 0) {
    errno = refusal;
    rt::throw_errno(rt::printable("cannot run " + words[0] + (folder.empty() ? "" : " in " + folder)));
  }
  return child;
}

// False if the time ran out before both streams had ended.
bool read_streams(std::array<pollfd, 2> streams, const std::array<std::string*, 2>& texts, std::chrono::seconds limit) {
  using clock = std::chrono::steady_clock;
  const clock::time_point deadline = clock::now() + limit;
  std::array<char, 16384> buffer{};
  while (streams[0].fd >= 0 || streams[1].fd >= 0) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - clock::now()).count();
    if (left <= 0) return false;
    if (::poll(streams.data(), streams.size(), static_cast<int>(left)) <= 0) continue;
    for (std::size_t which = 0; which < streams.size(); ++which) {
      if (streams[which].revents == 0) continue;
      const ssize_t got = ::read(streams[which].fd, buffer.data(), buffer.size());
      if (got > 0) {
        texts[which]->append(buffer.data(), static_cast<std::size_t>(got));
      } else if (got == 0 || errno != EINTR) {
        streams[which].fd = -1;
      }
    }
  }
  return true;
}

}  // namespace

tool_output run_tool(std::vector<std::string> words, std::chrono::seconds limit, std::string_view input,
                     const std::string& folder) {
  const rt::unique_fd script(::memfd_create("corbel-lint", MFD_CLOEXEC));
  if (!script || !rt::write_all(script.get(), input) || ::lseek(script.get(), 0, SEEK_SET) != 0) {
    rt::throw_errno("cannot keep a tool's input in memory");
  }
  pipe_ends out;
  pipe_ends err;
  const pid_t child = spawn_tool(words, {script.get(), out.writer.get(), err.writer.get()}, folder);
  out.writer.reset();
  err.writer.reset();

  tool_output result;
  const bool has_ended = read_streams({pollfd{out.reader.get(), POLLIN, 0}, pollfd{err.reader.get(), POLLIN, 0}},
                                      {&result.out, &result.err}, limit);
  if (!has_ended) ::kill(child, SIGKILL);
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!has_ended) {
    throw rt::failure(CORBEL_TIMED_OUT,
                      fmt::format("{} had not ended after {} s", rt::printable(words[0]), limit.count()));
  }
  result.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
  return result;
}

}  // namespace corbel::cli::lint
