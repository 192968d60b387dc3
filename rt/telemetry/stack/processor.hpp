// What a walk of the stack must know of the processor, beyond the packing of a frame_rule.
#pragma once

#include <sys/ucontext.h>

#include <csignal>
#include <cstddef>
#include <cstdint>

#include "rt/telemetry/stack/walk.hpp"

namespace corbel::rt::telemetry::processor {

#if defined(__x86_64__)

constexpr bool has_frame_rules = true;
constexpr bool has_link_register = false;

// DWARF's numbers.
constexpr std::uint64_t bp_register = 6;
constexpr std::uint64_t sp_register = 7;
constexpr std::uint64_t return_register = 16;

// `sp` is that of a frame of the shape `signal`, and `word_at` reads the stack.
template <class Reader>
walk_start interrupted_above(std::uintptr_t sp, Reader word_at) noexcept {
  const auto saved = [&](std::uintptr_t which) {
    return word_at(sp + offsetof(ucontext_t, uc_mcontext.gregs) + (8 * which));
  };
  return {saved(REG_RIP) + 1, saved(REG_RSP), saved(REG_RBP)};
}

inline std::uintptr_t link_of(const walk_start& /*start*/) noexcept { return 0; }
inline std::uintptr_t without_signature(std::uintptr_t return_address) noexcept { return return_address; }

#elif defined(__aarch64__)

constexpr bool has_frame_rules = true;
constexpr bool has_link_register = true;

constexpr std::uint64_t bp_register = 29;
constexpr std::uint64_t sp_register = 31;
constexpr std::uint64_t return_register = 30;

template <class Reader>
walk_start interrupted_above(std::uintptr_t sp, Reader word_at) noexcept {
  const std::uintptr_t context = sp + sizeof(siginfo_t) + offsetof(ucontext_t, uc_mcontext);
  const auto saved = [&](std::uintptr_t which) { return word_at(context + offsetof(mcontext_t, regs) + (8 * which)); };
  return {word_at(context + offsetof(mcontext_t, pc)) + 1, word_at(context + offsetof(mcontext_t, sp)),
          saved(bp_register), saved(return_register)};
}

inline std::uintptr_t link_of(const walk_start& start) noexcept { return start.link; }

// Pointer authentication signs a return address in its top bits. Without that feature, XPACLRI does nothing.
inline std::uintptr_t without_signature(std::uintptr_t return_address) noexcept {
  asm("mov x30, %0\n\thint 7\n\tmov %0, x30" : "+r"(return_address) : : "x30");
  return return_address;
}

#else

// A thread can walk its own stack with the compiler's unwinder, and that is all.
constexpr bool has_frame_rules = false;
constexpr bool has_link_register = false;

constexpr std::uint64_t bp_register = 0;
constexpr std::uint64_t sp_register = 0;
constexpr std::uint64_t return_register = 0;

template <class Reader>
walk_start interrupted_above(std::uintptr_t /*sp*/, Reader /*word_at*/) noexcept {
  return {};
}

inline std::uintptr_t link_of(const walk_start& /*start*/) noexcept { return 0; }
inline std::uintptr_t without_signature(std::uintptr_t return_address) noexcept { return return_address; }

#endif

}  // namespace corbel::rt::telemetry::processor
