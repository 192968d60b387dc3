// The functions that a launch calls, as source.hpp describes them. They are one text for CUDA and OpenCL, in what C and
// C++ have in common. All its names begin with corbel_, so that they hide none of the kernel's.
#pragma once

#include <string>

#include "rt/gpu/source/source.hpp"

namespace corbel::rt::gpu {

// What a back end makes of a kernel's text.
struct kernel_code {
  // May use `dialect_text`. Defines corbel_typeK, the type of each item K.
  std::string types;
  // May use `item_definitions`. Defines corbel_body, with `body_parameters`.
  std::string body;
};

// The macros that hide how the back ends differ; corbel_index and corbel_word, which have 64 bits.
std::string dialect_text(const source_choices& choices);

// For a view, the struct corbel_viewK, and corbel_atK(view, indices...), which gives an element's address. For a
// constant array that is not compiled in, the struct corbel_arrayK, of `first` and `count`.
std::string item_definitions(const jit::kernel_form& form, const source_choices& choices);

// corbel_iD for each dimension D, and corbel_itemK for each item that is not compiled in. An accumulator is a pointer.
std::string body_parameters(const jit::kernel_form& form, const source_choices& choices);

std::string entry_definitions(const jit::kernel_form& form, const source_choices& choices);

}  // namespace corbel::rt::gpu
