// Accesses to memory that other locales may use at the same moment.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "rt/base/cpu.hpp"

namespace corbel::rt::comm {

inline bool is_aligned_word(const std::byte* at, std::size_t bytes) noexcept {
  return bytes == sizeof(std::uint64_t) && reinterpret_cast<std::uintptr_t>(at) % sizeof(std::uint64_t) == 0;
}

inline bool is_aligned_half_word(const std::byte* at, std::size_t bytes) noexcept {
  return bytes == sizeof(std::uint32_t) && reinterpret_cast<std::uintptr_t>(at) % sizeof(std::uint32_t) == 0;
}

// Whether the bytes are stored and loaded in one piece.
inline bool is_whole(const std::byte* at, std::size_t bytes) noexcept {
  return is_aligned_word(at, bytes) || is_aligned_half_word(at, bytes);
}

template <class T>
T value_at(const void* unaligned) noexcept {
  T value;
  std::memcpy(&value, unaligned, sizeof value);
  return value;
}

template <class T>
std::atomic_ref<T> word_at(std::byte* aligned) noexcept {
  return std::atomic_ref(*reinterpret_cast<T*>(aligned));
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

// The bytes are whole.
template <std::memory_order Order>
void store_whole(std::byte* target, const void* source, std::size_t bytes) noexcept {
  if (bytes == sizeof(std::uint64_t)) [[likely]] {
    word_at<std::uint64_t>(target).store(value_at<std::uint64_t>(source), Order);
  } else {
    word_at<std::uint32_t>(target).store(value_at<std::uint32_t>(source), Order);
  }
}

// Sequentially consistent, to pair with `store_bytes`. On x86 it is a plain load.
inline void load_whole(void* target, std::byte* source, std::size_t bytes) noexcept {
  if (bytes == sizeof(std::uint64_t)) [[likely]] {
    const std::uint64_t word = word_at<std::uint64_t>(source).load(std::memory_order_seq_cst);
    std::memcpy(target, &word, sizeof word);
  } else {
    const std::uint32_t word = word_at<std::uint32_t>(source).load(std::memory_order_seq_cst);
    std::memcpy(target, &word, sizeof word);
  }
}

// As memcpy, where other threads may be writing the same bytes in this way. Each byte gets one of the values.
inline void store_contested(std::byte* target, const char* source, std::size_t bytes) noexcept {
  for (std::size_t done = 0; done < bytes;) {
    const auto store_if_aligned = [&]<class Word>(Word /*kind*/, std::size_t most) {
      if (bytes - done < sizeof(Word) || reinterpret_cast<std::uintptr_t>(target + done) % sizeof(Word) != 0)
        return false;
      const std::size_t words = std::min((bytes - done) / sizeof(Word), most);
#pragma GCC unroll 4
      for (std::size_t word = 0; word < words; ++word, done += sizeof(Word)) {
        // Relaxed: the caller's fence publishes it.
        word_at<Word>(target + done).store(value_at<Word>(source + done), std::memory_order_relaxed);
      }
      return true;
    };
    if (!store_if_aligned(std::uint64_t{}, SIZE_MAX) && !store_if_aligned(std::uint32_t{}, 1))
      store_if_aligned(std::uint8_t{}, 1);
  }
}

// As memmove. On AMD's processors, glibc turns to a loop that is a fifth slower for a copy as large as the core's
// cache. One that is far larger gains from bypassing the cache, and stays whole.
inline void copy_bytes(void* target, const void* source, std::size_t bytes) noexcept {
  constexpr std::size_t piece = std::size_t{256} << 10U;
  constexpr std::size_t most_in_pieces = std::size_t{16} << 20U;
  const auto distance = reinterpret_cast<std::uintptr_t>(target) - reinterpret_cast<std::uintptr_t>(source);
  // Going forwards would overwrite a source that the target starts within.
  if (bytes <= piece || bytes > most_in_pieces || distance < bytes) [[likely]] {
    std::memmove(target, source, bytes);
    return;
  }
  for (std::size_t done = 0; done < bytes; done += piece) {
    std::memmove(static_cast<char*>(target) + done, static_cast<const char*>(source) + done,
                 std::min(piece, bytes - done));
  }
}

// Both forms end with a locked instruction. Without one, two locales that each put and then get could both miss the
// other's put.
inline void store_bytes(std::byte* target, const void* source, std::size_t bytes) noexcept {
  if (is_whole(target, bytes)) [[likely]] {
    store_whole<std::memory_order_seq_cst>(target, source, bytes);
  } else {
    order_plain_accesses();
    copy_bytes(target, source, bytes);
    full_fence();
  }
}

inline void load_bytes(void* target, std::byte* source, std::size_t bytes) noexcept {
  if (is_whole(source, bytes)) [[likely]] {
    load_whole(target, source, bytes);
  } else {
    // Except on x86, a sequentially consistent store just before would not hold back these plain loads.
    order_plain_accesses();
    copy_bytes(target, source, bytes);
    order_plain_accesses();
  }
}

}  // namespace corbel::rt::comm
