// The shape of a strided get or put.
#pragma once

#include <corbel/abi/comm.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <ranges>
#include <span>

namespace corbel {
inline namespace v1 {

// Strides are in elements, and may be negative or zero. For strides in bytes, cast the pointer to one to std::byte.
struct dimension {
  std::size_t count;
  std::ptrdiff_t target_stride;
  std::ptrdiff_t source_stride;
};

// Up to 15 dimensions, in any order. It is a parameter type, which refers to the list or container that it is made
// from.
class strides {
 public:
  constexpr strides(std::initializer_list<dimension> all) noexcept : all_(all) {}
  template <std::ranges::contiguous_range Range>
    requires std::same_as<std::ranges::range_value_t<Range>, dimension>
  constexpr strides(const Range& all) noexcept : all_(all) {}

  // Too many dimensions stay too many, and a stride that overflows stays too long, for the C call to refuse.
  [[nodiscard]] int rank() const noexcept { return static_cast<int>(std::min<std::size_t>(all_.size(), INT32_MAX)); }
  [[nodiscard]] std::array<corbel_dimension, CORBEL_MAX_DIMENSIONS> in_bytes(std::size_t element_bytes) const noexcept {
    const auto scaled = [element_bytes](std::ptrdiff_t stride) {
      std::ptrdiff_t bytes = 0;
      return __builtin_mul_overflow(stride, element_bytes, &bytes) ? PTRDIFF_MAX : bytes;
    };
    std::array<corbel_dimension, CORBEL_MAX_DIMENSIONS> converted;
    for (std::size_t index = 0; index < std::min(all_.size(), converted.size()); ++index) {
      converted[index] = {all_[index].count, scaled(all_[index].target_stride), scaled(all_[index].source_stride)};
    }
    return converted;
  }

 private:
  std::span<const dimension> all_;
};

}  // namespace v1
}  // namespace corbel
