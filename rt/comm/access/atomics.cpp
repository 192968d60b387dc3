// Atomics and put-with-signal: by this CPU if it has the word mapped, else by the owner's, or all by the NIC.
#include "rt/comm/access/atomics.hpp"

#include <array>

#include "rt/comm/access/rma.hpp"
#include "rt/comm/access/unordered.hpp"

namespace corbel::rt::comm {
namespace {

bool is_complete(const atomic_request& what) noexcept {
  return (what.operand != nullptr || what.op == CORBEL_LOAD) &&
         (what.expected != nullptr || what.op != CORBEL_COMPARE_SWAP);
}

bool is_for_nic(corbel_gptr word) noexcept { return atomics_by_nic() && segment_id_of(word) != outside_heap; }

route checked_route(const atomic_request& what) {
  const std::size_t bytes = size_of(what.type);
  if (bytes == 0) throw failure(CORBEL_BAD_ARGUMENT, "the type is not one of corbel_type's");
  if (!is_atomic_on(what.op, what.type)) throw failure(CORBEL_BAD_ARGUMENT, "there is no such atomic on that type");
  if (!is_complete(what)) throw failure(CORBEL_BAD_ARGUMENT, "an operand is null");
  if (place_of(what.remote) % bytes != 0) throw_bad_address(what.remote, bytes, "the word is not aligned");
  if (is_for_nic(what.remote) && task::running_handler != task::unmarked) {
    throw failure(CORBEL_BAD_STATE,
                  "a handler cannot wait for the NIC, which does this job's atomics. Use corbel::on.");
  }
  return route_to(what.remote, bytes);
}

atomic_order order_for(const atomic_request& what) noexcept {
  atomic_order order{what.remote, what.type, what.op, 0, 0};
  if (what.op != CORBEL_LOAD) std::memcpy(&order.operand, what.operand, size_of(what.type));
  if (what.op == CORBEL_COMPARE_SWAP) std::memcpy(&order.expected, what.expected, size_of(what.type));
  return order;
}

void send_atomic(flight& open, const access_call& call, const route& way, const atomic_request& what) {
  if (is_for_nic(what.remote)) {
    open.start(call, what);
  } else if (way.mapped != nullptr) {
    apply_atomic(way.mapped, what.type, what.op, what.operand, what.expected, what.before);
    if (what.op != CORBEL_LOAD) tell_watchers(what.remote);
  } else {
    const atomic_order order = order_for(what);
    open.request(call, access_verb::atomic, std::array{bytes_of(order)},
                 {static_cast<std::byte*>(what.before), size_of(what.type)});
  }
}

[[gnu::noinline]] corbel_status atomic_slowly(const atomic_request& what, corbel_transfer* how, telemetry::site_id site,
                                              telemetry::site_id array) noexcept {
  const access_call call{what.op == CORBEL_ADD && what.before != nullptr ? "fetch_add" : "atomic",
                         telemetry::operation::atomic,
                         what.remote,
                         size_of(what.type),
                         site,
                         array};
  return perform(call, how, what.before != nullptr,
                 [&](flight& open) { send_atomic(open, call, checked_route(what), what); });
}

[[gnu::noinline]] corbel_status fetch_add_any(corbel_gptr target, corbel_type type, const void* operand, void* before,
                                              telemetry::site_id site) noexcept {
  return atomic({target, type, CORBEL_ADD, operand, nullptr, before}, CORBEL_BLOCKING, site, telemetry::unknown_site);
}

// Signed and unsigned integers add alike.
template <class Word>
[[gnu::always_inline]] inline corbel_status fetch_add_integer(corbel_gptr target, corbel_type type, const void* operand,
                                                              void* before, telemetry::site_id site) noexcept {
  const window* const shown = window_on_word(target, sizeof(Word), operand);
  if (shown == nullptr || atomics_by_nic()) [[unlikely]]
    return fetch_add_any(target, type, operand, before, site);
  note_access(telemetry::operation::atomic, target, site, telemetry::unknown_site);
  const notice_board& board = *shown->owners_board;
  const Word old = word_at<Word>(shown->base + place_of(target)).fetch_add(value_at<Word>(operand));
  if (before != nullptr) std::memcpy(before, &old, sizeof old);
  tell_watchers(board, target);
  count_access(telemetry::operation::atomic, target, sizeof(Word), site, telemetry::unknown_site);
  return CORBEL_OK;
}

void put_and_signal(flight& open, const access_call& call, const void* source, const atomic_request& signal) {
  if (signal.op != CORBEL_STORE && signal.op != CORBEL_ADD) {
    throw failure(CORBEL_BAD_ARGUMENT, "a signal is given by CORBEL_STORE or CORBEL_ADD");
  }
  const route to_signal = checked_route(signal);
  if (call.bytes == 0) return send_atomic(open, call, to_signal, signal);
  require_buffer(source);
  const route to_data = route_to(call.at, call.bytes);
  if (locale_of(call.at) != locale_of(signal.remote)) {
    throw failure(CORBEL_BAD_ARGUMENT,
                  "the data and the signal are on different locales. Use a put and then an atomic.");
  }
  if (to_data.mapped != nullptr) {
    put_mapped(call.at, to_data.mapped, source, call.bytes);
  } else if (call.bytes <= chunk_bytes && !is_for_nic(signal.remote)) {
    const atomic_order order = order_for(signal);
    const std::string_view data(static_cast<const char*>(source), call.bytes);
    return open.request(call, access_verb::put_signal, std::array{bytes_of(order), bytes_of(call.at), data});
  } else {
    // Neither messages nor transfers keep their order, so the signal leaves only when the data has arrived.
    flight data(flight::buffers::borrowed);
    add_parts(data, call, to_data, {true, call.at, const_cast<void*>(source), call.bytes});
    if (const error_ptr failed = data.finish()) throw explained_failure(*failed);
  }
  send_atomic(open, call, to_signal, signal);
}

}  // namespace

corbel_status atomic(const atomic_request& what, corbel_transfer* how, telemetry::site_id site,
                     telemetry::site_id array) noexcept {
  const std::size_t bytes = size_of(what.type);
  const window* const shown = window_on_word(what.remote, bytes, &what);
  if (shown == nullptr || atomics_by_nic() || !is_atomic_on(what.op, what.type) || !is_complete(what)) [[unlikely]]
    return atomic_slowly(what, how, site, array);
  if (how == CORBEL_UNORDERED && what.before != nullptr) {
    unordered_operations* const all = find_unordered();
    if (all == nullptr) return atomic_slowly(what, how, site, array);
    all->note_result("atomic", site);
  }
  clear_handle(how);
  note_access(telemetry::operation::atomic, what.remote, site, array);
  apply_atomic(shown->base + place_of(what.remote), what.type, what.op, what.operand, what.expected, what.before);
  if (what.op != CORBEL_LOAD) tell_watchers(*shown->owners_board, what.remote);
  count_access(telemetry::operation::atomic, what.remote, bytes, site, array);
  return CORBEL_OK;
}

}  // namespace corbel::rt::comm

namespace comm = corbel::rt::comm;
namespace telemetry = corbel::rt::telemetry;

corbel_status corbel_atomic(corbel_gptr target, corbel_type type, corbel_op op, const void* operand,
                            const void* expected, void* before, corbel_transfer* how, corbel_site site) noexcept {
  return comm::atomic({target, type, op, operand, expected, before}, how, telemetry::id_of(site),
                      telemetry::unknown_site);
}

corbel_status corbel_fetch_add(corbel_gptr target, corbel_type type, const void* operand, void* before,
                               corbel_site site) noexcept {
  const telemetry::site_id where = telemetry::id_of(site);
  if (type == CORBEL_INT64 || type == CORBEL_UINT64) [[likely]]
    return comm::fetch_add_integer<std::uint64_t>(target, type, operand, before, where);
  if (type == CORBEL_INT32 || type == CORBEL_UINT32) {
    return comm::fetch_add_integer<std::uint32_t>(target, type, operand, before, where);
  }
  return comm::fetch_add_any(target, type, operand, before, where);
}

corbel_status corbel_put_signal(corbel_gptr target, const void* source, size_t bytes, corbel_gptr signal, corbel_op op,
                                uint64_t value, corbel_transfer* how, corbel_site site) noexcept {
  const comm::access_call call{"put_signal", telemetry::operation::put, bytes != 0 ? target : signal,
                               bytes,        telemetry::id_of(site),    telemetry::unknown_site};
  const corbel_status status = comm::perform(call, how, false, [&](comm::flight& open) {
    comm::put_and_signal(open, call, source, {signal, CORBEL_UINT64, op, &value, nullptr, nullptr});
  });
  if (status == CORBEL_OK)
    comm::count_access(telemetry::operation::atomic, signal, sizeof value, call.site, call.array);
  return status;
}
