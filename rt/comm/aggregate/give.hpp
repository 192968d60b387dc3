// Giving an aggregator an access. It has two fast paths: into the batch that is being filled, or straight to memory
// that is mapped. Whatever else happens, and every error, is on one slow path.
//
// `element` is null unless the access is to an array's.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <type_traits>

#include "rt/comm/access/routes.hpp"
#include "rt/comm/access/windows.hpp"
#include "rt/comm/aggregate/aggregator.hpp"
#include "rt/comm/aggregate/items.hpp"
#include "rt/comm/call/body.hpp"

namespace corbel::rt::comm {

template <class Item>
bool fits_a_batch(const aggregator& self, const Item& item) noexcept {
  return item.bytes - 1 < self.largest_record() - place_bytes && place_of(item.at) <= max_place &&
         segment_id_of(item.at) < mem::max_segments && !item.must_go_alone();
}

template <class Item>
run_form form_of(const Item& item, const array_element* element) noexcept {
  return item.form(element != nullptr ? batch::target_for(*element->array) : segment_id_of(item.at));
}

template <class Item>
void write_record(char* record, const Item& item, const array_element* element) noexcept {
  write_place(record, element != nullptr ? element->offset : place_of(item.at));
  item.write_data(record + place_bytes);
}

inline telemetry::site_id array_of(const array_element* element) noexcept {
  return element != nullptr ? element->made_at : telemetry::unknown_site;
}

// Only in a batch can an array be reached whose end the caller would not see.
inline bool may_go_directly(const array_element* element) noexcept {
  return element == nullptr || element->generation != nullptr;
}

// Runs an operation's slow path, and names it in the error.
template <class Action>
corbel_status give_slowly(const aggregator* self, run_form form, const char* misuse, Action action) noexcept {
  if (!is_running()) return fail_not_running("an aggregated operation");
  return guarded([&] {
    try {
      if (self == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "the aggregator is null, or was moved from");
      if (misuse != nullptr) throw failure(CORBEL_BAD_ARGUMENT, misuse);
      action();
      return CORBEL_OK;
    } catch (const failure& caught) {
      throw failure(caught.status(), fmt::format("{}: {}", describe_item(form), caught.what()));
    }
  });
}

template <class Item>
[[gnu::noinline]] corbel_status give_access_slowly(aggregator* self, const Item item,
                                                   const std::optional<array_element> in_array) noexcept {
  const array_element* const element = in_array ? &*in_array : nullptr;
  const bool is_empty = item.bytes == 0 && (item.kind() == run_kind::put || item.kind() == run_kind::get);
  return give_slowly(self, {item.kind(), item.site}, is_empty ? nullptr : item.misuse(), [&] {
    if (is_empty) return;
    require_of_this_job(item.at, item.bytes);
    if (!item.is_aligned()) throw_bad_address(item.at, item.bytes, "the word is not aligned");
    aggregator::lane& own = self->use(static_cast<int>(locale_of(item.at)));
    if (!fits_a_batch(*self, item)) {
      self->drain(own);
      // Earlier puts to mapped memory have had no fence, and this may go by way of the NIC.
      full_fence();
      if (const corbel_status status = item.go_alone(array_of(element))) self->defer(error_behind(status));
    } else if (std::byte* const mapped =
                   may_go_directly(element) ? self->try_direct(own, item.at, item.bytes) : nullptr) {
      self->settle();
      item.apply(mapped);
      if (item.writes()) tell_watchers(item.at);
      self->count_direct(own, item.bytes, array_of(element));
    } else {
      const std::size_t bytes = place_bytes + item.data_bytes();
      write_record(self->add(own, form_of(item, element), bytes, item.result(), element), item, element);
    }
  });
}

template <class Item>
[[gnu::always_inline]] inline void access_directly(aggregator& self, const Item& item, const array_element* element,
                                                   const window& shown) noexcept {
  if constexpr (std::is_same_v<Item, atomic_item>) {
    if (item.may_be_queued()) return self.queue(item.form(0), element, shown, item.at, item.operand);
  }
  self.settle();
  item.apply(shown.base + place_of(item.at));
  // A put has had no fence, so it may miss a task that parks at this very moment. That one's next look finds it.
  if (item.writes()) tell_watchers(*shown.owners_board, item.at);
}

template <class Item>
[[gnu::always_inline]] inline corbel_status give_access(aggregator* self, const Item& item,
                                                        const array_element* element = nullptr) noexcept {
  // A place of zero may be the null pointer.
  const bool is_usual = self != nullptr && item.misuse() == nullptr && item.is_aligned() && fits_a_batch(*self, item) &&
                        (place_of(item.at) | item.at.opaque_home) != 0;
  aggregator::lane* const own = is_usual ? self->ready_lane(locale_of(item.at)) : nullptr;
  if (own != nullptr && own->filling != nullptr) {
    if (element == nullptr || own->filling->name(*element)) [[likely]] {
      if (char* const record =
              own->filling->add(form_of(item, element), place_bytes + item.data_bytes(), item.result())) [[likely]] {
        write_record(record, item, element);
        return CORBEL_OK;
      }
    }
  } else if (own != nullptr && own->is_direct && may_go_directly(element)) {
    if (const window* const shown = window_on(item.at, item.bytes)) [[likely]] {
      access_directly(*self, item, element, *shown);
      self->count_direct(*own, item.bytes, array_of(element));
      return CORBEL_OK;
    }
  }
  // Copies, so that the fast paths keep both in registers.
  return give_access_slowly(self, Item(item), element != nullptr ? std::optional(*element) : std::nullopt);
}

}  // namespace corbel::rt::comm
