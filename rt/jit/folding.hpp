// Keeping a compiler from working out sin(c) or pow(x, c) for a constant c. It would round otherwise than the C
// library, which the general version calls.
#pragma once

#include <string>
#include <string_view>

#include "rt/jit/tokens.hpp"

namespace corbel::rt::jit {

// Whether `name` is a function of CORBEL_DETAIL_ROUNDED_FUNCTIONS, or its C form for float or long double.
bool is_rounded_function(std::string_view name);

// `text` with corbel_unknown(...) round each argument of such a function, unless that is made of literals alone: those
// the general version's compiler has worked out too. `literal_names` stand for literals, and gain those that `text`
// declares.
std::string without_folding(std::string_view text, name_set& literal_names);

}  // namespace corbel::rt::jit
