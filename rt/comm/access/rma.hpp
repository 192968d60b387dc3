// Put, get and fetch-add. Within a host each is a look-up, a bounds check, a count and the access itself.
//
// `array` is the site whose name is the array's, or unknown_site. The contracts are in <corbel/abi/comm.h>.
#pragma once

#include <corbel/abi/comm.h>

#include <cstddef>

#include "rt/comm/access/atomic_word.hpp"
#include "rt/comm/access/windows.hpp"
#include "rt/comm/access/word.hpp"
#include "rt/comm/address.hpp"
#include "rt/telemetry/counters.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

// All that no window shows: a first use, another host, memory outside the heap, and every error.
corbel_status put_slowly(corbel_gptr target, const void* source, std::size_t bytes, telemetry::site_id site,
                         telemetry::site_id array) noexcept;
corbel_status get_slowly(void* target, corbel_gptr source, std::size_t bytes, telemetry::site_id site,
                         telemetry::site_id array) noexcept;
corbel_status fetch_add_slowly(corbel_gptr target, corbel_type type, const void* operand, void* before,
                               telemetry::site_id site, telemetry::site_id array) noexcept;

inline void count_access(telemetry::operation what, corbel_gptr at, std::size_t bytes, telemetry::site_id site,
                         telemetry::site_id array) noexcept {
  if (!is_here(at)) telemetry::count_traffic(site, array, what, static_cast<int>(locale_of(at)), bytes);
}

inline corbel_status put(corbel_gptr target, const void* source, std::size_t bytes, telemetry::site_id site,
                         telemetry::site_id array) noexcept {
  std::byte* const mapped = through_window(target, bytes);
  if (mapped == nullptr || bytes == 0 || source == nullptr) [[unlikely]]
    return put_slowly(target, source, bytes, site, array);
  store_bytes(mapped, source, bytes);
  count_access(telemetry::operation::put, target, bytes, site, array);
  return CORBEL_OK;
}

inline corbel_status get(void* target, corbel_gptr source, std::size_t bytes, telemetry::site_id site,
                         telemetry::site_id array) noexcept {
  std::byte* const mapped = through_window(source, bytes);
  if (mapped == nullptr || bytes == 0 || target == nullptr) [[unlikely]]
    return get_slowly(target, source, bytes, site, array);
  load_bytes(target, mapped, bytes);
  count_access(telemetry::operation::get, source, bytes, site, array);
  return CORBEL_OK;
}

inline corbel_status fetch_add(corbel_gptr target, corbel_type type, const void* operand, void* before,
                               telemetry::site_id site, telemetry::site_id array) noexcept {
  const std::size_t bytes = size_of(type);
  std::byte* const mapped = through_window(target, bytes);
  if (mapped == nullptr || bytes == 0 || (place_of(target) & (bytes - 1)) != 0 || operand == nullptr) [[unlikely]]
    return fetch_add_slowly(target, type, operand, before, site, array);
  apply_atomic(mapped, type, CORBEL_ADD, operand, nullptr, before);
  count_access(telemetry::operation::atomic, target, bytes, site, array);
  return CORBEL_OK;
}

}  // namespace corbel::rt::comm
