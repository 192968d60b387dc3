// Every length, slot and address in a batch is checked before it is used.
#include "rt/comm/aggregate/apply.hpp"

#include <corbel/abi/aggregate.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>

#include "rt/comm/access/own_memory.hpp"
#include "rt/comm/access/rma.hpp"
#include "rt/comm/access/watchers.hpp"
#include "rt/comm/address.hpp"
#include "rt/comm/aggregate/arrays.hpp"
#include "rt/comm/aggregate/format.hpp"
#include "rt/comm/aggregate/known_atomic.hpp"
#include "rt/comm/aggregate/store.hpp"
#include "rt/comm/call/code.hpp"
#include "rt/comm/call/wire.hpp"
#include "rt/comm/handlers.hpp"
#include "rt/comm/permission.hpp"
#include "rt/comm/requests.hpp"

namespace corbel::rt::comm {
namespace {

// A locked instruction waits for its line alone, so random updates would otherwise miss the cache one at a time.
constexpr std::size_t records_prefetched = 32;

[[noreturn]] void throw_malformed_batch() { throw failure(CORBEL_BAD_ARGUMENT, "a batch is malformed"); }

// Once for a batch, after its fence. That costs its records nothing, and covers what its handlers wrote too.
void wake_all_watchers() noexcept {
  const notice_board& own = *board_of(process.locale);
  // Sequentially consistent: see watchers.hpp.
  if (own.word_watchers.load() == 0) return;
  for (std::size_t group = 0; group < own.watched_buckets.size(); ++group) {
    for (std::uint64_t bits = own.watched_buckets[group].load(); bits != 0; bits &= bits - 1) {
      wake_watchers_in(64 * group + static_cast<std::size_t>(std::countr_zero(bits)));
    }
  }
}

class batch_runner {
 public:
  std::string run_all(std::string_view runs) {
    for (byte_reader reader(runs); !reader.rest().empty();) {
      const auto form = reader.value<run_form>();
      const std::string_view records = reader.raw(reader.value<run_length>());
      run(form, form.kind() == run_kind::large_call ? reader.raw(reader.rest().size()) : records);
    }
    // The stores are visible before the answer says so.
    full_fence();
    wake_all_watchers();
    return std::move(results_ += first_failure_);
  }

 private:
  struct slot {
    corbel_aggregated_fn handler = nullptr;
    telemetry::site_id site = telemetry::unknown_site;
  };

  void run(run_form form, std::string_view records) {
    const std::size_t size = form.size();
    switch (form.kind()) {
      case run_kind::put:
        return each_access(form, records, size, true,
                           [size](std::byte* target, const char* data, char*) { store_item(target, data, size); });
      case run_kind::get:
        return each_access(form, records, 0, false, [size](std::byte* source, const char*, char* result) {
          assert(result != nullptr);
          get_mapped(result, source, size);
        });
      case run_kind::atomic:
      case run_kind::fetch:
        return run_atomics(form, records);
      case run_kind::name:
        return read_name(form, records);
      case run_kind::array:
        if (!form.is_on_array()) break;
        arrays_[form.target() - first_array_target] = byte_reader(records).value<global_name>();
        return;
      case run_kind::call:
      case run_kind::large_call:
        return run_calls(form, records);
    }
    throw_malformed_batch();
  }

  void run_atomics(run_form form, std::string_view records) {
    const std::size_t size = form.size();
    if (!is_atomic_on(form.op(), form.type()) || size != size_of(form.type())) throw_malformed_batch();
    const auto apply_each = [&](auto type, auto op, auto wants_result) {
      each_access(form, records, operands_of(op) * size, op != CORBEL_LOAD,
                  [=](std::byte* word, const char* operands, char* before) __attribute__((flatten)) {
                    if ((reinterpret_cast<std::uintptr_t>(word) & (size - 1)) != 0) throw_malformed_batch();
                    const char* const expected = op == CORBEL_COMPARE_SWAP ? operands + size : operands;
                    apply_atomic(word, type, op, operands, expected, wants_result ? before : nullptr);
                  });
    };
    if (form.kind() == run_kind::fetch) return apply_each(form.type(), form.op(), std::true_type());
    with_known_atomic(form.type(), form.op(), [&](auto type, auto op) { apply_each(type, op, std::false_type()); });
  }

  // Calls `access(address, data, result)` for each record whose address is good.
  template <class Access>
  void each_access(run_form form, std::string_view records, std::size_t data_bytes, bool writes, Access access) {
    const std::size_t stride = place_bytes + data_bytes;
    const std::size_t size = form.size();
    if (size == 0 || records.size() % stride != 0) throw_malformed_batch();
    const bool has_results = form.kind() == run_kind::get || form.kind() == run_kind::fetch;
    char* result = has_results ? room_for_results(records.size() / stride * size) : nullptr;
    const held_part target = memory_of(form);
    if (form.is_on_array() && !target.use) return;
    std::byte* const base = target.bytes.data();
    const std::size_t extent = target.bytes.size();

    for (std::size_t at = 0, ahead = 0; at != records.size(); at += stride) {
      for (; ahead < records.size() && ahead <= at + records_prefetched * stride; ahead += stride) {
        if (const std::uint64_t later = read_place(&records[ahead]); later < extent) __builtin_prefetch(base + later);
      }
      const std::uint64_t place = read_place(&records[at]);
      std::byte* const address = fits(place, size, extent) ? base + place : outside_address(form, place, writes);
      if (address != nullptr) [[likely]]
        access(address, records.data() + at + place_bytes, result);
      if (has_results) result += size;
    }
  }

  // Notes the failure if it is an array that has gone. The sender words that, since it knows the line.
  held_part memory_of(run_form form) {
    if (!form.is_on_array()) {
      std::byte* const base = own_address(pointer_to(form, 0), 0);
      return {nullptr, {base, base != nullptr ? mem::segment_by_id(form.target())->bytes : 0}};
    }
    const global_name& array = arrays_[form.target() - first_array_target];
    held_part part = arrays.hold(array);
    if (!part.use) note_failure(form, error(CORBEL_USE_AFTER_SCOPE, process.locale, {}, bytes_of(array)));
    return part;
  }

  static corbel_gptr pointer_to(run_form form, std::uint64_t place) noexcept {
    return make_gptr(static_cast<std::uint32_t>(process.locale), form.target(), place);
  }

  char* room_for_results(std::size_t bytes) {
    if (!fits(results_.size(), bytes, max_batch_bytes)) throw_malformed_batch();
    results_.resize(results_.size() + bytes);
    return results_.data() + results_.size() - bytes;
  }

  // Null, with the failure noted, unless the memory is outside the heap and the kernel finds it accessible.
  [[gnu::noinline]] std::byte* outside_address(run_form form, std::uint64_t place, bool writes) {
    // No system has smaller pages.
    constexpr std::uint64_t page = 4096;
    if (form.is_on_array()) throw_malformed_batch();
    try {
      std::byte* const address = require_own_address(pointer_to(form, place), form.size());
      for (std::uint64_t each = place / page; each <= (place + form.size() - 1) / page; ++each) {
        std::uint64_t& known = good_pages_[each % good_pages_.size()];
        const std::uint64_t tag = 2 * each + (writes ? 1 : 0);
        if (known == tag) continue;
        checked_word(pointer_to(form, std::max(place / 4 * 4, each * page)), 4, writes);
        known = tag;
      }
      return address;
    } catch (const failure&) {
      note_failure(form, *current_error());
      return nullptr;
    }
  }

  slot& slot_of(run_form form) {
    if (form.target() >= slots_.size()) throw_malformed_batch();
    return slots_[form.target()];
  }

  void read_name(run_form form, std::string_view record) {
    byte_reader reader(record);
    const auto code = reader.value<code_ref>();
    slot& named = slot_of(form);
    named = {nullptr, read_site(reader)};
    try {
      named.handler = reinterpret_cast<corbel_aggregated_fn>(from_code(code));
    } catch (const failure&) {
      note_failure(form, *current_error());
    }
  }

  void run_calls(run_form form, std::string_view records) {
    const slot named = slot_of(form);
    if (named.handler == nullptr && first_failure_.empty()) throw_malformed_batch();
    if (named.handler == nullptr) return;
    // A handler may unmap anything.
    good_pages_ = {};
    const handler_section alone(named.site);
    const auto call = [&](std::string_view argument) {
      const corbel_status status = guarded([&] { return named.handler(argument.data(), argument.size()); });
      if (status == CORBEL_OK) [[likely]]
        return;
      const error_ptr why = take_error(status);
      if (!why) throw std::bad_alloc();
      note_failure(form, *why);
    };
    if (form.kind() == run_kind::large_call) return call(records);
    for (byte_reader reader(records); !reader.rest().empty();) call(reader.raw(reader.value<call_size>()));
  }

  void note_failure(run_form form, const error& why) {
    if (first_failure_.empty()) first_failure_ = byte_writer().value(form).raw(encode_error(why)).take();
  }

  std::string results_;
  std::string first_failure_;
  std::array<slot, handler_slots> slots_{};
  std::array<global_name, array_slots> arrays_{};
  // Pages outside the heap that this batch has had checked: twice the number, plus one for writing. The first page is
  // never accessible, so zero is none.
  std::array<std::uint64_t, 32> good_pages_{};
};

}  // namespace

std::string apply_batch(std::string_view runs) { return batch_runner().run_all(runs); }

void handle_batch(const message& arrived) {
  if (arrived.header.verb != 0) throw failure(CORBEL_BAD_ARGUMENT, "its verb is unknown");
  const std::string outcome = apply_batch(arrived.payload);
  answer(arrived.header, std::array{std::string_view(outcome)});
}

}  // namespace corbel::rt::comm
