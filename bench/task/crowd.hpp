// Barriers on a machine with too few cores, where a member that spins keeps out the one it waits for.
//
// `team(body)` runs body(member, members, wait) on all its members at once, and wait() is their barrier.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <string>

#include "bench/support/measure.hpp"

namespace bench {

constexpr long barriers_in_a_pass = 5000;
constexpr std::size_t crowded_members = 8;

template <class Team>
void pass_barriers(Team team) {
  // Relaxed: it is the barrier that must order these.
  struct alignas(128) progress {
    std::atomic<long> round{0};
  };
  std::array<progress, crowded_members> reached;
  team([&](std::size_t member, std::size_t members, auto wait) {
    for (long round = 1; round <= barriers_in_a_pass; ++round) {
      reached.at(member).round.store(round, std::memory_order_relaxed);
      wait();
      require(reached.at((member + 1) % members).round.load(std::memory_order_relaxed) >= round,
              "no member left early");
    }
  });
}

template <class Team>
void time_barriers(Team team) {
  repeat_and_report(barriers_in_a_pass, [&] { pass_barriers(team); });
}

// The case "rival": writes a byte once it is under way, and goes on until nobody reads its output.
template <class Team>
void be_a_rival(Team team) {
  pass_barriers(team);
  require(write(STDOUT_FILENO, "r", 1) == 1, "the rival can say that it runs");
  for (pollfd output{STDOUT_FILENO, 0, 0}; poll(&output, 1, 0) <= 0;) pass_barriers(team);
}

// Times the barriers while a second copy of the program passes its own on the same cores.
template <class Team>
void time_barriers_beside_a_rival(Team team) {
  std::array<int, 2> ends{};
  require(pipe2(ends.data(), O_CLOEXEC) == 0, "a pipe can be made");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  std::string program = "/proc/self/exe";
  std::string name = "rival";
  const std::array<char*, 3> arguments{program.data(), name.data(), nullptr};
  pid_t rival = 0;
  require(posix_spawn(&rival, program.c_str(), &actions, nullptr, arguments.data(), environ) == 0, "the rival starts");
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  char ready = 0;
  require(read(ends[0], &ready, 1) == 1, "the rival runs");

  time_barriers(team);

  close(ends[0]);
  int status = -1;
  require(waitpid(rival, &status, 0) == rival && status == 0, "the rival ran to the end");
}

}  // namespace bench
