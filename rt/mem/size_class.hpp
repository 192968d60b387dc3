// The sizes to which small blocks are rounded up. They are jemalloc's own, so it adds no rounding to them.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

namespace corbel::rt::mem {

// Every block starts at a multiple of this.
constexpr std::size_t granule = 16;

// Larger blocks come straight from jemalloc.
constexpr std::size_t max_cached_bytes = 32768;
constexpr std::size_t class_count = 40;

// 16, 32, ... 128, then four steps to each doubling.
constexpr std::size_t class_bytes(std::size_t size_class) noexcept {
  if (size_class < 8) return (size_class + 1) * granule;
  return (5 + (size_class % 4)) << ((size_class / 4) + 3);
}
static_assert(class_bytes(8) == 160 && class_bytes(class_count - 1) == max_cached_bytes);

// How many blocks enter or leave a thread's cache at a time. A power of two, so that threads which fill their caches
// side by side share no cache line, of the blocks or of the side table.
constexpr std::size_t max_batch = 128;
constexpr std::size_t batch_of(std::size_t size_class) noexcept {
  return std::min(std::bit_floor(max_cached_bytes / class_bytes(size_class)), max_batch);
}

inline constexpr auto class_by_granules = [] {
  std::array<std::uint8_t, (max_cached_bytes / granule) + 1> table{};
  std::uint8_t size_class = 0;
  for (std::size_t granules = 0; granules < table.size(); ++granules) {
    if (granules * granule > class_bytes(size_class)) ++size_class;
    table[granules] = size_class;
  }
  return table;
}();

// For bytes <= max_cached_bytes.
constexpr std::size_t class_of(std::size_t bytes) noexcept {
  return class_by_granules[(bytes + granule - 1) / granule];
}

}  // namespace corbel::rt::mem
