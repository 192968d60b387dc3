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
namespace detail {

struct strides_in_bytes;

}  // namespace detail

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

 private:
  friend detail::strides_in_bytes;

  std::span<const dimension> all_;
};

namespace detail {

// For the C ABI. Too many dimensions stay too many, and a stride that overflows stays too long, for the call to refuse.
struct strides_in_bytes {
  strides_in_bytes(strides shape, std::size_t element_bytes) noexcept
      : rank(static_cast<int>(std::min<std::size_t>(shape.all_.size(), INT32_MAX))) {
    const auto scaled = [element_bytes](std::ptrdiff_t stride) {
      std::ptrdiff_t bytes = 0;
      return __builtin_mul_overflow(stride, element_bytes, &bytes) ? PTRDIFF_MAX : bytes;
    };
    for (std::size_t index = 0; index < std::min(shape.all_.size(), dimensions.size()); ++index) {
      const dimension& given = shape.all_[index];
      dimensions[index] = {given.count, scaled(given.target_stride), scaled(given.source_stride)};
    }
  }

  int rank;
  std::array<corbel_dimension, CORBEL_MAX_DIMENSIONS> dimensions;
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
