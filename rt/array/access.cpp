// Reaching an array's elements: one by one, in runs, or through a view of this locale's part.
#include "rt/array/access.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rt/base/error.hpp"
#include "rt/comm/access/atomics.hpp"
#include "rt/comm/access/rma.hpp"

namespace corbel::rt::array {
namespace {

[[gnu::cold]] corbel_status fail_out_of_range(const array_entry& entry, std::int64_t first, std::size_t count,
                                              site_id site) noexcept {
  return guarded([&] {
    const std::string what =
        count == 1 ? fmt::format("index {} is", first) : fmt::format("{} elements from index {} reach", count, first);
    return fail(CORBEL_OUT_OF_RANGE, fmt::format("{} outside {}, which has the indices {}\n  created at {}, used at {}",
                                                 what, describe_array(entry.site), format_range(entry.layout.indices),
                                                 telemetry::describe_site(entry.site), telemetry::describe_site(site)));
  });
}

[[gnu::cold]] corbel_status fail_other_type(const array_entry& entry, site_id site) noexcept {
  return guarded([&] {
    return fail(CORBEL_BAD_ARGUMENT,
                fmt::format("atomic at {}: its type does not suit {}, whose elements have {} bytes",
                            telemetry::describe_site(site), describe_array(entry.site), entry.element_bytes));
  });
}

// Calls `transfer(entry, where, bytes before it, bytes)` for each locale's run of the elements.
template <class Transfer>
corbel_status for_each_run(const corbel_array& array, std::int64_t first, std::size_t count, site_id site,
                           Transfer transfer) noexcept {
  const array_entry* const entry = find_array(name_of(array));
  if (entry == nullptr) [[unlikely]]
    return fail_not_alive(name_of(array), site);
  const distribution& layout = entry->layout;
  if (count > 0 && (!layout.contains(first) || count > static_cast<std::size_t>(layout.indices.last - first)))
      [[unlikely]] {
    return fail_out_of_range(*entry, first, count, site);
  }
  for (std::size_t done = 0; done < count;) {
    const std::int64_t index = first + static_cast<std::int64_t>(done);
    const int owner = layout.owner(index);
    const corbel_range owned = layout.owned_by(owner);
    const std::size_t run = std::min(count - done, static_cast<std::size_t>(owned.last - index));
    const corbel_gptr start = comm::advance(entry->parts[static_cast<std::size_t>(owner)],
                                            (index - owned.first) * static_cast<std::ptrdiff_t>(entry->element_bytes));
    const corbel_status status = transfer(*entry, start, done * entry->element_bytes, run * entry->element_bytes);
    if (status != CORBEL_OK) return status;
    // A transfer may block, and the entry may be another array's by now. Relaxed: a scope that ended meanwhile is not
    // ordered with this call anyway.
    if (entry->generation.load(std::memory_order_relaxed) != name_of(array).generation) [[unlikely]] {
      return fail_not_alive(name_of(array), site);
    }
    done += run;
  }
  return CORBEL_OK;
}

}  // namespace

corbel_view view_of(const array_entry& entry) noexcept {
  const corbel_range owned = entry.layout.owned_by(process.locale);
  // The shifted address may lie outside any object, or wrap round, so it is worked out as a number.
  const std::uintptr_t base =
      reinterpret_cast<std::uintptr_t>(entry.part) - static_cast<std::uintptr_t>(owned.first) * entry.element_bytes;
  return {reinterpret_cast<void*>(base), static_cast<std::int64_t>(entry.element_bytes), owned};
}

corbel_status check_intent(int intent) noexcept {
  if (intent >= CORBEL_IN && intent <= CORBEL_INOUT) return CORBEL_OK;
  return fail(CORBEL_BAD_ARGUMENT, "an intent must be CORBEL_IN, CORBEL_OUT or CORBEL_INOUT");
}

}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_array_domain(corbel_array array, corbel_domain* domain, corbel_site site) noexcept {
  const array_entry* const entry = find_array(name_of(array));
  if (entry == nullptr) return fail_not_alive(name_of(array), telemetry::id_of(site));
  *domain = domain_of(entry->layout);
  return CORBEL_OK;
}

corbel_status corbel_array_view(corbel_array array, int intent, corbel_view* view, corbel_site site) noexcept {
  const array_entry* const entry = find_array(name_of(array));
  if (entry == nullptr) return fail_not_alive(name_of(array), telemetry::id_of(site));
  *view = view_of(*entry);
  return check_intent(intent);
}

corbel_status corbel_array_get(void* target, const corbel_array* source, const int64_t* first, size_t count,
                               corbel_site site) noexcept {
  const site_id where = telemetry::id_of(site);
  return for_each_run(*source, *first, count, where,
                      [&](const array_entry& entry, corbel_gptr run, size_t offset, size_t bytes) {
                        return comm::get(static_cast<std::byte*>(target) + offset, run, bytes, where, entry.site);
                      });
}

corbel_status corbel_array_put(const corbel_array* target, const int64_t* first, const void* source, size_t count,
                               corbel_site site) noexcept {
  const site_id where = telemetry::id_of(site);
  return for_each_run(*target, *first, count, where,
                      [&](const array_entry& entry, corbel_gptr run, size_t offset, size_t bytes) {
                        return comm::put(run, static_cast<const std::byte*>(source) + offset, bytes, where, entry.site);
                      });
}

corbel_status corbel_array_atomic(const corbel_array* target, const int64_t* point, corbel_type type, corbel_op op,
                                  const void* operand, const void* expected, void* before, corbel_transfer* how,
                                  corbel_site site) noexcept {
  const site_id where = telemetry::id_of(site);
  comm::clear_handle(how);
  return for_each_run(*target, *point, 1, where,
                      [&](const array_entry& entry, corbel_gptr word, size_t /*offset*/, size_t bytes) {
                        if (bytes != comm::size_of(type)) return fail_other_type(entry, where);
                        return comm::atomic({word, type, op, operand, expected, before}, how, where, entry.site);
                      });
}
