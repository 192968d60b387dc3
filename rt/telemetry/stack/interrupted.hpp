// Interrupting a thread by a signal, to walk its stack.
#pragma once

#include <sys/types.h>
#include <sys/ucontext.h>

#include "rt/telemetry/stack/walk.hpp"

namespace corbel::rt::telemetry {

// What pthread_getcpuclockid makes, which must not be given a thread that may have ended. A timer on it signals a
// thread only while that runs.
inline clockid_t processor_clock_of(pid_t thread) noexcept {
  return static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3U | 6U);
}

inline walk_start start_of([[maybe_unused]] const ucontext_t& context) noexcept {
#if defined(__x86_64__)
  const auto value = [&](int which) { return static_cast<std::uintptr_t>(context.uc_mcontext.gregs[which]); };
  return {value(REG_RIP) + 1, value(REG_RSP), value(REG_RBP)};
#elif defined(__aarch64__)
  return {context.uc_mcontext.pc + 1, context.uc_mcontext.sp, context.uc_mcontext.regs[29],
          context.uc_mcontext.regs[30]};
#else
  return {};
#endif
}

}  // namespace corbel::rt::telemetry
