// Finding the variables that outlast a kernel's call. NVRTC would take them without a word.
#pragma once

#include <string_view>

#include "rt/gpu/source/refusal.hpp"

namespace corbel::rt::gpu::cuda {

// Refuses those of a preamble or a body that are static or in a namespace, unless they are const. It goes by the words
// alone, so it misses one that is initialised in parentheses, and looks no further than a directive.
void refuse_lasting_variables(std::string_view text, text_place start);

}  // namespace corbel::rt::gpu::cuda
