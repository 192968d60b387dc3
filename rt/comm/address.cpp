// Global pointers in the C ABI, and the way back from one to an address.
#include "rt/comm/address.hpp"

#include <fmt/core.h>

#include <string>
#include <utility>

#include "rt/base/error.hpp"
#include "rt/base/sizes.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::comm {

std::byte* own_address(corbel_gptr at, std::size_t bytes) noexcept {
  if (!is_here(at)) return nullptr;
  if (segment_id_of(at) == outside_heap) {
    // Linux maps nothing in the first page, which is where a null pointer leads with a small offset.
    constexpr std::uint64_t first_page = 4096;
    const bool possible =
        place_of(at) >= first_page && bytes <= max_buffer_bytes && fits(place_of(at), bytes, UINT64_MAX);
    return possible ? reinterpret_cast<std::byte*>(place_of(at)) : nullptr;
  }
  const mem::segment* const home = mem::segment_by_id(segment_id_of(at));
  return home != nullptr && fits(place_of(at), bytes, home->bytes) ? home->base + place_of(at) : nullptr;
}

std::byte* require_own_address(corbel_gptr at, std::size_t bytes) {
  if (std::byte* const address = own_address(at, bytes)) return address;
  throw_bad_address(at, bytes, segment_id_of(at) != outside_heap ? past_the_heap : "the locale has no such memory");
}

void throw_bad_address(corbel_gptr at, std::size_t bytes, const char* why) {
  const std::string place = segment_id_of(at) == outside_heap
                                ? fmt::format("address {:#x}", place_of(at))
                                : fmt::format("offset {:#x} of heap segment {}", place_of(at), segment_id_of(at));
  throw failure(CORBEL_BAD_ADDRESS, fmt::format("cannot access {} at {} on locale {}: {}", format_count(bytes, "byte"),
                                                place, locale_of(at), why));
}

}  // namespace corbel::rt::comm

namespace comm = corbel::rt::comm;

corbel_gptr corbel_to_global(const void* address) noexcept { return comm::to_global(address); }

corbel_gptr corbel_gptr_on(int locale, uintptr_t address) noexcept {
  return address != 0 ? comm::make_gptr(static_cast<std::uint32_t>(locale), comm::outside_heap, address)
                      : corbel_gptr{};
}

ptrdiff_t corbel_gptr_distance(corbel_gptr from, corbel_gptr to) noexcept {
  return static_cast<ptrdiff_t>(comm::place_of(to) - comm::place_of(from));
}

corbel_gptr corbel_gptr_add(corbel_gptr pointer, ptrdiff_t bytes) noexcept { return comm::advance(pointer, bytes); }

int corbel_gptr_locale(corbel_gptr pointer) noexcept { return static_cast<int>(comm::locale_of(pointer)); }

void* corbel_gptr_local(corbel_gptr pointer) noexcept { return comm::own_address(pointer, 0); }

int corbel_gptr_compare(corbel_gptr left, corbel_gptr right) noexcept {
  const std::pair first(left.opaque_home, left.opaque_place);
  const std::pair second(right.opaque_home, right.opaque_place);
  return static_cast<int>(first > second) - static_cast<int>(first < second);
}
