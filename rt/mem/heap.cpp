// Starting and stopping the heap, the runtime's own blocks, and the C ABI for the heap as a whole.
#include "rt/mem/heap.hpp"

#include <corbel/abi/memory.h>

#include <algorithm>
#include <cstring>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/leakcheck/tracing/tracing.hpp"
#include "rt/mem/arena.hpp"
#include "rt/mem/janitor.hpp"
#include "rt/mem/ledger.hpp"
#include "rt/mem/reclaim.hpp"
#include "rt/mem/segment.hpp"
#include "rt/mem/state.hpp"
#include "rt/mem/supply.hpp"
#include "rt/mem/thread_cache.hpp"
#include "rt/telemetry/page.hpp"

namespace corbel::rt::mem {

constinit std::atomic<bool> heap_open{false};

namespace {

// Other threads' caches go on serving until a stack is empty or full, which does no harm.
bool close_heap() noexcept {
  thread_cache::abandon();
  return heap_open.exchange(false);
}

bool bounds_of_segment(std::uint32_t index, std::uintptr_t& start, std::uintptr_t& end) noexcept {
  const segment* const found = segment_by_id(index + 1);
  if (found == nullptr) return false;
  start = reinterpret_cast<std::uintptr_t>(found->base);
  end = start + found->bytes;
  return true;
}

}  // namespace

void start(const heap_config& config) {
  if (telemetry::records_stacks) leakcheck::set_heap(bounds_of_segment);
  arena::create_all(config.numa_nodes, config.shared);
  ledger::set_limit(config.limit);
  ledger::publish(0);
  heap_open.store(true, std::memory_order_release);
}

void stop() noexcept {
  if (close_heap()) janitor::stop();
}

void detach_after_fork() noexcept {
  close_heap();
  unshare_segments();
}

void set_thread_node(unsigned numa_node) noexcept {
  if (!heap_is_open()) return;
  arena::choose(numa_node);
  if (thread_cache* const cache = thread_cache::mine()) cache->note_arena();
}

void on_thread_idle() noexcept {
  thread_cache* const cache = thread_cache::mine();
  if (cache == nullptr) return;
  cache->spill_all();
  cache->note_spill();
}

void publish_gauges() noexcept {
  if (heap_is_open()) ledger::publish(retained_bytes(ledger::measure_dirty()));
}

void* allocate_internal_slowly(std::size_t bytes) noexcept {
  if (!heap_is_open()) return nullptr;
  if (is_cached({bytes, granule})) return take_cached(class_of(bytes), client::runtime).block;
  return take_direct({bytes, granule}, false, client::runtime).block;
}

void free_internal_slowly(void* block, std::size_t bytes) noexcept {
  if (!heap_is_open()) return;
  if (is_cached({bytes, granule})) return give_cached(block, class_of(bytes));
  give_direct(block, {bytes, granule});
}

}  // namespace corbel::rt::mem

namespace rt = corbel::rt;

corbel_status corbel_memory_describe(corbel_memory_usage* usage) noexcept {
  if (usage == nullptr || usage->size < sizeof usage->size) {
    return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_memory_describe needs a struct whose `size` is set to its size");
  }
  if (!rt::mem::heap_is_open()) return rt::fail_not_running("memory_usage");
  return rt::guarded([usage] {
    rt::mem::publish_gauges();
    const rt::telemetry::report now = rt::telemetry::snapshot();
    const rt::telemetry::locale_memory here = now.memory.empty() ? rt::telemetry::locale_memory{} : now.memory.front();
    const corbel_memory_usage whole{usage->size,   here.live,     std::max(here.peak, here.live),
                                    here.retained, here.resident, here.limit};
    std::memcpy(usage, &whole, std::min(usage->size, sizeof whole));
    return corbel_status{CORBEL_OK};
  });
}

void corbel_release_memory() noexcept {
  if (!rt::mem::heap_is_open()) return;
  rt::mem::drain_all();
  rt::mem::ledger::purge();
  rt::mem::publish_gauges();
}
