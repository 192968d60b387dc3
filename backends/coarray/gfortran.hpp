// The data that gfortran's calls pass, laid out as the compiler does it.
#pragma once

#include <corbel/abi/call_site.h>

#include <cstddef>
#include <cstdint>

#define CAF_ENTRY extern "C" [[gnu::visibility("default")]]

// The Fortran line that called the entry point in which this is written.
#define CAF_CALLER corbel_site_of_call(__builtin_return_address(0))

namespace corbel::caf {

constexpr int max_rank = 15;

enum class type_code : signed char { integer = 1, logical, real, complex, derived, character, polymorphic, uint = 14 };

inline bool holds_components(type_code type) noexcept {
  return type == type_code::derived || type == type_code::polymorphic;
}

__extension__ using int128 = __int128;
__extension__ using uint128 = unsigned __int128;

struct dimension {
  std::ptrdiff_t stride;  // in spans
  std::ptrdiff_t lower;
  std::ptrdiff_t upper;

  [[nodiscard]] std::size_t count() const noexcept {
    return upper < lower ? 0 : static_cast<std::size_t>(upper - lower) + 1;
  }
};

// The compiler's own descriptors end after their last dimension, and leave unset what it thinks is not needed.
struct descriptor_head {
  void* data;  // the first element
  std::ptrdiff_t offset;
  std::size_t element_bytes;
  int version;
  signed char rank;
  type_code type;
  short attributes;
  std::ptrdiff_t span;  // more than element_bytes where each element is a part of something larger

  [[nodiscard]] dimension* dimensions() noexcept { return reinterpret_cast<dimension*>(this + 1); }
  [[nodiscard]] const dimension* dimensions() const noexcept { return reinterpret_cast<const dimension*>(this + 1); }
  [[nodiscard]] std::size_t bytes_of_descriptor() const noexcept {
    return sizeof *this + static_cast<std::size_t>(rank) * sizeof(dimension);
  }
  [[nodiscard]] bool has_gaps() const noexcept { return span > static_cast<std::ptrdiff_t>(element_bytes); }
  [[nodiscard]] std::size_t count() const noexcept {
    std::size_t product = 1;
    for (int d = 0; d < rank; ++d) product *= dimensions()[d].count();
    return product;
  }

  [[nodiscard]] bool is_dense() const noexcept {
    std::ptrdiff_t expected = 1;
    for (int d = 0; d < rank; ++d) {
      const dimension& each = dimensions()[d];
      if (each.count() > 1 && (each.stride != expected || has_gaps())) return false;
      expected *= static_cast<std::ptrdiff_t>(each.count());
    }
    return true;
  }

  // Sets the strides and the offset for elements that stand one after the other.
  void make_dense() noexcept {
    span = static_cast<std::ptrdiff_t>(element_bytes);
    offset = 0;
    std::ptrdiff_t stride = 1;
    for (int d = 0; d < rank; ++d) {
      dimension& each = dimensions()[d];
      each.stride = stride;
      offset -= each.lower * stride;
      stride *= static_cast<std::ptrdiff_t>(each.count());
    }
  }
};
static_assert(sizeof(descriptor_head) == 40);

// With room for any rank.
struct full_descriptor {
  descriptor_head head;
  dimension room[max_rank];
};

// Values of STAT=. The first six are ISO_FORTRAN_ENV's, in which STAT_UNLOCKED is 0.
constexpr int stat_unlocked = 0;
constexpr int stat_locked = 1;
constexpr int stat_locked_other_image = 2;
constexpr int stat_stopped_image = 6000;
constexpr int stat_failed_image = 6001;
constexpr int stat_unlocked_failed_image = 6002;
constexpr int stat_no_memory = 5014;  // as for any other ALLOCATE
constexpr int stat_error = 3;

}  // namespace corbel::caf
