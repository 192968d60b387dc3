// Where a walk starts for code that a signal has interrupted.
#pragma once

#include <sys/ucontext.h>

#include "rt/telemetry/stack/walk.hpp"

namespace corbel::rt::telemetry {

inline walk_start start_of([[maybe_unused]] const ucontext_t& context) noexcept {
#if defined(__x86_64__)
  const auto value = [&](int which) { return static_cast<std::uintptr_t>(context.uc_mcontext.gregs[which]); };
  return {value(REG_RIP) + 1, value(REG_RSP), value(REG_RBP)};
#elif defined(__aarch64__)
  return {context.uc_mcontext.pc + 1, context.uc_mcontext.sp, context.uc_mcontext.regs[29]};
#else
  return {};
#endif
}

}  // namespace corbel::rt::telemetry
