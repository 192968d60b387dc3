// Regions. A region is a list of ordinary blocks, so each is counted to its own site and checked like any other.
#include <corbel/abi/memory.h>

#include <array>
#include <atomic>
#include <mutex>
#include <new>
#include <utility>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/base/spin_lock.hpp"
#include "rt/leakcheck/tracing/tracing.hpp"
#include "rt/mem/heap.hpp"
#include "rt/mem/state.hpp"
#include "rt/telemetry/sites.hpp"

namespace rt = corbel::rt;

namespace {

struct list_part {
  list_part* older = nullptr;
  std::size_t count = 0;
  std::array<void*, 62> blocks;
};

corbel_status fail_without_memory() noexcept { return rt::fail(CORBEL_NO_MEMORY, "out of memory for a region"); }

// A scan must see that the region holds its blocks.
void* allocate_part(std::size_t bytes) noexcept {
  void* const part = rt::mem::allocate_internal(bytes);
  if (part != nullptr && rt::telemetry::records_stacks) rt::leakcheck::note_runtime_block(part, bytes);
  return part;
}

void free_part(void* part, std::size_t bytes) noexcept {
  if (rt::telemetry::records_stacks) rt::leakcheck::forget_runtime_block(part);
  rt::mem::free_internal(part, bytes);
}

// The site with the line of `line` and the name of `region`. Each entry has both above the result. Release and acquire:
// whoever finds a site sees its record.
constinit std::array<std::atomic<std::uint64_t>, 1024> region_sites{};

corbel_site site_in_region(corbel_site line, corbel_site region) noexcept {
  using namespace rt::telemetry;
  const std::uint64_t key = std::uint64_t{1} << 32U | std::uint64_t{id_of(region)} << 16U | id_of(line);
  std::atomic<std::uint64_t>& entry = region_sites[(id_of(line) + (37U * id_of(region))) % region_sites.size()];
  if (const std::uint64_t known = entry.load(std::memory_order_acquire); known >> 16U == key) [[likely]]
    return handle_of(static_cast<site_id>(known));
  const site_record& place = site_of(id_of(line));
  const std::string_view name = site_of(id_of(region)).name;
  const site_id made = intern_site(place.file, place.line, name.empty() ? place.name : name, site_kind::region);
  entry.store(key << 16U | made, std::memory_order_release);
  return handle_of(made);
}

}  // namespace

struct corbel_region {
  bool add(void* block) noexcept {
    const std::lock_guard hold(lock);
    if (newest == nullptr || newest->count == newest->blocks.size()) {
      void* const storage = allocate_part(sizeof(list_part));
      if (storage == nullptr) return false;
      auto* const part = new (storage) list_part;
      part->older = std::exchange(newest, part);
    }
    newest->blocks[newest->count++] = block;
    return true;
  }

  corbel_site site;
  void* token;  // an empty block, by which the region itself is reported
  rt::spin_lock lock = {};
  list_part* newest = nullptr;
};

corbel_status corbel_region_create(corbel_region** region, corbel_site site) noexcept {
  *region = nullptr;
  if (!rt::mem::heap_is_open()) return rt::fail_not_running("corbel_region_create");
  void* token = nullptr;
  if (const corbel_status status = corbel_allocate(&token, 0, site_in_region(site, site))) return status;
  void* const storage = allocate_part(sizeof(corbel_region));
  if (storage == nullptr) {
    corbel_deallocate(token);
    return fail_without_memory();
  }
  *region = new (storage) corbel_region{site, token};
  return CORBEL_OK;
}

corbel_status corbel_region_allocate(void** block, corbel_region* region, size_t bytes, size_t alignment,
                                     corbel_site site) noexcept {
  *block = nullptr;
  if (region == nullptr) return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_region_allocate was given a null region");
  const corbel_status status = corbel_allocate_aligned(block, bytes, alignment, site_in_region(site, region->site));
  if (status != CORBEL_OK || region->add(*block)) return status;
  corbel_deallocate(std::exchange(*block, nullptr));
  return fail_without_memory();
}

void corbel_region_destroy(corbel_region* region) noexcept {
  if (region == nullptr || !rt::mem::heap_is_open()) return;
  // Newest first, so that the next region gets the blocks in the same order.
  while (list_part* const part = region->newest) {
    while (part->count != 0) corbel_deallocate(part->blocks[--part->count]);
    region->newest = part->older;
    free_part(part, sizeof(list_part));
  }
  corbel_deallocate(region->token);
  free_part(region, sizeof(corbel_region));
}
