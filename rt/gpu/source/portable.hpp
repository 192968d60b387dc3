// Taking out of a kernel's text what only the host's compiler understands.
#pragma once

#include <string>
#include <string_view>

#include "rt/gpu/source/refusal.hpp"

namespace corbel::rt::gpu {

// The text with its lines as they were. A request to unroll becomes _Pragma("unroll N"), other hints and assertions are
// dropped, and GCC's DBL_MAX and its kin lose their long double. Refuses #include, any other long double, and other
// pragmas.
std::string portable_text(std::string_view text, text_place start);

}  // namespace corbel::rt::gpu
