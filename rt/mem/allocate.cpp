// The C ABI for blocks. Each call has a fast path that takes no lock and makes no call, and leaves by a jump otherwise.
#include <corbel/abi/memory.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/mem/block_stacks.hpp"
#include "rt/mem/side_table.hpp"
#include "rt/mem/state.hpp"
#include "rt/mem/supply.hpp"
#include "rt/telemetry/counters.hpp"

namespace corbel::rt::mem {
namespace {

using telemetry::site_id;

[[gnu::noinline]] corbel_status allocate_slowly(void** block, std::size_t bytes, site_id site, std::size_t alignment,
                                                bool zeroed) noexcept {
  *block = nullptr;
  if (!heap_is_open()) return fail_not_running("allocate");
  if (!std::has_single_bit(alignment)) {
    return guarded([&] {
      return fail(CORBEL_BAD_ARGUMENT, fmt::format("the alignment {} at {} is not a power of two", alignment,
                                                   telemetry::describe_site(site)));
    });
  }
  const block_shape shape{bytes, std::max(alignment, granule)};
  const bool cached = is_cached(shape);
  const supplied got =
      cached ? take_cached(class_of(bytes), client::program) : take_direct(shape, zeroed, client::program);
  if (got.block == nullptr) return refuse(shape, site, got.over_limit);
  if (cached) {
    *entry_of(got.block) = block_entry::cached(site, bytes, class_of(bytes));
    if (zeroed) std::memset(got.block, 0, bytes);
  } else {
    set_direct(entry_of(got.block), site, shape);
  }
  telemetry::count_allocation(site, bytes);
  *block = got.block;
  return CORBEL_OK;
}

[[gnu::noinline]] void* allocate_slowly_or_null(std::size_t bytes, site_id site) noexcept {
  void* block = nullptr;
  allocate_slowly(&block, bytes, site, granule, false);
  return block;
}

// Null until the thread has counted something at a site of this group. Having the row before anything is changed lets
// a fast path give up with a jump, and so need no stack frame.
telemetry::format::memory_row* rows_near(site_id site) noexcept {
  return telemetry::detail::own_rows->memory[site / telemetry::detail::sites_per_record];
}

[[gnu::always_inline]] inline bool allocate_quickly(void*& block, std::size_t bytes, site_id site) noexcept {
  if (bytes > max_cached_bytes) [[unlikely]]
    return false;
  const std::size_t size_class = class_of(bytes);
  auto* const rows = rows_near(site);
  if (rows == nullptr || !my_stacks->pop(size_class, block)) [[unlikely]]
    return false;
  telemetry::detail::add(rows[site % telemetry::detail::sites_per_record].allocated, bytes);
  *entry_of(block) = block_entry::cached(site, bytes, size_class);
  return true;
}

// Whether any block of the size's class will do. This covers `new T` for most T; is_cached knows further cases.
bool is_plainly_aligned(std::size_t bytes, std::size_t alignment) noexcept {
  if ((alignment & (alignment - 1)) != 0 || alignment - 1 >= 64) return false;
  return alignment <= granule || (bytes != 0 && (bytes & (alignment - 1)) == 0);
}

// `bytes` is the size that the caller gave, if any.
[[gnu::noinline]] void deallocate_slowly(void* block, std::size_t bytes, bool sized) noexcept {
  if (block == nullptr || !heap_is_open()) return;
  block_entry* const entry = live_entry_of(block, "deallocate");
  if (sized) require_size(block, entry, bytes);
  const block_shape shape = shape_of(entry);
  telemetry::count_free(entry->site(), shape.bytes);
  // The entry is cleared first: once the block is given back, it may be another thread's.
  if (entry->is_direct()) {
    clear_direct(entry);
    give_direct(block, shape);
  } else {
    *entry = block_entry::not_live(entry->site());
    give_cached(block, class_of(shape.bytes));
  }
}

template <bool Sized>
[[gnu::always_inline]] inline bool deallocate_quickly(void* block, std::size_t given_bytes) noexcept {
  block_entry* entry = nullptr;
  if (!find_entry(block, entry)) [[unlikely]]
    return false;
  const block_entry found = *entry;
  std::size_t bytes = 0;
  std::size_t size_class = 0;
  if (!found.read_cached(bytes, size_class) || (Sized && bytes != given_bytes)) [[unlikely]]
    return false;
  auto* const rows = rows_near(found.site());
  if (rows == nullptr || !my_stacks->push(size_class, block)) [[unlikely]]
    return false;
  *entry = block_entry::not_live(found.site());
  telemetry::detail::add(rows[found.site() % telemetry::detail::sites_per_record].freed, bytes);
  return true;
}

bool resize_in_place(void* block, block_entry* entry, std::size_t bytes, site_id site) noexcept {
  const block_shape old = shape_of(entry);
  const site_id old_site = entry->site();
  if (entry->is_direct()) {
    if (!resize_direct(block, old, {bytes, old.alignment})) return false;
    set_direct(entry, site, {bytes, old.alignment});
  } else {
    if (bytes > max_cached_bytes || class_of(bytes) != class_of(old.bytes)) return false;
    *entry = block_entry::cached(site, bytes, class_of(bytes));
  }
  telemetry::count_free(old_site, old.bytes);
  telemetry::count_allocation(site, bytes);
  return true;
}

}  // namespace
}  // namespace corbel::rt::mem

namespace mem = corbel::rt::mem;
using corbel::rt::telemetry::id_of;

corbel_status corbel_allocate(void** block, size_t bytes, corbel_site site) noexcept {
  if (mem::allocate_quickly(*block, bytes, id_of(site))) [[likely]]
    return CORBEL_OK;
  return mem::allocate_slowly(block, bytes, id_of(site), mem::granule, false);
}

void* corbel_allocate_or_null(size_t bytes, corbel_site site) noexcept {
  if (void* block = nullptr; mem::allocate_quickly(block, bytes, id_of(site))) [[likely]]
    return block;
  return mem::allocate_slowly_or_null(bytes, id_of(site));
}

corbel_status corbel_allocate_aligned(void** block, size_t bytes, size_t alignment, corbel_site site) noexcept {
  if (mem::is_plainly_aligned(bytes, alignment) && mem::allocate_quickly(*block, bytes, id_of(site))) [[likely]]
    return CORBEL_OK;
  return mem::allocate_slowly(block, bytes, id_of(site), alignment, false);
}

corbel_status corbel_allocate_zeroed(void** block, size_t bytes, size_t alignment, corbel_site site) noexcept {
  if (mem::is_plainly_aligned(bytes, alignment) && mem::allocate_quickly(*block, bytes, id_of(site))) [[likely]] {
    std::memset(*block, 0, bytes);
    return CORBEL_OK;
  }
  return mem::allocate_slowly(block, bytes, id_of(site), alignment, true);
}

corbel_status corbel_reallocate(void** block, size_t bytes, corbel_site site) noexcept {
  if (*block == nullptr) return corbel_allocate(block, bytes, site);
  if (!mem::heap_is_open()) return corbel::rt::fail_not_running("reallocate");
  mem::block_entry* const entry = mem::live_entry_of(*block, "reallocate");
  if (mem::resize_in_place(*block, entry, bytes, id_of(site))) return CORBEL_OK;
  void* moved = nullptr;
  if (const corbel_status status = corbel_allocate(&moved, bytes, site); status != CORBEL_OK) return status;
  std::memcpy(moved, *block, std::min(bytes, mem::shape_of(entry).bytes));
  corbel_deallocate(*block);
  *block = moved;
  return CORBEL_OK;
}

void corbel_deallocate(void* block) noexcept {
  if (!mem::deallocate_quickly<false>(block, 0)) mem::deallocate_slowly(block, 0, false);
}

void corbel_deallocate_sized(void* block, size_t bytes) noexcept {
  if (!mem::deallocate_quickly<true>(block, bytes)) mem::deallocate_slowly(block, bytes, true);
}
