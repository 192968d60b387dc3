// Accesses to memory that other locales may use at the same moment.
#pragma once

#include <corbel/abi/comm.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "rt/base/cpu.hpp"
#include "rt/base/sanitizer.hpp"

namespace corbel::rt::comm {

// Zero for an unknown type.
constexpr std::size_t size_of(corbel_type type) noexcept {
  if (type == CORBEL_INT64 || type == CORBEL_FLOAT64) return 8;
  return type == CORBEL_INT32 || type == CORBEL_FLOAT32 ? 4 : 0;
}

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

template <class T>
void fetch_add_as(std::byte* target, const void* operand, void* before) noexcept {
  T value{};
  std::memcpy(&value, operand, sizeof value);
  // Sequentially consistent, as the ABI promises.
  value = std::atomic_ref(*reinterpret_cast<T*>(target)).fetch_add(value, std::memory_order_seq_cst);
  if (before != nullptr) std::memcpy(before, &value, sizeof value);
}

// `type` is known, and `target` is aligned for it.
inline void fetch_add_word(std::byte* target, corbel_type type, const void* operand, void* before) noexcept {
  sanitizer::release(target);
  if (type == CORBEL_INT64) [[likely]] {
    fetch_add_as<std::uint64_t>(target, operand, before);
  } else if (type == CORBEL_INT32) {
    fetch_add_as<std::uint32_t>(target, operand, before);
  } else if (type == CORBEL_FLOAT64) {
    fetch_add_as<double>(target, operand, before);
  } else {
    fetch_add_as<float>(target, operand, before);
  }
  sanitizer::acquire(target);
}

}  // namespace corbel::rt::comm
