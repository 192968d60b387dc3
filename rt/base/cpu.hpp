// The few things that depend on the processor, each with a portable twin.
#pragma once

#include <atomic>
#include <cstddef>

namespace corbel::rt {

constexpr std::size_t cache_line = 64;

// Tells the core that the caller spins.
inline void relax_cpu() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb" ::: "memory");
#else
  std::atomic_signal_fence(std::memory_order_seq_cst);
#endif
}

// Orders earlier stores before later loads.
inline void full_fence() noexcept {
#if defined(__x86_64__)
  // A third of the cost of mfence. It aims below the stack pointer, so that a following `ret` does not wait for it.
  asm volatile("lock addl $0, -132(%%rsp)" ::: "memory", "cc");
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

}  // namespace corbel::rt
