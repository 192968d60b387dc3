// If a signal of the program's ended the call in the same moment, that is as if it had come just before the call, which
// a program must allow for anyway. It need not where the call sets a signal mask, so those are left alone.
#include "rt/profile/interrupted_wait.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "rt/base/file.hpp"
#include "rt/base/peek.hpp"
#include "rt/base/sanitizer.hpp"

namespace corbel::rt::profile {

#if defined(__x86_64__)

namespace {

// `mov $NUMBER, %eax; syscall`
struct [[gnu::packed]] call_instructions {
  std::uint8_t move;
  std::uint32_t number;
  std::array<std::uint8_t, 2> call;
};

// -1 if the code before the interrupted instruction is anything else.
long number_of_call(const ucontext_t& context) noexcept {
  call_instructions code{};
  const auto end = static_cast<std::uintptr_t>(context.uc_mcontext.gregs[REG_RIP]);
  const bool is_call = peek(end - sizeof code, &code, sizeof code) == sizeof code && code.move == 0xb8 &&
                       code.call[0] == 0x0f && code.call[1] == 0x05;
  return is_call ? static_cast<long>(code.number) : -1;
}

constexpr std::array<long, 9> waits{SYS_nanosleep, SYS_clock_nanosleep, SYS_poll,        SYS_ppoll, SYS_select,
                                    SYS_pselect6,  SYS_epoll_wait,      SYS_epoll_pwait, SYS_pause};

// ThreadSanitizer calls a handler at once in the calls that it knows to block. Otherwise it does so later, with a copy
// of the context, when the program has had the call's result. The kernel puts the floating-point state right behind its
// own context, which is smaller than the C library's type. A copy still points there, and so outside itself.
bool is_deferred(const ucontext_t& context) noexcept {
  const auto state = reinterpret_cast<std::uintptr_t>(context.uc_mcontext.fpregs);
  return sanitizer::has_tsan() && state - reinterpret_cast<std::uintptr_t>(&context) >= sizeof context;
}

}  // namespace

bool has_interrupted_wait(const ucontext_t& context) noexcept {
  const auto& registers = context.uc_mcontext.gregs;
  // The instruction leaves its return address in rcx.
  if (registers[REG_RAX] != -EINTR || registers[REG_RCX] != registers[REG_RIP] || is_deferred(context)) return false;
  const long number = number_of_call(context);
  if (number == SYS_ppoll) return registers[REG_R10] == 0;
  if (number == SYS_epoll_pwait) return registers[REG_R8] == 0;
  if (number == SYS_pselect6)
    return registers[REG_R9] == 0 || *reinterpret_cast<const std::uintptr_t*>(registers[REG_R9]) == 0;
  return std::ranges::count(waits, number) != 0;
}

bool is_after_resumed_wait(const ucontext_t& context) noexcept {
  return context.uc_mcontext.gregs[REG_RCX] == ~context.uc_mcontext.gregs[REG_RIP];
}

bool is_in_wait(pid_t thread) noexcept {
  try {
    // It starts with the call's number, or is "running".
    const std::string call = read_file("/proc/self/task/" + std::to_string(thread) + "/syscall").value_or("");
    const long number = std::strtol(call.c_str(), nullptr, 10);
    return number == SYS_restart_syscall || std::ranges::count(waits, number) != 0;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

void resume_wait(ucontext_t& context, int own_signal) noexcept {
  auto& registers = context.uc_mcontext.gregs;
  sigset_t meanwhile = context.uc_sigmask;
  sigaddset(&meanwhile, own_signal);
  sigset_t before;
  const long number = number_of_call(context);
  pthread_sigmask(SIG_SETMASK, &meanwhile, &before);
  const long result = ::syscall(number, registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10],
                                registers[REG_R8], registers[REG_R9]);
  registers[REG_RAX] = result == -1 ? -errno : result;
  // The call has spoilt this register anyway. The tick that was held back then leaves an EINTR of the program's alone.
  registers[REG_RCX] = ~registers[REG_RIP];
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

#else

bool has_interrupted_wait(const ucontext_t& /*context*/) noexcept { return false; }
bool is_after_resumed_wait(const ucontext_t& /*context*/) noexcept { return false; }
bool is_in_wait(pid_t /*thread*/) noexcept { return false; }
void resume_wait(ucontext_t& /*context*/, int /*own_signal*/) noexcept {}

#endif

}  // namespace corbel::rt::profile
