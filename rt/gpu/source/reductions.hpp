// The accumulators of a kernel, in the text that entry.hpp tells of. Each work item has its own, corbel_sumK.
#pragma once

#include <string>

#include "rt/gpu/source/source.hpp"

namespace corbel::rt::gpu {

// All are empty for a kernel without accumulators.
struct reduction_code {
  std::string definitions;
  std::string before;  // a work item's loops
  std::string after;   // them; every work item of a group must get there
  std::string fold;    // the whole function
};

reduction_code code_of_reductions(const jit::kernel_form& form, const source_choices& choices);

}  // namespace corbel::rt::gpu
