// Running another program from a process that has threads, fibers and a launcher. No shell is involved.
#pragma once

#include <chrono>
#include <exception>
#include <span>
#include <string>

namespace corbel::rt::jit {

// Thrown by a wait when the job ends.
struct job_ended : std::exception {};

struct child_command {
  std::span<const std::string> words;  // the first is a path
  std::string temporary_directory;     // or empty
  std::chrono::seconds limit;
  int stop;                            // a descriptor that becomes readable when the job ends
  std::chrono::milliseconds grace{0};  // how long the program may go on after that
};

struct child_outcome {
  std::string complaint;  // such as "exited with status 1"; empty for a success
  std::string output;     // the start of what it wrote to either stream
};

// Throws a failure if it cannot be started. Kills the program and all that it started, if the limit or the job's end
// comes first.
child_outcome run_child(const child_command& command);

}  // namespace corbel::rt::jit
