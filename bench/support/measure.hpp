// What every benchmark program shares: a clock, a check of its result, and the one line that the runner reads.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string_view>

namespace bench {

template <class Work>
double seconds_of(Work&& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Makes the compiler produce `value`, and assume that any memory was read and written.
template <class T>
inline void keep(const T& value) {
  asm volatile("" : : "r,m"(value) : "memory");
}

// A wrong result ends the program, and the runner then shows no time for its row.
inline void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "check failed: %s\n", what);
  std::_Exit(1);
}

// From the kernel's own mark, because getrusage would include what the parent held before exec.
inline long peak_resident_bytes() {
  std::FILE* status = std::fopen("/proc/self/status", "r");
  require(status != nullptr, "/proc/self/status can be read");
  long kib = 0;
  for (char line[256]; kib == 0 && std::fgets(line, sizeof line, status) != nullptr;) {
    if (std::strncmp(line, "VmHWM:", 6) == 0) kib = std::strtol(line + 6, nullptr, 10);
  }
  std::fclose(status);
  return kib * 1024;
}

// Call it once, from one process, after the result was checked.
inline void report(double seconds, double operations) {
  std::printf("{\"seconds\": %.9g, \"operations\": %.17g, \"peak_resident\": %ld}\n", seconds, operations,
              peak_resident_bytes());
  std::fflush(stdout);
}

// Runs `pass` once to warm up, then again and again until the time is long enough to trust, and reports it. For a
// pass that checks its own result, cheaply. Programs that differ thirtyfold in speed thus take equally long.
template <class Pass>
void repeat_and_report(double operations_in_a_pass, Pass&& pass) {
  constexpr double enough_seconds = 0.3;
  pass();
  double seconds = 0;
  double operations = 0;
  while (seconds < enough_seconds) {
    seconds += seconds_of(pass);
    operations += operations_in_a_pass;
  }
  report(seconds, operations);
}

struct named_case {
  std::string_view name;
  void (*run)();
};

// Runs the case that the program's one argument names, and returns the exit status.
inline int run_case(int argc, char** argv, std::initializer_list<named_case> cases) {
  for (const named_case& each : cases) {
    if (argc != 2 || each.name != argv[1]) continue;
    each.run();
    return 0;
  }
  std::fprintf(stderr, "usage: %s CASE, where CASE is one of:", argv[0]);
  for (const named_case& each : cases) {
    std::fprintf(stderr, " %.*s", static_cast<int>(each.name.size()), each.name.data());
  }
  std::fputc('\n', stderr);
  return 2;
}

}  // namespace bench
