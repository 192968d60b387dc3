// The bound on every size that a program gives with a pointer. A negative length that became a size_t is beyond it.
#pragma once

#include <cstdint>
#include <string_view>

namespace corbel::rt {

// No buffer is larger, since a process has at most 48 bits of addresses. A sum of a few such sizes cannot wrap around.
constexpr std::uint64_t max_buffer_bytes = (std::uint64_t{1} << 48U) - 1;

constexpr const char* impossible_size =
    "a size must be below 2^48 bytes. Check for a length that is negative or unset.";

[[noreturn]] void throw_impossible_size(std::string_view what, std::uint64_t count, std::string_view unit);

// Throws a failure with CORBEL_BAD_ARGUMENT that starts with `what`.
inline void require_possible_size(std::string_view what, std::uint64_t bytes) {
  if (bytes > max_buffer_bytes) [[unlikely]]
    throw_impossible_size(what, bytes, "byte");
}

// The same for `count` items of `item_bytes` each.
inline void require_possible_count(std::string_view what, std::uint64_t count, std::uint64_t item_bytes) {
  if (count > max_buffer_bytes / item_bytes) [[unlikely]]
    throw_impossible_size(what, count, "item");
}

}  // namespace corbel::rt
