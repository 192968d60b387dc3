// A locale that follows a script, so that tests can stage any ending. It speaks the launch protocol and has no runtime.
//
//   scripted_locale STEP...      A step with "N:" before it is for locale N alone, and must come after `join`.
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <span>

#include "rt/base/log.hpp"
#include "rt/boot/membership.hpp"
#include "rt/telemetry/page.hpp"

namespace {

using namespace corbel::rt;

std::optional<boot::membership> member;

void print(const std::string& line) { write_all(STDOUT_FILENO, line + "\n"); }

[[noreturn]] void hang() {
  for (;;) ::pause();
}

void gather(std::size_t bytes) {
  const auto share_of = [&](int locale) { return std::string(bytes, 'x') + std::to_string(locale); };
  int locale = 0;
  for (const std::string& share : member->all_gather(share_of(member->who().locale))) {
    if (share != share_of(locale++)) fatal({"gathered the wrong bytes"});
  }
}

// Prints each signal until SIGUSR2. Lower numbers are taken first, so whatever was sent before that one is seen.
void report_signals() {
  sigset_t awaited;
  sigemptyset(&awaited);
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGUSR1, SIGUSR2}) sigaddset(&awaited, number);
  ::sigprocmask(SIG_BLOCK, &awaited, nullptr);
  print("ready");
  for (int number = 0; ::sigwait(&awaited, &number) == 0 && number != SIGUSR2;) print(::sigabbrev_np(number));
}

void print_flags() {
  for (const setting& flag : member->who().flags) print(flag.name + "=" + flag.value);
}

// A step is NAME or NAME=NUMBER.
const std::map<std::string, std::function<void(int)>>& steps() {
  static const std::map<std::string, std::function<void(int)>> all{
      {"join", [](int) { member.emplace(); }},
      {"gather", [](int bytes) { gather(static_cast<std::size_t>(bytes)); }},
      {"finish", [](int leaks) { member->finish(leaks != 0); }},
      {"detach", [](int) { member->detach(); }},
      {"page", [](int) { telemetry::open_page(member->who(), 1); }},
      {"flags", [](int) { print_flags(); }},
      {"locale", [](int) { print(std::to_string(member->who().locale)); }},
      {"read", [](int) { (void)std::getchar(); }},
      {"pid", [](int) { print(std::to_string(::getpid())); }},
      {"parent", [](int) { print(std::to_string(::getppid())); }},
      {"signals", [](int) { report_signals(); }},
      {"ignore", [](int number) { (void)std::signal(number, SIG_IGN); }},
      {"raise", [](int number) { (void)std::raise(number); }},
      {"exit", [](int status) { ::_exit(status); }},
      {"hang", [](int) { hang(); }},
  };
  return all;
}

}  // namespace

int main(int argc, char** argv) try {
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  for (std::string step : std::span(argv, static_cast<std::size_t>(argc)).subspan(1)) {
    if (const std::size_t colon = step.find(':'); colon != std::string::npos) {
      if (std::stoi(step) != member->who().locale) continue;
      step.erase(0, colon + 1);
    }
    const std::size_t equals = step.find('=');
    steps().at(step.substr(0, equals))(equals == std::string::npos ? 0 : std::stoi(step.substr(equals + 1)));
  }
} catch (const std::exception& problem) {
  write_to_stderr(fmt::format("{}\n", problem.what()));
  return EXIT_FAILURE;
}
