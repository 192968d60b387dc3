// STREAM's kernels for the middle, the hybrid and the high form.
#pragma once

#include <corbel/kernel.hpp>

namespace bench::stream {

constexpr auto copy = CORBEL_KERNEL((index_t i, auto c, auto a) { c(i) = a(i); });
constexpr auto scale = CORBEL_KERNEL((index_t i, auto b, auto c, double s) { b(i) = s * c(i); });
constexpr auto add = CORBEL_KERNEL((index_t i, auto c, auto a, auto b) { c(i) = a(i) + b(i); });
constexpr auto triad = CORBEL_KERNEL((index_t i, auto a, auto b, auto c, double s) { a(i) = b(i) + s * c(i); });

}  // namespace bench::stream
