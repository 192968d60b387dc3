// Where the heap segments of this host's locales, this one's included, appear in this process. Filled on first use.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "rt/comm/address.hpp"
#include "rt/comm/shm/shm.hpp"

namespace corbel::rt::comm {

// Written once, `bytes` last, which is zero until then. A window is never unmapped.
struct alignas(32) window {
  std::byte* base;
  std::uint64_t bytes;
  const notice_board* owners_board;
};

struct window_table {
  // Zero while the job is not running, so that one comparison checks the locale and the state of the job.
  std::atomic<std::uint32_t> locales{0};
  // At [segment * locales + locale]. Most heaps have few segments, so the pages that get touched are few.
  window* windows = nullptr;
};

extern constinit window_table windows __attribute__((visibility("hidden")));

// The window that shows `bytes` at `at`, or null if none does yet.
inline const window* window_on(corbel_gptr at, std::size_t bytes) noexcept {
  // Acquire, both times: the count publishes the table, and a window's size the rest of it.
  const std::size_t locales = windows.locales.load(std::memory_order_acquire);
  if (locale_of(at) >= locales || segment_id_of(at) >= mem::max_segments) [[unlikely]]
    return nullptr;
  window& entry = windows.windows[segment_id_of(at) * locales + locale_of(at)];
  const std::uint64_t size = std::atomic_ref(entry.bytes).load(std::memory_order_acquire);
  if (place_of(at) >= size || bytes > size - place_of(at)) [[unlikely]]
    return nullptr;
  return &entry;
}

// The address of `bytes` at `at`, or null if no window shows them yet.
inline std::byte* through_window(corbel_gptr at, std::size_t bytes) noexcept {
  const window* const shown = window_on(at, bytes);
  return shown != nullptr ? shown->base + place_of(at) : nullptr;
}

// Shows a mapped segment from now on. False if another thread was first.
bool open_window(std::uint32_t locale, std::uint32_t segment, std::span<std::byte> mapping) noexcept;

void open_window_table();
void close_window_table() noexcept;

}  // namespace corbel::rt::comm
