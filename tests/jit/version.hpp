// Lets a test's kernel tell which of its two versions is running, by a name that means something else in each.
#pragma once

#include <corbel/kernel.hpp>

inline constexpr bool is_specialised = false;

#define TELLING_PREAMBLE "constexpr bool is_specialised = true;"
#define TELLING_KERNEL(...) CORBEL_KERNEL_USING(TELLING_PREAMBLE, __VA_ARGS__)
