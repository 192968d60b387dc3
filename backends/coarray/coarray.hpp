// A coarray: a block in the heap of each image of the team that allocated it. The compiler's token is its address.
#pragma once

#include <corbel/abi/gptr.h>

#include <vector>

#include "backends/coarray/statement.hpp"

namespace corbel::caf {

struct team;

// Locks and events are coarrays of one word for each element.
constexpr std::size_t word_bytes = sizeof(std::uint64_t);

struct coarray {
  std::vector<corbel_gptr> by_locale;  // null for an image outside `home`
  std::byte* own = nullptr;
  std::size_t bytes = 0;
  const team* home = nullptr;
  corbel_site name = nullptr;  // for the profiler
  type_code type{};
  std::size_t element_bytes = 0;
  bool is_critical = false;
  bool all_have_it = false;
  bool has_component_tokens = false;  // its type has allocatable or pointer components

  // For an allocatable one: where it was allocated. MOVE_ALLOC may have taken it elsewhere since.
  descriptor_head* variable = nullptr;
  void** token_slot = nullptr;
  // A copy of `*variable`, made as soon as the compiler has set the bounds. The rank is 0 for a static coarray.
  full_descriptor shape{};
  bool has_shape = true;

  [[nodiscard]] const descriptor_head& bounds() const noexcept { return has_shape ? shape.head : *variable; }

  [[nodiscard]] bool holds(std::ptrdiff_t offset, std::size_t length) const noexcept {
    return static_cast<std::size_t>(offset) <= bytes && length <= bytes - static_cast<std::size_t>(offset);
  }
  void require_range(std::ptrdiff_t offset, std::size_t length) const {
    if (!holds(offset, length)) [[unlikely]]
      refuse_range(offset, length);
  }
  [[nodiscard]] corbel_gptr start_on(int locale) const {
    const corbel_gptr start = by_locale[static_cast<std::size_t>(locale)];
    if (!all_have_it && corbel_gptr_compare(start, {}) == 0) [[unlikely]]
      refuse("image %d of the initial team is not in the team that allocated the coarray", locale + 1);
    return start;
  }
  [[nodiscard]] corbel_gptr at(int locale, std::ptrdiff_t offset, std::size_t length) const {
    require_range(offset, length);
    return corbel_gptr_add(start_on(locale), offset);
  }
  [[nodiscard]] corbel_gptr word_at(int locale, std::size_t index) const {
    return at(locale, static_cast<std::ptrdiff_t>(index * word_bytes), word_bytes);
  }

 private:
  [[noreturn]] void refuse_range(std::ptrdiff_t offset, std::size_t length) const;
};

inline const coarray& coarray_of(const void* token) {
  // A component's token has its top bit set.
  if (reinterpret_cast<std::intptr_t>(token) <= 0) [[unlikely]]
    refuse("the coarray is not allocated");
  return *static_cast<const coarray*>(token);
}

// The coarray whose block on this image holds `address`, or null.
const coarray* coarray_around(const void* address);

// The compiler ends each ALLOCATE of coarrays with a SYNC ALL that lacks the statement's STAT=. Every SYNC ALL calls
// this first, and does nothing more if it returns false: that ALLOCATE has already reported a failure on all images.
bool conclude_allocation() noexcept;

// No other image may be using them any more.
void free_coarrays_of(const team& ending) noexcept;
void free_remaining_coarrays() noexcept;

}  // namespace corbel::caf
