// Put and get of contiguous bytes. Within a host each is a look-up, a bounds check, a count and the access itself.
//
// `array` is the site whose name is the array's, or unknown_site. The contracts are in <corbel/abi/comm.h>.
#pragma once

#include <corbel/abi/comm.h>

#include <cstddef>

#include "rt/comm/access/perform.hpp"
#include "rt/comm/access/routes.hpp"
#include "rt/comm/access/watchers.hpp"
#include "rt/comm/access/windows.hpp"
#include "rt/comm/access/word.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

// For any number of bytes by any route, with every error.
corbel_status put_any(corbel_gptr target, const void* source, std::size_t bytes, telemetry::site_id site,
                      telemetry::site_id array) noexcept;
corbel_status get_any(void* target, corbel_gptr source, std::size_t bytes, telemetry::site_id site,
                      telemetry::site_id array) noexcept;

// For bytes that are not mapped: adds the parts that move them.
void add_parts(flight& open, const access_call& call, const route& way, const transfer& what);

// The window for the fast path of one whole word, or null. A window's base is aligned to a page.
[[gnu::always_inline]] inline const window* window_on_word(corbel_gptr at, std::size_t bytes,
                                                           const void* buffer) noexcept {
  const bool is_word = (bytes == 8 || bytes == 4) && (place_of(at) & (bytes - 1)) == 0;
  if (!is_word || buffer == nullptr || needs_care(at)) [[unlikely]]
    return nullptr;
  return window_on(at, bytes);
}

[[gnu::always_inline]] inline corbel_status put(corbel_gptr target, const void* source, std::size_t bytes,
                                                telemetry::site_id site, telemetry::site_id array) noexcept {
  note_access(telemetry::operation::put, target, site, array);
  const window* const shown = window_on_word(target, bytes, source);
  if (shown == nullptr) [[unlikely]]
    return put_any(target, source, bytes, site, array);
  const notice_board& board = *shown->owners_board;
  // Sequentially consistent: as in `store_bytes`, and so that the look for watchers comes after it.
  store_whole<std::memory_order_seq_cst>(shown->base + place_of(target), source, bytes);
  tell_watchers(board, target);
  count_access(telemetry::operation::put, target, bytes, site, array);
  return CORBEL_OK;
}

[[gnu::always_inline]] inline corbel_status get(void* target, corbel_gptr source, std::size_t bytes,
                                                telemetry::site_id site, telemetry::site_id array) noexcept {
  note_access(telemetry::operation::get, source, site, array);
  const window* const shown = window_on_word(source, bytes, target);
  if (shown == nullptr) [[unlikely]]
    return get_any(target, source, bytes, site, array);
  load_whole(target, shown->base + place_of(source), bytes);
  count_access(telemetry::operation::get, source, bytes, site, array);
  return CORBEL_OK;
}

// A put into memory that is mapped at `mapped`, with all that must go with it.
inline void put_mapped(corbel_gptr target, std::byte* mapped, const void* source, std::size_t bytes) noexcept {
  const bool is_word = is_whole(mapped, bytes);
  if (is_word) sanitizer::release(mapped);
  store_bytes(mapped, source, bytes);
  if (is_word) tell_watchers(target);
}

inline void get_mapped(void* target, std::byte* mapped, std::size_t bytes) noexcept {
  load_bytes(target, mapped, bytes);
  if (is_whole(mapped, bytes)) sanitizer::acquire(mapped);
}

}  // namespace corbel::rt::comm
