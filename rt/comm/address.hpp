// What is inside a global pointer.
#pragma once

#include <corbel/abi/gptr.h>

#include <cstddef>
#include <cstdint>

#include "rt/base/process.hpp"
#include "rt/mem/segment.hpp"

namespace corbel::rt::comm {

// The segment of memory that is not in the heap. The place of such a pointer is the owner's address; that of any other
// is an offset into its segment.
constexpr std::uint32_t outside_heap = 0;

constexpr corbel_gptr make_gptr(std::uint32_t locale, std::uint32_t segment, std::uint64_t place) noexcept {
  return {place, std::uint64_t{locale} << 32U | segment};
}
constexpr std::uint32_t locale_of(corbel_gptr at) noexcept { return static_cast<std::uint32_t>(at.opaque_home >> 32U); }
constexpr std::uint32_t segment_id_of(corbel_gptr at) noexcept { return static_cast<std::uint32_t>(at.opaque_home); }
constexpr std::uint64_t place_of(corbel_gptr at) noexcept { return at.opaque_place; }

inline bool is_here(corbel_gptr at) noexcept { return locale_of(at) == static_cast<std::uint32_t>(process.locale); }

// Whether `bytes` from `offset` lie within `size`. No sum is formed, so none can wrap around.
constexpr bool fits(std::uint64_t offset, std::uint64_t bytes, std::uint64_t size) noexcept {
  return offset <= size && bytes <= size - offset;
}

inline corbel_gptr to_global(const void* address) noexcept {
  if (address == nullptr) return {};
  const auto locale = static_cast<std::uint32_t>(process.locale);
  const mem::segment* const home = mem::segment_of(address);
  if (home == nullptr) return make_gptr(locale, outside_heap, reinterpret_cast<std::uintptr_t>(address));
  return make_gptr(locale, home->id, static_cast<std::uint64_t>(static_cast<const std::byte*>(address) - home->base));
}

constexpr corbel_gptr advance(corbel_gptr at, std::ptrdiff_t bytes) noexcept {
  return {at.opaque_place + static_cast<std::uint64_t>(bytes), at.opaque_home};
}

// The address of `bytes` at `at`. Null if they are another locale's, or plainly not this one's memory.
std::byte* own_address(corbel_gptr at, std::size_t bytes) noexcept;

// As `own_address`, and throws a failure instead of returning null.
std::byte* require_own_address(corbel_gptr at, std::size_t bytes);

constexpr const char* past_the_heap = "that is not within the locale's heap. Check the index and the length.";

// Throws a failure with CORBEL_BAD_ADDRESS.
[[noreturn]] void throw_bad_address(corbel_gptr at, std::size_t bytes, const char* why);

}  // namespace corbel::rt::comm
