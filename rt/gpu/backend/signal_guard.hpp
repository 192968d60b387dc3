// Keeping a driver from taking over the process's signals, as PoCL does when it starts and LLVM when it first compiles.
#pragma once

#include <array>
#include <csignal>
#include <cstddef>

namespace corbel::rt::gpu {

// At its end, each handler that a driver has installed meanwhile gives way to the one that was there before. The
// program runs on meanwhile, so what it installs itself stays. The first must be made before any driver is loaded.
class signal_guard {
 public:
  signal_guard();
  signal_guard(const signal_guard&) = delete;
  signal_guard& operator=(const signal_guard&) = delete;
  ~signal_guard();

 private:
  static constexpr std::size_t standard_signals = 32;
  std::array<struct sigaction, standard_signals> before_{};
  // LLVM replaces the thread's, and AddressSanitizer would unmap that one when the thread ends.
  stack_t signal_stack_{};
};

}  // namespace corbel::rt::gpu
