// The views of a kernel, in the text that entry.hpp tells of.
#pragma once

#include <cstddef>
#include <string>

#include "rt/gpu/source/source.hpp"

namespace corbel::rt::gpu {

struct view_code {
  std::string definition;  // of corbel_viewK and corbel_atK
  std::string parameters;  // of the entry function, each after a comma
  std::string value;       // the braces that make a corbel_viewK of these, and of corbel_repeat
};

view_code code_of_view(std::size_t k, const jit::item& view, const source_choices& choices);

}  // namespace corbel::rt::gpu
