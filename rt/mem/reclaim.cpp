// When, and from where, cached blocks go back to jemalloc.
#include "rt/mem/reclaim.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "rt/mem/arena.hpp"
#include "rt/mem/red_zone.hpp"
#include "rt/mem/thread_cache.hpp"

namespace corbel::rt::mem {
namespace {

// The heap grows while the depots hold up to this much, or up to this part of it.
constexpr std::uint64_t tolerated_bytes = std::uint64_t{1} << 20U;
constexpr std::uint64_t tolerated_part = 16;

// Less would not be worth the flush that ends a drain.
constexpr std::uint64_t least_drained_bytes = std::uint64_t{256} << 10U;

// Held through a whole sweep, so that `drain_all` does not return while the janitor still has blocks in hand.
constinit std::mutex sweep_mutex;

// Drains `most` blocks, rounded up to whole bundles, and returns their bytes. Follow with arena::finish_batches.
std::uint64_t drain_class(depot& spare, std::size_t size_class, std::size_t most) noexcept {
  std::array<void*, 2 * max_batch> blocks;
  std::size_t drained = 0;
  while (drained < most) {
    // Whole pages first, since any size can then use them.
    std::byte* const page = spare.take_page(size_class);
    const std::size_t count =
        page != nullptr ? list_page(page, size_class, blocks.data()) : spare.take(size_class, blocks.data());
    if (count == 0) break;
    arena::give_batch({blocks.data(), count}, class_bytes(size_class));
    ledger::release(ledger::of_blocks(size_class, count));
    drained += count;
  }
  return drained * class_bytes(size_class);
}

std::uint64_t drain_fullest(std::uint64_t bytes) noexcept {
  depot* fullest = &thread_cache::first()->spare();
  for (thread_cache* cache = thread_cache::first(); cache != nullptr; cache = cache->next()) {
    if (cache->spare().bytes() > fullest->bytes()) fullest = &cache->spare();
  }
  const auto bytes_of = [&](std::size_t size_class) { return fullest->blocks(size_class) * class_bytes(size_class); };
  std::size_t largest = 0;
  for (std::size_t size_class = 1; size_class < class_count; ++size_class) {
    if (bytes_of(size_class) > bytes_of(largest)) largest = size_class;
  }
  return drain_class(*fullest, largest, (bytes / class_bytes(largest)) + 1);
}

}  // namespace

void drain(depot& spare) noexcept {
  std::uint64_t drained = 0;
  for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
    drained += drain_class(spare, size_class, spare.blocks(size_class));
  }
  if (drained != 0) arena::finish_batches();
}

std::uint64_t drain_unneeded() noexcept {
  const std::lock_guard lock(sweep_mutex);
  std::uint64_t drained = 0;
  for (thread_cache* cache = thread_cache::first(); cache != nullptr; cache = cache->next()) {
    for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
      drained += drain_class(cache->spare(), size_class, cache->spare().unneeded_blocks(size_class));
    }
  }
  arena::finish_batches();
  return drained;
}

void drain_before_growth(std::uint64_t bytes) noexcept {
  const std::uint64_t held = ledger::held();
  if (held + bytes <= ledger::peak()) return;
  if (bytes_in_depots() <= std::max(tolerated_bytes, held / tolerated_part)) return;
  // Twice the need, since a page is free only when all its blocks are.
  const std::uint64_t target = std::max(2 * bytes, least_drained_bytes);
  for (std::uint64_t drained = 0, step = 1; drained < target && step != 0; drained += step) {
    step = drain_fullest(target - drained);
  }
  arena::finish_batches();
}

void drain_all() noexcept {
  const std::lock_guard lock(sweep_mutex);
  empty_quarantine();
  if (thread_cache* const own = thread_cache::mine()) own->spill_all();
  for (thread_cache* cache = thread_cache::first(); cache != nullptr; cache = cache->next()) drain(cache->spare());
}

std::uint64_t bytes_in_depots() noexcept {
  std::uint64_t total = 0;
  for (thread_cache* cache = thread_cache::first(); cache != nullptr; cache = cache->next()) {
    total += cache->spare().bytes();
  }
  return total;
}

ledger::amount amount_in_stacks() noexcept {
  ledger::amount total;
  for (const thread_cache* cache = thread_cache::first(); cache != nullptr; cache = cache->next()) {
    const ledger::amount part = cache->stacked();
    total.bytes += part.bytes;
    total.charge += part.charge;
  }
  return total;
}

std::uint64_t retained_bytes(std::uint64_t dirty) noexcept {
  return dirty + bytes_in_depots() + amount_in_stacks().bytes + quarantined_bytes();
}

}  // namespace corbel::rt::mem
