// The rule for the C ABI's structs that start with their size.
#pragma once

#include <algorithm>
#include <cstddef>

namespace corbel::rt {

// Whether a caller's struct is there, has all the fields of T, and sets none that only a newer header knows. Passing
// over such a field would give a wrong result in silence.
template <class T>
bool is_understood(const T* given) noexcept {
  // No header will ever have so large a struct, so the size was never set, and the bytes must not be read.
  constexpr std::size_t absurd = 4096;
  if (given == nullptr) return false;
  if (given->size == sizeof(T)) [[likely]]
    return true;
  if (given->size < sizeof(T) || given->size >= absurd) return false;
  const auto* const bytes = reinterpret_cast<const unsigned char*>(given);
  return std::all_of(bytes + sizeof(T), bytes + given->size, [](unsigned char byte) { return byte == 0; });
}

// Completes "its description ...", when that is not so.
constexpr const char* not_understood = "is null, lacks its size, or sets a field that only a newer Corbel has";

}  // namespace corbel::rt
