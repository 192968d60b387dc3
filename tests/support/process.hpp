// Starting real processes from a test. Every wait is bounded, and throws if its time runs out.
#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::test {

// A new, private directory, removed with all that is in it.
class scratch_dir {
 public:
  scratch_dir();
  scratch_dir(const scratch_dir&) = delete;
  scratch_dir& operator=(const scratch_dir&) = delete;
  ~scratch_dir();

  [[nodiscard]] const std::string& path() const noexcept { return path_; }

  // Writes the file `name`, making the folders on the way, and returns its path.
  std::string write(const std::string& name, std::string_view contents) const;

 private:
  std::string path_;
};

struct outcome {
  int status = 0;  // 128 + the signal, if one killed the process
  std::string out, err;
};

// The process gets the test's environment without its CORBEL_* variables, a private CORBEL_RUN_DIR, and then `env`.
struct command {
  std::vector<std::string> argv;  // argv[0] is looked up in PATH
  std::map<std::string, std::string> env = {};
  std::string input = {};
  // Standard input is a new controlling terminal instead of a pipe, and `child::write` types on it.
  bool terminal = false;
};

// A running process, which leads a session of its own and starts with every signal at its default.
class child {
 public:
  // Standard input gets `what.input` and stays open.
  explicit child(const command& what);
  child(const child&) = delete;
  child& operator=(const child&) = delete;
  // Kills the process's group, unless it was waited for.
  ~child();

  [[nodiscard]] pid_t pid() const noexcept { return pid_; }
  [[nodiscard]] const std::string& run_dir() const noexcept { return run_dir_; }

  // The next line of standard output or standard error, without its newline. Throws if the stream ends first.
  std::string read_line();
  std::string read_error_line();

  // What does not fit in the pipe is sent during later calls.
  void write(std::string_view text);
  void close_input();
  void signal(int number) const;

  // Waits for the process alone, and reads none of its output.
  int wait_for_exit();

  // Closes the input, and waits for the process and for the end of both streams. Gives what was not read as lines.
  outcome wait();

 private:
  using deadline = std::chrono::steady_clock::time_point;

  struct stream {
    int fd = -1;
    std::string unread;
  };

  void send_input();
  void transfer(deadline limit);
  std::string take_line(stream& from);
  [[noreturn]] void give_up(const std::string& why) const;

  scratch_dir scratch_;
  std::string run_dir_;
  std::string name_;
  pid_t pid_ = -1;
  std::optional<int> status_;
  bool terminal_;
  int input_ = -1;
  std::string unsent_;
  bool input_ends_ = false;
  std::array<stream, 2> streams_;  // output, error
};

// Runs the command to its end.
outcome run(const command& what);

}  // namespace corbel::test
