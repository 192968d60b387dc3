// The functions that a kernel may call without `std::`. Both of its versions declare these same names, so that neither
// finds another overload than the other, such as C's abs(int) for a double.
#pragma once

// IEEE 754 fixes each result of these.
#define CORBEL_DETAIL_EXACT_FUNCTIONS                                                                               \
  std::abs, std::ceil, std::copysign, std::fabs, std::fdim, std::floor, std::fma, std::fmax, std::fmin, std::fmod,  \
      std::frexp, std::isfinite, std::isinf, std::isnan, std::ldexp, std::llround, std::lround, std::max, std::min, \
      std::modf, std::nearbyint, std::nextafter, std::remainder, std::rint, std::round, std::signbit, std::sqrt,    \
      std::trunc

// A compiler and the C library may round these differently.
#define CORBEL_DETAIL_ROUNDED_FUNCTIONS                                                                                \
  std::acos, std::acosh, std::asin, std::asinh, std::atan, std::atan2, std::atanh, std::cbrt, std::cos, std::cosh,     \
      std::erf, std::erfc, std::exp, std::exp2, std::expm1, std::hypot, std::lgamma, std::log, std::log10, std::log1p, \
      std::log2, std::pow, std::sin, std::sinh, std::tan, std::tanh, std::tgamma

// The text of its arguments, with their macros expanded.
#define CORBEL_DETAIL_TEXT(...) CORBEL_DETAIL_UNEXPANDED_TEXT(__VA_ARGS__)
#define CORBEL_DETAIL_UNEXPANDED_TEXT(...) #__VA_ARGS__
