// The ledger's counters.
#include "rt/mem/ledger.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "rt/base/bytes.hpp"
#include "rt/base/cpu.hpp"
#include "rt/mem/arena.hpp"
#include "rt/mem/janitor.hpp"
#include "rt/mem/side_table.hpp"
#include "rt/telemetry/page.hpp"

namespace corbel::rt::mem::ledger {
namespace {

// Sequentially consistent throughout, which costs a read-modify-write nothing more. Only `unpurged` relies on it: see
// janitor::wake.
struct alignas(cache_line) counters {
  std::uint64_t limit = unlimited;  // set before any thread allocates
  std::atomic<std::uint64_t> held{0};
  std::atomic<std::uint64_t> charged{0};
  std::atomic<std::uint64_t> peak{0};
  std::atomic<std::uint64_t> unpurged{0};  // released since jemalloc last had no dirty page: a bound on those, for free
  std::atomic<std::uint64_t> retained{0};  // as last published
};
constinit counters books;

constexpr std::size_t huge_page = std::size_t{2} << 20U;
constexpr std::size_t negligible_rounding_from = 16 * huge_page;

// jemalloc adds a page to a large block to stagger its start, and the block's entries may take another.
std::size_t large_overhead() noexcept { return 2 * page_bytes(); }

}  // namespace

amount of_blocks(std::size_t size_class, std::size_t count) noexcept {
  const std::size_t bytes = class_bytes(size_class);
  const std::size_t overhead = bytes < arena::first_large_bytes ? bytes / heap_bytes_per_table_byte : large_overhead();
  return {count * bytes, count * (bytes + overhead)};
}

amount of_direct(std::size_t bytes, std::size_t alignment) noexcept {
  const std::size_t page = page_bytes();
  // However small it is, such a block keeps the next one out of its part of a huge page.
  if (alignment > page) bytes = std::max(bytes, std::min(alignment, huge_page));
  const std::size_t padded = round_up(bytes, std::min(alignment, page));
  if (padded <= max_cached_bytes) return of_blocks(class_of(padded), 1);
  // jemalloc rounds up by as much as a quarter. Nobody touches that part, but a huge page makes some of it resident.
  const std::size_t pages = round_up(bytes, page);
  const std::size_t step = pages < negligible_rounding_from ? std::min(std::bit_floor(pages) / 4, huge_page) : page;
  return {pages, round_up(pages, step) + large_overhead()};
}

void set_limit(std::uint64_t bytes) noexcept { books.limit = bytes == 0 ? unlimited : bytes; }
std::uint64_t limit() noexcept { return books.limit; }

bool reserve(amount wanted, std::uint64_t allowance) noexcept {
  const std::uint64_t most = books.limit + std::min(allowance, unlimited - books.limit);
  // Not add and take back: for that moment, one absurd request would make other threads' fail.
  std::uint64_t before = books.charged;
  do {
    if (before + wanted.charge > most) return false;
  } while (!books.charged.compare_exchange_weak(before, before + wanted.charge));
  books.held += wanted.bytes;
  const std::uint64_t unpurged = books.unpurged;
  if (unpurged >= janitor::worth_waking_for && before + wanted.charge + unpurged > books.limit) purge();
  return true;
}

void confirm() noexcept {
  const std::uint64_t now = books.held;
  for (std::uint64_t highest = books.peak; highest < now;) {
    if (books.peak.compare_exchange_weak(highest, now)) return publish(books.retained);
  }
}

void cancel(amount reserved) noexcept {
  books.held -= reserved.bytes;
  books.charged -= reserved.charge;
}

void release(amount freed) noexcept {
  cancel(freed);
  if ((books.unpurged += freed.charge) >= janitor::worth_waking_for) janitor::wake();
}

std::uint64_t held() noexcept { return books.held; }
std::uint64_t charged() noexcept { return books.charged; }
std::uint64_t peak() noexcept { return books.peak; }

void purge() noexcept {
  books.unpurged = 0;
  arena::purge();
}

std::uint64_t measure_dirty() noexcept {
  std::uint64_t before = books.unpurged;
  const std::uint64_t dirty = arena::dirty_bytes();
  // If more was released meanwhile, the old bound stays: it is too high, which is safe.
  if (dirty == 0) books.unpurged.compare_exchange_strong(before, 0);
  return dirty;
}

void publish(std::uint64_t retained) noexcept {
  books.retained = retained;
  // Two threads may write in either order. The one that wrote an old peak sees the new one and writes again.
  for (std::uint64_t written = unlimited; written != books.peak;) {
    written = books.peak;
    telemetry::publish_memory({written, retained, books.limit == unlimited ? 0 : books.limit});
    full_fence();
  }
}

}  // namespace corbel::rt::mem::ledger
