// Processes under test, on pipes that one thread serves with poll.
#include "tests/support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace corbel::test {
namespace {

using std::chrono::steady_clock;

// Below CTest's limit, so that a hang is reported with the process's output.
constexpr std::chrono::seconds patience{100};

int checked(int result, const char* what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

void close_fd(int& fd) noexcept {
  if (fd >= 0) ::close(std::exchange(fd, -1));
}

std::array<int, 2> make_pipe() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  return ends;
}

std::vector<std::string> environment_with(const std::map<std::string, std::string>& given) {
  std::vector<std::string> entries;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string entry = *each;
    if (!entry.starts_with("CORBEL_") && !given.contains(entry.substr(0, entry.find('=')))) entries.push_back(entry);
  }
  for (const auto& [name, value] : given) entries.push_back(std::string(name).append("=").append(value));
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

// Returns the error of posix_spawnp. A `terminal`, if one is named, takes the place of streams[0].
int spawn(pid_t& pid, std::vector<std::string> argv, std::vector<std::string> environment,
          const std::array<int, 3>& streams, const char* terminal) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (terminal != nullptr) {
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, terminal, O_RDWR, 0);
  } else {
    posix_spawn_file_actions_adddup2(&actions, streams[0], STDIN_FILENO);
  }
  posix_spawn_file_actions_adddup2(&actions, streams[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, streams[2], STDERR_FILENO);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int error = ::posix_spawnp(&pid, argv.at(0).c_str(), &actions, &attributes, pointers_to(argv).data(),
                                   pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

// Not under TMPDIR, which may be too long a path for a Unix socket.
scratch_dir::scratch_dir() : path_("/tmp/corbel-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) checked(-1, "mkdtemp");
}

scratch_dir::~scratch_dir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string scratch_dir::write(const std::string& name, std::string_view contents) const {
  const std::filesystem::path file = path_ + "/" + name;
  std::filesystem::create_directories(file.parent_path());
  if (!(std::ofstream(file, std::ios::binary) << contents << std::flush)) checked(-1, file.c_str());
  return file;
}

child::child(const command& what) : name_(what.argv.at(0)), terminal_(what.terminal) {
  std::map<std::string, std::string> env = what.env;
  run_dir_ = env.try_emplace("CORBEL_RUN_DIR", scratch_.path()).first->second;
  // A process that does not read its input must not kill the test.
  (void)std::signal(SIGPIPE, SIG_IGN);

  std::array<int, 3> theirs{-1, -1, -1};
  std::array<char, 64> terminal{};
  if (terminal_) {
    input_ = checked(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), "posix_openpt");
    checked(::unlockpt(input_), "unlockpt");
    ::ptsname_r(input_, terminal.data(), terminal.size());
  } else {
    const std::array<int, 2> ends = make_pipe();
    theirs[0] = ends[0];
    input_ = ends[1];
  }
  ::fcntl(input_, F_SETFL, O_NONBLOCK);
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    const std::array<int, 2> ends = make_pipe();
    streams_[i].fd = ends[0];
    theirs[i + 1] = ends[1];
  }

  const int error = spawn(pid_, what.argv, environment_with(env), theirs, terminal_ ? terminal.data() : nullptr);
  std::ranges::for_each(theirs, close_fd);
  if (error != 0) {
    close_fd(input_);
    for (stream& each : streams_) close_fd(each.fd);
    throw std::system_error(error, std::generic_category(), "cannot start " + name_);
  }
  write(what.input);
}

child::~child() {
  if (!status_) {
    ::kill(-pid_, SIGKILL);
    ::waitpid(pid_, nullptr, 0);
  }
  close_fd(input_);
  for (stream& each : streams_) close_fd(each.fd);
}

void child::give_up(const std::string& why) const {
  const auto tail = [](const std::string& text) {
    return text.substr(std::max<std::size_t>(text.size(), 4000) - 4000);
  };
  throw std::runtime_error(name_ + " " + why + "\noutput:\n" + tail(streams_[0].unread) + "\nerrors:\n" +
                           tail(streams_[1].unread));
}

void child::send_input() {
  if (input_ >= 0 && !unsent_.empty()) {
    const ssize_t sent = ::write(input_, unsent_.data(), unsent_.size());
    if (sent >= 0) {
      unsent_.erase(0, static_cast<std::size_t>(sent));
    } else if (errno != EAGAIN && errno != EINTR) {
      unsent_.clear();
    }
  }
  // To close a terminal would be to hang it up.
  if (input_ends_ && unsent_.empty() && !terminal_) close_fd(input_);
}

void child::transfer(deadline limit) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(limit - steady_clock::now());
  if (left.count() <= 0) give_up("ran out of time");
  std::array<pollfd, 3> watched{
      {{streams_[0].fd, POLLIN, 0}, {streams_[1].fd, POLLIN, 0}, {unsent_.empty() ? -1 : input_, POLLOUT, 0}}};
  if (::poll(watched.data(), watched.size(), static_cast<int>(left.count())) <= 0) return;
  for (std::size_t i = 0; i < streams_.size(); ++i) {
    if (watched[i].revents == 0) continue;
    std::array<char, 16384> buffer{};
    const ssize_t got = ::read(streams_[i].fd, buffer.data(), buffer.size());
    if (got > 0) streams_[i].unread.append(buffer.data(), static_cast<std::size_t>(got));
    if (got == 0) close_fd(streams_[i].fd);
  }
  send_input();
}

std::string child::take_line(stream& from) {
  const deadline limit = steady_clock::now() + patience;
  std::size_t end = 0;
  while ((end = from.unread.find('\n')) == std::string::npos) {
    if (from.fd < 0) give_up("closed a stream before the next line");
    transfer(limit);
  }
  std::string line = from.unread.substr(0, end);
  from.unread.erase(0, end + 1);
  return line;
}

std::string child::read_line() { return take_line(streams_[0]); }
std::string child::read_error_line() { return take_line(streams_[1]); }

void child::write(std::string_view text) {
  unsent_.append(text);
  send_input();
}

void child::close_input() {
  if (terminal_ && !input_ends_) unsent_ += '\x04';
  input_ends_ = true;
  send_input();
}

void child::signal(int number) const {
  if (!status_) checked(::kill(pid_, number), "kill");
}

int child::wait_for_exit() {
  const deadline limit = steady_clock::now() + patience;
  while (!status_) {
    int raw = 0;
    if (checked(::waitpid(pid_, &raw, WNOHANG), "waitpid") == pid_) {
      status_ = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
    } else if (steady_clock::now() < limit) {
      ::poll(nullptr, 0, 1);
    } else {
      give_up("did not exit in time");
    }
  }
  return *status_;
}

outcome child::wait() {
  close_input();
  const deadline limit = steady_clock::now() + patience;
  while (streams_[0].fd >= 0 || streams_[1].fd >= 0) transfer(limit);
  return {wait_for_exit(), std::exchange(streams_[0].unread, {}), std::exchange(streams_[1].unread, {})};
}

outcome run(const command& what) { return child(what).wait(); }

}  // namespace corbel::test
