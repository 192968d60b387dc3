// Reaching an array's elements from any locale: one by one, or in row-major runs.
#include <fmt/core.h>

#include "rt/array/exchange.hpp"
#include "rt/array/locate.hpp"
#include "rt/array/outcome.hpp"
#include "rt/comm/access/atomics.hpp"
#include "rt/comm/access/rma.hpp"

namespace corbel::rt::array {
namespace {

// A row-major run is a few boxes: each is as much as is left of one dimension, with all of those after it.
transfer_plan plan_run(const held_array& array, const corbel_selection* given, by_dimension<std::int64_t> next,
                       std::int64_t count, far_side use) {
  const selection whole = selection_of(array.indices(), given);
  const std::size_t rank = whole.rank();
  const storage stored = storage_of(array);
  transfer_plan plan;
  for (std::int64_t done = 0; done < count;) {
    std::size_t outer = rank - 1;
    std::int64_t inner_size = 1;
    for (; outer > 0 && next[outer] == 0 && inner_size * whole[outer].count <= count - done; --outer) {
      inner_size *= whole[outer].count;
    }
    const std::int64_t taken = std::min(whole[outer].count - next[outer], (count - done) / inner_size);
    selection far = whole;
    by_dimension<corbel_range> box{};
    for (std::size_t d = 0; d < rank; ++d) {
      if (d <= outer) far[d] = {0, d == outer ? taken : 1, 1, whole[d].position(next[d]), whole[d].pace};
      box[d] = {0, far[d].count};
    }
    layout buffer;
    make_local(buffer, process.locale, std::span(box).first(rank));
    const std::size_t buffer_offset = static_cast<std::size_t>(done) * stored.element_bytes;
    add_to_plan(plan, {{buffer, &buffer_offset, stored.element_bytes}, selection_of(buffer, nullptr)}, process.locale,
                {stored, far}, use);
    done += taken * inner_size;
    for (next[outer] += taken; outer > 0 && next[outer] == whole[outer].count; ++next[--outer]) next[outer] = 0;
  }
  return plan;
}

[[gnu::noinline]] corbel_status move_run(far_side use, const corbel_array& name, const corbel_selection* given,
                                         const std::int64_t* first, void* buffer, std::size_t count,
                                         site_id site) noexcept {
  return attempt("a get or put on an array", [&] {
    const held_array array(name_of(name), site);
    if (count == 0) return;
    if (buffer == nullptr) throw array.misuse(CORBEL_BAD_ARGUMENT, "the buffer for " + array.describe() + " is null");
    const array_record& record = array.record();
    const bool is_put = use == far_side::is_written;
    // Its owners are not known yet, so it is taken for remote.
    telemetry::note_transfer(site, record.site, is_put ? telemetry::operation::put : telemetry::operation::get,
                             static_cast<std::uint32_t>((process.locale + 1) % process.locales));
    if (count == 1 && record.objects == nullptr) {
      const element_copies element(array, given, first, is_put);
      for (int copy = 0; copy < element.count; ++copy) {
        require_ok(is_put ? comm::put(element[copy], buffer, record.element_bytes, site, record.site)
                          : comm::get(buffer, element[copy], record.element_bytes, site, record.site));
      }
      return;
    }
    const transfer_plan plan =
        plan_run(array, given, ordinals_of(array, given, first, count), static_cast<std::int64_t>(count), use);
    const transfer_end near{comm::side::local, static_cast<std::byte*>(buffer), record};
    if (!is_put) return pull(plan, near, array);
    expose(array);
    push(plan, near, array);
  });
}

// An access may block, and the record may be another array's by then. Relaxed: a scope that ended meanwhile is not
// ordered with this call anyway.
corbel_status unless_ended(corbel_status status, const element_place& element, const corbel_array& array,
                           site_id site) noexcept {
  if (element.array->generation.load(std::memory_order_relaxed) == name_of(array).generation) [[likely]]
    return status;
  return attempt([&] { throw_not_alive(name_of(array), site); });
}

[[gnu::noinline]] corbel_status atomic_slowly(const corbel_array& name, const corbel_selection* given,
                                              const std::int64_t* point, comm::atomic_request what,
                                              corbel_transfer* how, site_id site) noexcept {
  return attempt("an atomic on an array", [&] {
    const held_array array(name_of(name), site);
    const array_record& record = array.record();
    require_words_of(what.type, array);
    const element_copies element(array, given, point, what.op != CORBEL_LOAD);
    for (int copy = 0; copy < element.count; ++copy) {
      require_ok(comm::atomic(
          {element[copy], what.type, what.op, what.operand, what.expected, copy == 0 ? what.before : nullptr},
          element.count > 1 ? CORBEL_BLOCKING : how, site, record.site));
    }
  });
}

}  // namespace
}  // namespace corbel::rt::array

using namespace corbel::rt;
using namespace corbel::rt::array;

corbel_status corbel_array_get(void* target, const corbel_array* source, const corbel_selection* selection,
                               const int64_t* first, size_t count, corbel_site site) noexcept {
  const site_id where = telemetry::id_of(site);
  element_place element{};
  if (count != 1 || !locate_quickly(*source, selection, first, false, element)) {
    return move_run(far_side::is_read, *source, selection, first, target, count, where);
  }
  return unless_ended(comm::get(target, element.at, element.array->element_bytes, where, element.array->site), element,
                      *source, where);
}

corbel_status corbel_array_put(const corbel_array* target, const corbel_selection* selection, const int64_t* first,
                               const void* source, size_t count, corbel_site site) noexcept {
  const site_id where = telemetry::id_of(site);
  element_place element{};
  if (count != 1 || !locate_quickly(*target, selection, first, true, element)) {
    return move_run(far_side::is_written, *target, selection, first, const_cast<void*>(source), count, where);
  }
  return unless_ended(comm::put(element.at, source, element.array->element_bytes, where, element.array->site), element,
                      *target, where);
}

corbel_status corbel_array_atomic(const corbel_array* target, const corbel_selection* selection, const int64_t* point,
                                  corbel_type type, corbel_op op, const void* operand, const void* expected,
                                  void* before, corbel_transfer* how, corbel_site site) noexcept {
  const site_id where = telemetry::id_of(site);
  comm::clear_handle(how);
  element_place element{};
  if (!locate_quickly(*target, selection, point, op != CORBEL_LOAD, element) ||
      element.array->element_bytes != comm::size_of(type)) {
    return atomic_slowly(*target, selection, point, {{}, type, op, operand, expected, before}, how, where);
  }
  const corbel_status status =
      comm::atomic({element.at, type, op, operand, expected, before}, how, where, element.array->site);
  // A handle that was given out must reach the caller.
  return how == CORBEL_BLOCKING ? unless_ended(status, element, *target, where) : status;
}
