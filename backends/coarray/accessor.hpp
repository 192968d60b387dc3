// For each coindexed reference, gfortran 15 and 16 compile a small function, its accessor, which does the access in
// plain code. It must run where the coarray can be addressed: on its image, or here if it holds no pointers and is
// mapped.
#pragma once

#include <corbel/abi/gptr.h>

#include "backends/coarray/section.hpp"

namespace corbel::caf {

// A scalar or a dense array, on its way to or from an accessor.
struct parcel {
  parcel() noexcept { shape.head = {}; }

  full_descriptor shape;  // whose `data` is the value, of rank 0 for a scalar
  std::size_t bytes = 0;
  std::size_t length = 0;  // of a character value
  plain_buffer owned;      // the value, unless that is borrowed
};

enum class accessor_role : std::uint8_t { get, send, inquire };

// One use of an accessor.
struct accessor_use {
  accessor_role role;
  int function;  // an index that is the same on all images

  // The coarray, as the accessor takes it.
  corbel_gptr start;
  const descriptor_head* shape = nullptr;  // if it takes a descriptor; `data` is to be replaced
  bool is_by_pointer = false;              // if it takes the address of a pointer
  bool is_character = false;
  std::size_t coarray_length = 0;

  // The values of the subscripts.
  void* extras = nullptr;
  std::size_t extra_bytes = 0;

  // For a get.
  bool gives_array = false;
  bool has_length = false;
  std::size_t scalar_bytes = 0;  // of one character, if it has a length
};

// Each runs the accessor. `value` is a send's source, or gets the result; for a get, its `length` is also an input.
// A get of a scalar that runs here borrows the element itself.
void run_here(const accessor_use& what, void* start, parcel& value);
void run_on_owner(const accessor_use& what, parcel& value, corbel_site site);

// An accessor fetches a vector subscript of unknown size by a get of its own, from the extras on the calling image.
// The first tells such a get by its token. The second does it, or else does not return.
bool is_token_of_extras(const void* token) noexcept;
void get_from_extras(const void* token, int function, parcel& value);

}  // namespace corbel::caf
