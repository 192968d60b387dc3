// Segments: the mappings that the heap grows by, and finding the one that holds an address.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace corbel::rt::mem {

// A segment never moves, changes or goes away.
struct segment {
  std::uint32_t id = 0;  // 1 ... max_segments - 1, in order of making
  std::byte* base = nullptr;
  std::size_t bytes = 0;
  int fd =
      -1;  // -1 if private. A shared heap has private segments too, when the system refuses it a large enough file.
};

constexpr std::uint32_t max_segments = 256;

// The address space is cut into chunks. Each segment starts at the start of one, so no chunk holds parts of two.
constexpr unsigned address_bits = 48;
constexpr unsigned chunk_bits = 28;
constexpr std::size_t chunk_bytes = std::size_t{1} << chunk_bits;
constexpr std::size_t chunk_count = std::size_t{1} << (address_bits - chunk_bits);

struct segment_directory {
  // Written by the thread that grows the heap: a segment's fields first, then with release `last_id` and its chunks.
  // by_id[0] stays empty, so it holds no address.
  std::array<segment, max_segments> by_id;
  std::atomic<std::uint32_t> last_id{0};
};

extern constinit segment_directory segments;
// Used through atomic_ref, like the side table's biases: Clang cannot constant-initialise this many atomics.
extern constinit std::array<std::uint8_t, chunk_count> segment_of_chunk;

inline const segment* segment_by_id(std::uint32_t id) noexcept {
  // Acquire: see segment_directory.
  return id != 0 && id <= segments.last_id.load(std::memory_order_acquire) ? &segments.by_id[id] : nullptr;
}

// Null outside the heap.
inline const segment* segment_of(const void* pointer) noexcept {
  const auto address = reinterpret_cast<std::uintptr_t>(pointer);
  // Acquire: see segment_directory. An address too high for the table wraps, and then fails the comparison below.
  const std::uint8_t id =
      std::atomic_ref(segment_of_chunk[(address >> chunk_bits) % chunk_count]).load(std::memory_order_acquire);
  const segment& found = segments.by_id[id];
  return address - reinterpret_cast<std::uintptr_t>(found.base) < found.bytes ? &found : nullptr;
}

// Maps a segment of `wanted` bytes, or fewer if the system insists, but at least `needed`. Both are whole pages. Null
// on failure. One thread at a time.
const segment* add_segment(std::size_t needed, std::size_t wanted, bool shared) noexcept;

// Gives whole pages of one segment back to the system. They then read as zeros. False on failure.
bool discard_pages(void* start, std::size_t bytes) noexcept;

// For a layer that pins pages. From now on `guard` runs in place of each discard, on any thread and perhaps inside the
// allocator. It unpins the pages and calls `discard` before they can be pinned again, or else returns false.
using discarder = bool (*)(void* start, std::size_t bytes) noexcept;
using discard_guard = bool (*)(void* start, std::size_t bytes, discarder discard) noexcept;
void guard_discards(discard_guard guard) noexcept;

// In the child of a fork: keeps its writes out of the parent's heap.
void unshare_segments() noexcept;

std::size_t page_bytes() noexcept;

}  // namespace corbel::rt::mem
