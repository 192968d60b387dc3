// Cutting jemalloc's extents from segments. An extent is never handed back: jemalloc purges it and keeps the addresses.
#include "rt/mem/extent_hooks.hpp"

#include <jemalloc/jemalloc.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "rt/base/bytes.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/mem/segment.hpp"

namespace corbel::rt::mem {
namespace {

// Between these sizes, each of an arena's segments is as large as all its earlier ones together.
constexpr std::size_t first_segment_bytes = std::size_t{32} << 20U;
constexpr std::size_t largest_planned_bytes = std::size_t{64} << 30U;
// A huge page, so that what is skipped never becomes resident.
constexpr std::size_t stagger_step = std::size_t{2} << 20U;

struct arena_source {
  extent_hooks_t hooks;  // first, since its address is all that a hook is given
  bool shared;
  std::size_t mapped_bytes;
  arena_source* next;
};

// The end of a segment that jemalloc has not been given yet.
struct unused_tail {
  const arena_source* owner = nullptr;
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;

  void* cut(std::size_t bytes, std::size_t alignment) noexcept {
    const std::uintptr_t first = round_up(start, alignment);
    if (first > end || end - first < bytes) return nullptr;
    start = first + bytes;
    return reinterpret_cast<void*>(first);
  }
};

constinit std::mutex growth_mutex;
constinit std::size_t large_extents = 0;
constinit std::array<unused_tail, max_segments> tails{};  // by segment id
constinit arena_source* sources = nullptr;                // keeps them in a leak checker's sight

void* cut_extent(arena_source& source, std::size_t bytes, std::size_t alignment) noexcept {
  const std::lock_guard lock(growth_mutex);
  for (unused_tail& tail : tails) {
    if (tail.owner != &source) continue;
    if (void* const extent = tail.cut(bytes, alignment)) return extent;
  }
  // Large arrays get a segment each. Were they all at its start, their addresses would agree in the low 28 bits, from
  // which AMD's first-level cache predicts the way: a loop over three of them would lose a fifth of its speed.
  const std::size_t stagger =
      bytes < first_segment_bytes ? 0 : round_up(++large_extents % 16 * stagger_step, alignment);
  const std::size_t needed = stagger + bytes + (alignment > chunk_bytes ? alignment : 0);
  const std::size_t planned = std::clamp(source.mapped_bytes, first_segment_bytes, largest_planned_bytes);
  const segment* const made = add_segment(needed, std::max(needed, planned), source.shared);
  if (made == nullptr) return nullptr;
  source.mapped_bytes += made->bytes;
  const auto start = reinterpret_cast<std::uintptr_t>(made->base);
  tails[made->id] = {&source, start + stagger, start + made->bytes};
  return tails[made->id].cut(bytes, alignment);
}

void* allocate_extent(extent_hooks_t* hooks, void* required_address, std::size_t bytes, std::size_t alignment,
                      bool* zeroed, bool* committed, unsigned /*arena*/) noexcept {
  if (required_address != nullptr) return nullptr;
  void* const extent = cut_extent(*reinterpret_cast<arena_source*>(hooks), bytes, alignment);
  if (extent == nullptr) return nullptr;
  // A block may hold the only pointer to memory from malloc. By extent, since scanning a hole in a file fills it.
  if (__lsan_register_root_region != nullptr) __lsan_register_root_region(extent, bytes);
  *zeroed = true;
  *committed = true;
  return extent;
}

// These three return false for success.
bool purge_extent(extent_hooks_t* /*hooks*/, void* extent, std::size_t /*extent_bytes*/, std::size_t offset,
                  std::size_t bytes, unsigned /*arena*/) noexcept {
  return !discard_pages(static_cast<std::byte*>(extent) + offset, bytes);
}

bool split_extent(extent_hooks_t* /*hooks*/, void* /*extent*/, std::size_t /*bytes*/, std::size_t /*first_bytes*/,
                  std::size_t /*second_bytes*/, bool /*committed*/, unsigned /*arena*/) noexcept {
  return false;
}

// Two segments may be neighbours here, but are not where a peer maps them.
bool merge_extents(extent_hooks_t* /*hooks*/, void* first, std::size_t /*first_bytes*/, void* second,
                   std::size_t /*second_bytes*/, bool /*committed*/, unsigned /*arena*/) noexcept {
  return segment_of(first) != segment_of(second);
}

}  // namespace

extent_hooks_s* make_extent_hooks(bool shared) {
  extent_hooks_t hooks{};
  hooks.alloc = allocate_extent;
  hooks.purge_forced = purge_extent;
  hooks.split = split_extent;
  hooks.merge = merge_extents;
  const std::lock_guard lock(growth_mutex);
  sources = new arena_source{hooks, shared, 0, sources};
  return &sources->hooks;
}

}  // namespace corbel::rt::mem
