// Poison lives in this process's shadow of the heap, so a peer's put or get through its own mapping is not checked.
#include "rt/mem/red_zone.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "rt/base/bytes.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/mem/arena.hpp"
#include "rt/mem/ledger.hpp"

namespace corbel::rt::mem {
namespace {

constexpr std::size_t least_margin = 32;
constexpr std::size_t most_margin = 2048;

// The newest block stays whatever its size.
constexpr std::size_t most_quarantined_blocks = 16384;
constexpr std::size_t most_quarantined_bytes = std::size_t{16} << 20U;

struct held_block {
  void* start;  // jemalloc's
  std::size_t bytes;
  std::size_t alignment;
};

// A queue: `count` blocks from `oldest` on, wrapping round.
struct quarantine_state {
  std::mutex mutex;
  std::array<held_block, most_quarantined_blocks> blocks{};
  std::size_t oldest = 0;
  std::size_t count = 0;
  std::size_t bytes = 0;
};
constinit quarantine_state held;

void release_oldest() noexcept {
  const held_block block = held.blocks[held.oldest];
  held.oldest = (held.oldest + 1) % most_quarantined_blocks;
  --held.count;
  held.bytes -= block.bytes;
  if (sanitizer::has_asan()) __asan_unpoison_memory_region(block.start, block.bytes);
  arena::give(block.start);
  ledger::release(ledger::of_direct(block.bytes, block.alignment));
}

}  // namespace

padded_block::padded_block(block_shape shape) noexcept
    : bytes(std::max(shape.bytes, min_direct_bytes)), alignment(shape.alignment) {
  if (!sanitizer::has_asan()) return;
  const std::size_t margin = std::clamp<std::size_t>(round_up(shape.bytes / 8, granule), least_margin, most_margin);
  before = round_up(margin, alignment);
  bytes = before + round_up(bytes, granule) + margin;
}

void poison_margins(void* block, block_shape shape) noexcept {
  const padded_block padded(shape);
  auto* const start = static_cast<std::byte*>(block);
  if (!sanitizer::has_asan()) return;
  __asan_poison_memory_region(start - padded.before, padded.before);
  __asan_poison_memory_region(start + shape.bytes, padded.bytes - padded.before - shape.bytes);
}

void quarantine(void* block, block_shape shape) noexcept {
  const padded_block padded(shape);
  std::byte* const start = static_cast<std::byte*>(block) - padded.before;
  if (sanitizer::has_asan()) __asan_poison_memory_region(start, padded.bytes);
  const std::lock_guard lock(held.mutex);
  while (held.count == most_quarantined_blocks ||
         (held.count != 0 && held.bytes + padded.bytes > most_quarantined_bytes)) {
    release_oldest();
  }
  held.blocks[(held.oldest + held.count++) % most_quarantined_blocks] = {start, padded.bytes, padded.alignment};
  held.bytes += padded.bytes;
}

void empty_quarantine() noexcept {
  if (!sanitizer::has_asan()) return;
  const std::lock_guard lock(held.mutex);
  while (held.count != 0) release_oldest();
}

std::uint64_t quarantined_bytes() noexcept {
  if (!sanitizer::has_asan()) return 0;
  const std::lock_guard lock(held.mutex);
  return held.bytes;
}

}  // namespace corbel::rt::mem
