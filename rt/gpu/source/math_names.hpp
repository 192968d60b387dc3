// What both back ends know of <cmath> and <numbers>.
#pragma once

#include <array>
#include <cstddef>
#include <numbers>
#include <string_view>
#include <utility>

#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu {

// Those that a kernel may call without std::.
const jit::name_set& math_functions();

// As sin has sinf.
bool has_float_form(std::string_view name);

// It gives a bool.
bool is_math_test(std::string_view name);

// How many floating-point numbers it takes. An exponent or a pointer may follow them.
std::size_t real_arguments_of(std::string_view name);

constexpr std::array<std::pair<std::string_view, double>, 13> math_constants{{
    {"e", std::numbers::e},
    {"egamma", std::numbers::egamma},
    {"inv_pi", std::numbers::inv_pi},
    {"inv_sqrt3", std::numbers::inv_sqrt3},
    {"inv_sqrtpi", std::numbers::inv_sqrtpi},
    {"ln10", std::numbers::ln10},
    {"ln2", std::numbers::ln2},
    {"log10e", std::numbers::log10e},
    {"log2e", std::numbers::log2e},
    {"phi", std::numbers::phi},
    {"pi", std::numbers::pi},
    {"sqrt2", std::numbers::sqrt2},
    {"sqrt3", std::numbers::sqrt3},
}};

}  // namespace corbel::rt::gpu
