// Arrays that only their own locale has a record of. Programs make many small ones, so each worker keeps spare slots.
#include <corbel/abi/memory.h>
#include <corbel/abi/task.h>

#include <cstring>

#include "rt/array/distribute.hpp"
#include "rt/array/lifetime.hpp"
#include "rt/array/outcome.hpp"

namespace corbel::rt::array {
namespace {

constexpr int most_spare_slots = 64;

struct spare_slots {
  local_record* first;
  int count;
  int limit;  // 0 until the thread is known to be a worker. Another would take its spares with it when it ends.
};

constinit thread_local spare_slots spares{};

// What is looked up about the site at which this thread last made a small array.
struct known_site {
  corbel_site site;
  corbel_site of_part;  // null until there is one
  std::uint64_t hash;
};

constinit thread_local known_site latest_site{};

[[gnu::noinline]] local_record& take_new_slot() {
  const array_name name = local_arrays.new_name(telemetry::unknown_site);
  try {
    local_record& record = local_arrays.entry_for(name);
    record.slot = name.slot;
    return record;
  } catch (...) {
    local_arrays.give_back(name);
    throw;
  }
}

local_record& take_slot() {
  if (spares.first == nullptr) [[unlikely]]
    return take_new_slot();
  --spares.count;
  return *std::exchange(spares.first, spares.first->next_spare);
}

void give_slot_back(local_record& record) noexcept {
  if (spares.count == spares.limit) [[unlikely]] {
    if (spares.limit != 0 || corbel_this_worker() < 0) return local_arrays.give_back({0, record.slot, 0, 0});
    spares.limit = most_spare_slots;
  }
  ++spares.count;
  record.next_spare = std::exchange(spares.first, &record);
}

[[gnu::noinline]] void learn_site(corbel_site site) noexcept {
  latest_site = {site, telemetry::site_of_kind(site, telemetry::site_kind::array),
                 telemetry::site_of(telemetry::id_of(site)).hash};
}

// The short way, for a few zeros that need no special alignment. False if it has done nothing.
bool create_small(corbel_array& made, std::span<const corbel_range> indices, std::size_t element_bytes,
                  corbel_site site) noexcept {
  local_record* const record = spares.first;
  if (record == nullptr || element_bytes % 32 == 0 || element_bytes >= least_line_aligned) return false;
  std::size_t bytes = element_bytes;
  for (std::size_t d = 0; d < indices.size(); ++d) {
    // Word by word, as the caller has just stored them: a wider load would wait for those stores.
    const std::int64_t first = static_cast<const volatile std::int64_t&>(indices[d].first);
    const std::int64_t last = indices[d].last;
    const std::uint64_t count = static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(first);
    if (last <= first || count >= least_line_aligned || (bytes *= count) >= least_line_aligned) return false;
    record->indices[d] = {first, last};
  }
  if (latest_site.site != site || latest_site.of_part == nullptr) [[unlikely]]
    learn_site(site);
  const std::uint64_t site_hash = latest_site.hash;
  // Taken first, in case allocating lets another task of this thread run.
  take_slot();
  void* const part = corbel_allocate_or_null(bytes, latest_site.of_part);
  if (part == nullptr) [[unlikely]] {
    give_slot_back(*record);
    return false;
  }
  record->site = telemetry::id_of(site);
  record->element_bytes = element_bytes;
  record->objects = nullptr;
  record->part_bytes = bytes;
  record->rank = indices.size();
  // Hidden from GCC, which would clear a block that it knows to be small with a slow string instruction.
  asm("" : "+r"(bytes));
  record->part = static_cast<std::byte*>(std::memset(part, 0, bytes));
  const std::uint64_t generation = ++record->generations | local_bit;
  // Release: publishes the fields.
  record->generation.store(generation, std::memory_order_release);
  // Two words in one store, since that is how the caller will copy them.
  using two_words = std::uint64_t __attribute__((vector_size(16)));
  const std::array place{static_cast<std::uint32_t>(process.locale), record->slot};
  const two_words start{std::bit_cast<std::uint64_t>(place), generation};
  std::memcpy(made.opaque, &start, sizeof start);
  made.opaque[2] = site_hash;
  return true;
}

[[gnu::noinline]] corbel_status create_plain(corbel_array* array, int rank, const corbel_range* indices,
                                             std::size_t element_bytes, const void* fill, corbel_site site) noexcept {
  *array = {};
  return attempt("making an array", [&] {
    if (element_bytes == 0) throw failure(CORBEL_BAD_ARGUMENT, "an array's elements must have at least one byte");
    const std::int64_t elements = count_indices(rank, indices);
    const contents initial{contents::from::fill, {static_cast<const char*>(fill), fill != nullptr ? element_bytes : 0}};
    *array = handle_of(create_local({indices, static_cast<std::size_t>(rank)}, elements, {element_bytes, nullptr},
                                    initial, telemetry::id_of(site)));
  });
}

// False, with nothing done, unless the array lives.
[[gnu::always_inline]] inline bool end_local(std::uint32_t slot, std::uint64_t generation) noexcept {
  local_record* const record = local_arrays.find({static_cast<std::uint32_t>(process.locale), slot, generation, 0});
  if (record == nullptr || !retire(*record, generation)) [[unlikely]]
    return false;
  free_part(*record);
  give_slot_back(*record);
  return true;
}

[[gnu::noinline]] corbel_status destroy_any(corbel_array array, corbel_site site) noexcept {
  return attempt("freeing an array", [&] { destroy(name_of(array), telemetry::id_of(site)); });
}

}  // namespace

array_name create_local(std::span<const corbel_range> indices, std::int64_t elements, element_kind kind,
                        const contents& initial, site_id site) {
  local_record& record = take_slot();
  record.site = site;
  record.element_bytes = kind.bytes;
  record.objects = kind.objects;
  record.rank = indices.size();
  for (std::size_t d = 0; d < indices.size(); ++d) {
    record.indices[d] = {indices[d].first, std::max(indices[d].first, indices[d].last)};
  }
  try {
    make_part(record, elements, initial);
  } catch (...) {
    give_slot_back(record);
    throw;
  }
  const std::uint64_t generation = ++record.generations | local_bit;
  // Release: publishes the fields.
  record.generation.store(generation, std::memory_order_release);
  return {static_cast<std::uint32_t>(process.locale), record.slot, generation, telemetry::site_of(site).hash};
}

void destroy_local(const array_name& name, site_id site) {
  if (!was_made_here(name) || !end_local(name.slot, name.generation)) throw_not_alive(name, site);
}

}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_array_create_local(corbel_array* array, int rank, const corbel_range* indices,
                                        size_t element_bytes, const void* fill, corbel_site site) noexcept {
  if (fill == nullptr && is_running() && rank >= 1 && rank <= CORBEL_MAX_RANK && indices != nullptr &&
      create_small(*array, {indices, static_cast<std::size_t>(rank)}, element_bytes, site)) [[likely]] {
    return CORBEL_OK;
  }
  return create_plain(array, rank, indices, element_bytes, fill, site);
}

corbel_status corbel_array_destroy(corbel_array array, corbel_site site) noexcept {
  const array_name name = name_of(array);
  if (is_local(name) && was_made_here(name) && is_running() && end_local(name.slot, name.generation)) [[likely]]
    return CORBEL_OK;
  return destroy_any(array, site);
}
