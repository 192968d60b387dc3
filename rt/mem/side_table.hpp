// The side table: the site and size of every live block, kept outside the heap so that blocks need no header.
//
// There is one entry for each granule of the heap. An entry belongs to whoever holds the block that starts there, so
// it needs no ordering beyond that with which the program hands the block on.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "rt/mem/segment.hpp"
#include "rt/mem/size_class.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::mem {

struct block_entry {
  static constexpr std::uint16_t not_live = 0;
  static constexpr std::uint16_t direct = 0xffff;

  telemetry::site_id site;  // outlasts the block, for the message about a double free
  std::uint16_t code;       // not_live, direct, or one more than the size of a block that came through a cache

  // Above max_cached_bytes unless the block is live and came through a cache.
  [[nodiscard]] std::size_t cached_bytes() const noexcept { return std::size_t{code} - 1; }
  void set_cached(telemetry::site_id owner, std::size_t bytes) noexcept {
    site = owner;
    code = static_cast<std::uint16_t>(bytes + 1);
  }
};

constexpr std::size_t heap_bytes_per_table_byte = granule / sizeof(block_entry);

// What a direct block, one that bypasses the caches, was asked for with.
struct block_shape {
  std::size_t bytes;
  std::size_t alignment;
};

// A direct block's shape is in the `site` of the four entries after its own, which therefore still read as not live.
constexpr std::size_t min_direct_bytes = 5 * granule;
void set_direct(block_entry* entry, telemetry::site_id site, block_shape shape) noexcept;
void clear_direct(block_entry* entry) noexcept;

// For the entry of a live block of either kind.
block_shape shape_of(const block_entry* entry) noexcept;

// For each chunk of a segment: the entry of address A is at `bias - 1 + A / 4`. The 1 keeps a bias from being zero,
// which marks the other chunks. A table covers whole chunks, so what lies beyond a segment's end reads as not live.
// Relaxed: whoever holds a block got it, by way of jemalloc's locks, from the thread that wrote its chunk's bias.
extern constinit std::array<std::atomic<std::uintptr_t>, chunk_count> table_bias;

inline block_entry* entry_at(std::uintptr_t bias, std::uintptr_t address) noexcept {
  return reinterpret_cast<block_entry*>(bias - 1 + (address / heap_bytes_per_table_byte));
}

// For an address in the heap that is a multiple of the granule.
inline block_entry* entry_of(const void* block) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  return entry_at(table_bias[address >> chunk_bits].load(std::memory_order_relaxed), address);
}

// For any address. False if no block could start there.
inline bool find_entry(const void* pointer, block_entry*& entry) noexcept {
  constexpr std::uintptr_t possible_bits = (std::uintptr_t{1} << address_bits) - granule;
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  if ((address & ~possible_bits) != 0) [[unlikely]]
    return false;
  const std::uintptr_t bias = table_bias[address >> chunk_bits].load(std::memory_order_relaxed);
  entry = entry_at(bias, address);
  return bias != 0;
}

// Maps the entries of a new segment. False if the system refuses.
bool add_side_table(const std::byte* base, std::size_t bytes) noexcept;

// Gives back those pages of the table that describe nothing but this range, which holds no live block.
void discard_entries(const void* start, std::size_t bytes) noexcept;

// The entry of a live block. For any other pointer, says what is wrong with it and ends the process.
block_entry* live_entry_of(const void* pointer, const char* call) noexcept;

// Ends the process unless the live block was asked for with this size.
void require_size(const void* block, const block_entry* entry, std::size_t bytes) noexcept;

}  // namespace corbel::rt::mem
