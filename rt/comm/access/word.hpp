// Accesses to memory that other locales may use at the same moment.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "rt/base/cpu.hpp"

namespace corbel::rt::comm {

inline bool is_aligned_word(const std::byte* at, std::size_t bytes) noexcept {
  return bytes == sizeof(std::uint64_t) && reinterpret_cast<std::uintptr_t>(at) % sizeof(std::uint64_t) == 0;
}

// Keeps a copy in its place among the caller's other accesses, so that a flag of any size can publish data. x86 does
// that by itself.
inline void order_plain_accesses() noexcept {
#if defined(__x86_64__)
  std::atomic_signal_fence(std::memory_order_acq_rel);
#else
  full_fence();
#endif
}

// Both forms end with a locked instruction. Without one, two locales that each put and then get could both miss the
// other's put.
inline void store_bytes(std::byte* target, const void* source, std::size_t bytes) noexcept {
  if (is_aligned_word(target, bytes)) [[likely]] {
    std::uint64_t word = 0;
    std::memcpy(&word, source, sizeof word);
    std::atomic_ref(*reinterpret_cast<std::uint64_t*>(target)).store(word, std::memory_order_seq_cst);
  } else {
    order_plain_accesses();
    std::memmove(target, source, bytes);
    full_fence();
  }
}

inline void load_bytes(void* target, std::byte* source, std::size_t bytes) noexcept {
  if (is_aligned_word(source, bytes)) [[likely]] {
    // Sequentially consistent, to pair with the store above. On x86 it is a plain load.
    const auto word = std::atomic_ref(*reinterpret_cast<std::uint64_t*>(source)).load(std::memory_order_seq_cst);
    std::memcpy(target, &word, sizeof word);
  } else {
    std::memmove(target, source, bytes);
    order_plain_accesses();
  }
}

}  // namespace corbel::rt::comm
