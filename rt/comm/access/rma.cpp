// Put and get in the C ABI, and their slow paths.
#include "rt/comm/access/rma.hpp"

#include <algorithm>
#include <array>

#include "rt/comm/access/unordered.hpp"

namespace corbel::rt::comm {
namespace {

corbel_status put_slowly(const access_call& call, const void* source, corbel_transfer* how) noexcept {
  return perform(call, how, false, [&](flight& open) {
    if (call.bytes == 0) return;
    require_buffer(source);
    const route way = route_to(call.at, call.bytes);
    if (way.mapped != nullptr) return put_mapped(call.at, way.mapped, source, call.bytes);
    add_parts(open, call, way, {true, call.at, const_cast<void*>(source), call.bytes});
  });
}

corbel_status get_slowly(const access_call& call, void* target, corbel_transfer* how) noexcept {
  return perform(call, how, true, [&](flight& open) {
    if (call.bytes == 0) return;
    require_buffer(target);
    const route way = route_to(call.at, call.bytes);
    if (way.mapped != nullptr) return get_mapped(target, way.mapped, call.bytes);
    add_parts(open, call, way, {false, call.at, target, call.bytes});
  });
}

// Null unless the bytes can be copied with no more ado.
std::byte* mapped_for_copy(corbel_gptr at, std::size_t bytes, const void* buffer) noexcept {
  return bytes != 0 && buffer != nullptr && !needs_care(at) ? through_window(at, bytes) : nullptr;
}

corbel_status start_put(corbel_gptr target, const void* source, std::size_t bytes, corbel_transfer* how,
                        telemetry::site_id site) noexcept {
  constexpr auto counted_as = telemetry::operation::put;
  std::byte* const mapped = mapped_for_copy(target, bytes, source);
  // The slow path sees to it that a task's first unordered operation is followed by a fence.
  if (mapped == nullptr || (how == CORBEL_UNORDERED && find_unordered() == nullptr)) {
    return put_slowly({"put", counted_as, target, bytes, site, telemetry::unknown_site}, source, how);
  }
  if (how != CORBEL_UNORDERED) {
    clear_handle(how);
    return put(target, source, bytes, site, telemetry::unknown_site);
  }
  note_access(counted_as, target, site, telemetry::unknown_site);
  if (is_whole(mapped, bytes)) {
    // Release: a word may be a flag for what the task did before. No more, so that misses in the cache overlap.
    store_whole<std::memory_order_release>(mapped, source, bytes);
    // Without a fence, it may miss a task that parks at this very moment. That one's lookout finds the word.
    tell_watchers(target);
  } else {
    copy_bytes(mapped, source, bytes);
  }
  count_access(counted_as, target, bytes, site, telemetry::unknown_site);
  return CORBEL_OK;
}

corbel_status start_get(void* target, corbel_gptr source, std::size_t bytes, corbel_transfer* how,
                        telemetry::site_id site) noexcept {
  unordered_operations* const all = how == CORBEL_UNORDERED ? find_unordered() : nullptr;
  if (mapped_for_copy(source, bytes, target) == nullptr || (how == CORBEL_UNORDERED && all == nullptr)) {
    return get_slowly({"get", telemetry::operation::get, source, bytes, site, telemetry::unknown_site}, target, how);
  }
  if (all != nullptr) all->note_result("get", site);
  clear_handle(how);
  return get(target, source, bytes, site, telemetry::unknown_site);
}

}  // namespace

void add_parts(flight& open, const access_call& call, const route& way, const transfer& what) {
  if (way.by_fabric) return open.start(call, what);
  for (std::size_t offset = 0; offset < what.bytes; offset += chunk_bytes) {
    const corbel_gptr at = advance(what.remote, static_cast<std::ptrdiff_t>(offset));
    const std::uint64_t bytes = std::min(chunk_bytes, what.bytes - offset);
    std::byte* const local = static_cast<std::byte*>(what.local) + offset;
    if (what.writes) {
      open.request(call, access_verb::put,
                   std::array{bytes_of(at), std::string_view(reinterpret_cast<char*>(local), bytes)});
    } else {
      open.request(call, access_verb::get, std::array{bytes_of(at), bytes_of(bytes)}, {local, bytes});
    }
  }
}

corbel_status put_any(corbel_gptr target, const void* source, std::size_t bytes, telemetry::site_id site,
                      telemetry::site_id array) noexcept {
  constexpr auto counted_as = telemetry::operation::put;
  std::byte* const mapped = mapped_for_copy(target, bytes, source);
  if (mapped == nullptr) return put_slowly({"put", counted_as, target, bytes, site, array}, source, CORBEL_BLOCKING);
  put_mapped(target, mapped, source, bytes);
  count_access(counted_as, target, bytes, site, array);
  return CORBEL_OK;
}

corbel_status get_any(void* target, corbel_gptr source, std::size_t bytes, telemetry::site_id site,
                      telemetry::site_id array) noexcept {
  constexpr auto counted_as = telemetry::operation::get;
  std::byte* const mapped = mapped_for_copy(source, bytes, target);
  if (mapped == nullptr) return get_slowly({"get", counted_as, source, bytes, site, array}, target, CORBEL_BLOCKING);
  get_mapped(target, mapped, bytes);
  count_access(counted_as, source, bytes, site, array);
  return CORBEL_OK;
}

}  // namespace corbel::rt::comm

namespace comm = corbel::rt::comm;
namespace telemetry = corbel::rt::telemetry;

corbel_status corbel_put(corbel_gptr target, const void* source, size_t bytes, corbel_site site) noexcept {
  return comm::put(target, source, bytes, telemetry::id_of(site), telemetry::unknown_site);
}

corbel_status corbel_get(void* target, corbel_gptr source, size_t bytes, corbel_site site) noexcept {
  return comm::get(target, source, bytes, telemetry::id_of(site), telemetry::unknown_site);
}

corbel_status corbel_start_put(corbel_gptr target, const void* source, size_t bytes, corbel_transfer* how,
                               corbel_site site) noexcept {
  return comm::start_put(target, source, bytes, how, telemetry::id_of(site));
}

corbel_status corbel_start_get(void* target, corbel_gptr source, size_t bytes, corbel_transfer* how,
                               corbel_site site) noexcept {
  return comm::start_get(target, source, bytes, how, telemetry::id_of(site));
}
