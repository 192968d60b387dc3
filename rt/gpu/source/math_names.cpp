#include "rt/gpu/source/math_names.hpp"

#include <corbel/detail/kernel_names.hpp>

namespace corbel::rt::gpu {

const jit::name_set& math_functions() {
#define CORBEL_WORD(name) #name " "
  static const jit::name_set all =
      jit::names_in(CORBEL_DETAIL_EXACT_FUNCTIONS(CORBEL_WORD) CORBEL_DETAIL_WRAPPED_FUNCTIONS(CORBEL_WORD));
#undef CORBEL_WORD
  return all;
}

bool has_float_form(std::string_view name) {
  return !is_math_test(name) && name != "abs" && name != "min" && name != "max";
}

bool is_math_test(std::string_view name) { return name.starts_with("is") || name == "signbit"; }

std::size_t real_arguments_of(std::string_view name) {
  static const jit::name_set with_two =
      jit::names_in("atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder");
  return name == "fma" ? 3 : with_two.contains(name) ? 2 : 1;
}

}  // namespace corbel::rt::gpu
