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
#include <optional>
#include <string>

#include "rt/base/file.hpp"
#include "rt/base/peek.hpp"
#include "rt/base/sanitizer.hpp"

namespace corbel::rt::profile {
namespace {

struct system_call {
  long number;
  std::array<long, 6> arguments;
};

#if defined(SYS_poll)
constexpr std::array<long, 9> waits{SYS_nanosleep, SYS_clock_nanosleep, SYS_poll,        SYS_ppoll, SYS_select,
                                    SYS_pselect6,  SYS_epoll_wait,      SYS_epoll_pwait, SYS_pause};
#else
constexpr std::array<long, 5> waits{SYS_nanosleep, SYS_clock_nanosleep, SYS_ppoll, SYS_pselect6, SYS_epoll_pwait};
#endif

// Each processor has three functions. `call_cut_short` gives the call that has just failed with EINTR, if all of it can
// be told. `leave_result` also leaves a mark, so that the tick that was held back leaves an EINTR of the program's
// alone. `has_mark` finds that.
//
// ThreadSanitizer calls a handler at once in the calls that it knows to block. Otherwise it does so later, with a copy
// of the context, when the program has had the call's result. Such a copy shows no call.
#if defined(__x86_64__)

// `mov $NUMBER, %eax; syscall`
struct [[gnu::packed]] call_instructions {
  std::uint8_t move;
  std::uint32_t number;
  std::array<std::uint8_t, 2> call;
};

std::optional<system_call> call_cut_short(const ucontext_t& context) noexcept {
  const auto& registers = context.uc_mcontext.gregs;
  // The instruction leaves its return address in rcx.
  if (registers[REG_RAX] != -EINTR || registers[REG_RCX] != registers[REG_RIP]) return std::nullopt;
  // The kernel puts the floating-point state right behind its own context, which is smaller than the C library's type.
  // A copy still points there, and so outside itself.
  const auto state = reinterpret_cast<std::uintptr_t>(context.uc_mcontext.fpregs);
  if (sanitizer::has_tsan() && state - reinterpret_cast<std::uintptr_t>(&context) >= sizeof context)
    return std::nullopt;

  call_instructions code{};
  const auto end = static_cast<std::uintptr_t>(registers[REG_RIP]);
  const bool is_call = peek(end - sizeof code, &code, sizeof code) == sizeof code && code.move == 0xb8 &&
                       code.call[0] == 0x0f && code.call[1] == 0x05;
  if (!is_call) return std::nullopt;
  return system_call{code.number,
                     {registers[REG_RDI], registers[REG_RSI], registers[REG_RDX], registers[REG_R10], registers[REG_R8],
                      registers[REG_R9]}};
}

// The call has spoilt rcx anyway.
void leave_result(ucontext_t& context, long result) noexcept {
  context.uc_mcontext.gregs[REG_RAX] = result;
  context.uc_mcontext.gregs[REG_RCX] = ~context.uc_mcontext.gregs[REG_RIP];
}

bool has_mark(const ucontext_t& context) noexcept {
  return context.uc_mcontext.gregs[REG_RCX] == ~context.uc_mcontext.gregs[REG_RIP];
}

#elif defined(__aarch64__)

// The result has taken the first argument's place, in x0. The C library sets up a call by a run of moves, ending in
// `mov x8, #NUMBER; svc #0`. The move to x0 is from a constant, or from a register that still holds the value.
std::optional<long> first_argument(const mcontext_t& saved) noexcept {
  std::array<std::uint32_t, 8> code{};
  if (peek(saved.pc - sizeof code, code.data(), sizeof code) != sizeof code || code[7] != 0xd400'0001U ||
      code[6] != (0xd280'0008U | saved.regs[8] << 5U)) {
    return std::nullopt;
  }
  std::uint32_t overwritten = 1U | 1U << 8U;
  for (std::size_t at = 6; at-- > 0;) {
    const std::uint32_t move = code[at];
    const bool is_constant = (move & 0x7fe0'0000U) == 0x5280'0000U;
    if (!is_constant && (move & 0x7fe0'ffe0U) != 0x2a00'03e0U) break;
    const std::uint32_t target = move & 31U;
    const std::uint32_t source = move >> 16U & 31U;
    overwritten |= 1U << target;
    if (target != 0) continue;
    if (is_constant) return move >> 5U & 0xffffU;
    if (source == 31 || (overwritten >> source & 1U) != 0) break;
    return static_cast<long>(move >> 31U != 0 ? saved.regs[source] : saved.regs[source] & 0xffff'ffffU);
  }
  return std::nullopt;
}

std::optional<system_call> call_cut_short(const ucontext_t& context) noexcept {
  const mcontext_t& saved = context.uc_mcontext;
  const auto value = [&](int which) { return static_cast<long>(saved.regs[which]); };
  if (value(0) != -EINTR || saved.regs[8] > 0xffff) return std::nullopt;
  // The kernel's own context lies on the stack, between the interrupted code and its handler.
  const auto place = reinterpret_cast<std::uintptr_t>(&context);
  const auto own_frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  if (sanitizer::has_tsan() && (place < own_frame || place > saved.sp)) return std::nullopt;
  const std::optional<long> first = first_argument(saved);
  if (!first) return std::nullopt;
  return system_call{value(8), {*first, value(1), value(2), value(3), value(4), value(5)}};
}

// A call spoils no register but x0. But x8 was loaded for this one, and the kernel reads only its lower half.
void leave_result(ucontext_t& context, long result) noexcept {
  context.uc_mcontext.regs[0] = static_cast<std::uint64_t>(result);
  context.uc_mcontext.regs[8] |= ~context.uc_mcontext.pc << 32U;
}

bool has_mark(const ucontext_t& context) noexcept {
  return context.uc_mcontext.regs[8] >> 32U == (~context.uc_mcontext.pc & 0xffff'ffffU);
}

#else

// `start_sampling` refuses such a processor.
std::optional<system_call> call_cut_short(const ucontext_t& /*context*/) noexcept { return std::nullopt; }
void leave_result(ucontext_t& /*context*/, long /*result*/) noexcept {}
bool has_mark(const ucontext_t& /*context*/) noexcept { return false; }

#endif

}  // namespace

bool has_interrupted_wait(const ucontext_t& context) noexcept {
  const std::optional<system_call> call = call_cut_short(context);
  if (!call) return false;
  const auto& [number, arguments] = *call;
  if (number == SYS_ppoll) return arguments[3] == 0;
  if (number == SYS_epoll_pwait) return arguments[4] == 0;
  if (number == SYS_pselect6) return arguments[5] == 0 || *reinterpret_cast<const std::uintptr_t*>(arguments[5]) == 0;
  return std::ranges::count(waits, number) != 0;
}

bool is_after_resumed_wait(const ucontext_t& context) noexcept { return has_mark(context); }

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
  const std::optional<system_call> call = call_cut_short(context);
  if (!call) return;
  const auto& [number, given] = *call;
  sigset_t meanwhile = context.uc_sigmask;
  sigaddset(&meanwhile, own_signal);
  sigset_t before;
  pthread_sigmask(SIG_SETMASK, &meanwhile, &before);
  const long result = ::syscall(number, given[0], given[1], given[2], given[3], given[4], given[5]);
  leave_result(context, result == -1 ? -errno : result);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

}  // namespace corbel::rt::profile
