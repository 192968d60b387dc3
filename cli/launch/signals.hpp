// The signals that the launcher passes on, and their names.
#pragma once

#include <csignal>
#include <string>

namespace corbel::cli {

// What the front tells the supervisor.
struct signal_notice {
  int number = 0;
  bool from_terminal = false;  // so every locale in the front's process group has it already
};

sigset_t forwarded_signals() noexcept;

// Whether the terminal sent the signal to its whole foreground process group.
bool came_from_terminal(const siginfo_t& info) noexcept;

// Lets a blocked signal take its course in this process, once.
void suffer(int number) noexcept;

constexpr int status_for_signal(int number) noexcept { return 128 + number; }

// "signal 11 (SIGSEGV, Segmentation fault)".
std::string describe_signal(int number);

}  // namespace corbel::cli
