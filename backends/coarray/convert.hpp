// The conversions of an intrinsic assignment: between numeric types and kinds, and character kinds and lengths.
#pragma once

#include "backends/coarray/gfortran.hpp"

namespace corbel::caf {

struct element_format {
  type_code type;
  int kind;
  std::size_t bytes;

  bool operator==(const element_format&) const = default;
};

// Both buffers hold `count` elements, one after the other, aligned as by malloc. Refuses a pair that has no conversion.
void convert(void* to, const element_format& to_format, const void* from, const element_format& from_format,
             std::size_t count);

// A subscript or other integer of any kind.
std::ptrdiff_t integer_at(const void* array, int kind, std::size_t index);

}  // namespace corbel::caf
