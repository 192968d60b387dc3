// Regions. A region is a list of ordinary blocks, so each is counted to its own site and checked like any other.
#include <corbel/abi/memory.h>

#include <array>
#include <mutex>
#include <new>
#include <utility>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/base/spin_lock.hpp"
#include "rt/mem/heap.hpp"
#include "rt/mem/state.hpp"

namespace rt = corbel::rt;

namespace {

struct list_part {
  list_part* older = nullptr;
  std::size_t count = 0;
  std::array<void*, 62> blocks;
};

corbel_status fail_without_memory() noexcept { return rt::fail(CORBEL_NO_MEMORY, "out of memory for a region"); }

}  // namespace

struct corbel_region {
  bool add(void* block) noexcept {
    const std::lock_guard hold(lock);
    if (newest == nullptr || newest->count == newest->blocks.size()) {
      void* const storage = rt::mem::allocate_internal(sizeof(list_part));
      if (storage == nullptr) return false;
      auto* const part = new (storage) list_part;
      part->older = std::exchange(newest, part);
    }
    newest->blocks[newest->count++] = block;
    return true;
  }

  rt::spin_lock lock;
  list_part* newest = nullptr;
};

corbel_status corbel_region_create(corbel_region** region) noexcept {
  *region = nullptr;
  if (!rt::mem::heap_is_open()) return rt::fail_not_running("corbel_region_create");
  void* const storage = rt::mem::allocate_internal(sizeof(corbel_region));
  if (storage == nullptr) return fail_without_memory();
  *region = new (storage) corbel_region;
  return CORBEL_OK;
}

corbel_status corbel_region_allocate(corbel_region* region, void** block, size_t bytes, size_t alignment,
                                     corbel_site site) noexcept {
  *block = nullptr;
  if (region == nullptr) return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_region_allocate was given a null region");
  const corbel_status status = corbel_allocate_aligned(block, bytes, alignment, site);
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
    rt::mem::free_internal(part, sizeof(list_part));
  }
  rt::mem::free_internal(region, sizeof(corbel_region));
}
