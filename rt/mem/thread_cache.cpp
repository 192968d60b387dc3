// The life of a thread's cache, and where an empty stack gets its blocks.
#include "rt/mem/thread_cache.hpp"

#include <algorithm>
#include <mutex>
#include <new>
#include <span>
#include <utility>

#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/thread.hpp"
#include "rt/mem/arena.hpp"
#include "rt/mem/janitor.hpp"
#include "rt/mem/reclaim.hpp"
#include "rt/mem/side_table.hpp"
#include "rt/mem/state.hpp"

namespace corbel::rt::mem {
namespace {

// A thread leaves another this many batches of a class. Without that, two threads whose needs swing a little would
// trade blocks for ever, and end up writing to the same cache lines.
constexpr std::size_t kept_batches = 4;

constinit thread_local thread_cache* my_cache = nullptr;
constinit thread_local bool thread_has_ended = false;

// Release on adding and acquire on reading: a walker sees each cache whole.
constinit std::atomic<thread_cache*> newest_cache{nullptr};

// Relaxed: see block_stacks.
std::size_t count_on(const block_stacks& stacks, std::size_t size_class) noexcept {
  return static_cast<std::size_t>(stacks.top[size_class].load(std::memory_order_relaxed) - stacks.bottom[size_class]);
}

// Returns how many it got: none if all would pass the limit.
std::size_t take_fresh(std::size_t size_class, std::span<void*> blocks) noexcept {
  const ledger::amount wanted = ledger::of_blocks(size_class, blocks.size());
  drain_before_growth(wanted.bytes);
  if (!ledger::reserve(wanted)) return 0;
  const std::size_t taken = arena::take_batch(blocks, class_bytes(size_class));
  if (taken < blocks.size()) ledger::cancel(ledger::of_blocks(size_class, blocks.size() - taken));
  ledger::confirm();
  return taken;
}

void prefetch_for_writing(const void* address) noexcept {
#if defined(__x86_64__)
  // Without -mprfchw the builtin asks only for a shared copy.
  asm("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace

constinit thread_local block_stacks my_stacks;

thread_cache* thread_cache::first() noexcept { return newest_cache.load(std::memory_order_acquire); }

thread_cache* thread_cache::mine() noexcept { return my_cache; }

thread_cache* thread_cache::attach() noexcept {
  if (my_cache != nullptr || thread_has_ended || sanitizer::has_asan()) return my_cache;
  thread_cache* cache = first();
  // Acquire: pairs with the release in at_thread_exit.
  while (cache != nullptr && cache->owned_.exchange(true, std::memory_order_acquire)) cache = cache->next_;
  if (cache == nullptr) {
    cache = new (std::nothrow) thread_cache;
    if (cache == nullptr) return nullptr;
    sanitizer::release(cache);
    cache->next_ = first();
    while (!newest_cache.compare_exchange_weak(cache->next_, cache, std::memory_order_acq_rel)) {
    }
  }
  sanitizer::acquire(cache);
  static const thread_exit_hook empty_at_exit(at_thread_exit);
  empty_at_exit.arm(cache);
  cache->note_arena();
  void** slot = cache->slots_.data();
  for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
    my_stacks.bottom[size_class] = slot;
    slot += 2 * batch_of(size_class);
    my_stacks.end[size_class] = slot;
    set_count(size_class, 0);
  }
  cache->set_stacks(&my_stacks);
  return my_cache = cache;
}

void thread_cache::abandon() noexcept {
  if (thread_cache* const own = std::exchange(my_cache, nullptr)) {
    own->lanes_.abandon();
    // The lock may be held for ever in the child of a fork, where nobody reads the stacks.
    if (!is_forked()) own->set_stacks(nullptr);
  }
  for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
    my_stacks.bottom[size_class] = my_stacks.end[size_class] = nullptr;
    set_count(size_class, 0);
  }
}

void thread_cache::set_stacks(const block_stacks* owners) noexcept {
  const std::lock_guard lock(stacks_lock_);
  stacks_ = owners;
}

void thread_cache::at_thread_exit(void* cache) noexcept {
  thread_has_ended = true;
  if (!heap_is_open()) return abandon();
  auto& ended = *static_cast<thread_cache*>(cache);
  ended.spill_all();
  abandon();
  drain(ended.spare_);
  sanitizer::release(cache);
  ended.owned_.store(false, std::memory_order_release);  // The next owner sees the stacks empty.
}

// Relaxed: see block_stacks.
void thread_cache::set_count(std::size_t size_class, std::size_t count) noexcept {
  my_stacks.top[size_class].store(my_stacks.bottom[size_class] + count, std::memory_order_relaxed);
}
// Relaxed: an old value only sends another thread to a farther depot.
void thread_cache::note_arena() noexcept { arena_.store(arena::chosen(), std::memory_order_relaxed); }

ledger::amount thread_cache::stacked() const noexcept {
  ledger::amount total;
  const std::lock_guard lock(stacks_lock_);
  if (stacks_ == nullptr) return total;
  for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
    const ledger::amount part = ledger::of_blocks(size_class, count_on(*stacks_, size_class));
    total.bytes += part.bytes;
    total.charge += part.charge;
  }
  // All paged classes are charged alike.
  const ledger::amount paged = ledger::of_blocks(0, lanes_.free_bytes() / class_bytes(0));
  return {total.bytes + paged.bytes, total.charge + paged.charge};
}

bool thread_cache::may_take_from(const thread_cache& other, std::size_t size_class) const noexcept {
  const std::size_t kept = &other == this ? 0 : kept_batches * batch_of(size_class);
  if (other.spare_.blocks(size_class) <= kept) return false;
  return other.arena_.load(std::memory_order_relaxed) == arena::chosen();  // See note_arena.
}

// Calls take(cache) for one cache after another, the likeliest first, until it returns true.
template <class Take>
bool thread_cache::find_supplier(Take take) noexcept {
  if (take(*this) || take(*last_supplier_)) return true;
  for (thread_cache* other = first(); other != nullptr; other = other->next_) {
    if (take(*other)) {
      last_supplier_ = other;
      return true;
    }
  }
  return false;
}

bool thread_cache::take_from(thread_cache& other, std::size_t size_class) noexcept {
  if (!may_take_from(other, size_class)) return false;
  const std::size_t taken = other.spare_.take(size_class, my_stacks.bottom[size_class]);
  set_count(size_class, taken);
  if (&other != this) {
    // These blocks and their entries are in the other thread's cache. Ask for them all at once, not one miss at a time.
    for (void* const block : std::span(my_stacks.bottom[size_class], taken)) {
      prefetch_for_writing(entry_of(block));
      prefetch_for_writing(block);
    }
  }
  return taken != 0;
}

bool thread_cache::restock(std::size_t size_class) noexcept {
  return find_supplier([&](thread_cache& other) { return take_from(other, size_class); });
}

std::byte* thread_cache::take_page(std::size_t size_class) noexcept {
  if (std::byte* const page = spare_.take_page(size_class)) return page;
  // A depot with many blocks and no whole page ends the search: those blocks must be used before the heap grows.
  std::byte* page = nullptr;
  const bool found = find_supplier([&](thread_cache& other) {
    if (!may_take_from(other, size_class)) return false;
    page = other.spare_.take_page(size_class);
    return page != nullptr || other.spare_.blocks(size_class) > kept_batches * batch_of(size_class);
  });
  if (found) return page;
  // jemalloc gives blocks in rising order but starts anywhere in a page. So it may take two batches to make up a whole
  // one. What is left over is joined by the next batch.
  std::array<void*, granules_per_page> blocks;
  for (int batch = 0; batch < 2 && page == nullptr; ++batch) {
    const std::size_t taken = take_fresh(size_class, blocks);
    if (taken == 0) break;
    spare_.put_by_page(size_class, {blocks.data(), taken});
    page = spare_.take_page(size_class);
  }
  return page;
}

bool thread_cache::fill(std::size_t size_class) noexcept {
  const std::span<void*> blocks(my_stacks.bottom[size_class], batch_of(size_class));
  const std::size_t taken = take_fresh(size_class, blocks);
  std::ranges::reverse(blocks.first(taken));  // so that they are given out in rising order
  set_count(size_class, taken);
  return taken != 0;
}

void thread_cache::spill(std::size_t size_class) noexcept {
  const std::size_t batch = batch_of(size_class);
  void** const blocks = my_stacks.bottom[size_class];
  spare_.put(size_class, {blocks, batch});
  std::copy_n(blocks + batch, batch, blocks);
  set_count(size_class, batch);
  note_spill();
}

void thread_cache::note_spill() noexcept {
  if (spare_.bytes() >= janitor::worth_waking_for) janitor::wake();
}

void thread_cache::spill_all() noexcept {
  lanes_.close_all(spare_);
  for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
    if (const std::size_t blocks = count_on(my_stacks, size_class); blocks != 0) {
      set_count(size_class, 0);
      spare_.put(size_class, {my_stacks.bottom[size_class], blocks});
    }
  }
}

}  // namespace corbel::rt::mem
