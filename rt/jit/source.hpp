// The C++ source of one variant of a kernel.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rt/jit/form.hpp"

namespace corbel::rt::jit {

// The chunks that a variant can run. Each has a loop of its own, and a variant has one, which keeps compiles short.
enum class chunk_shape : std::uint8_t {
  rows,     // any
  strided,  // one index of the last dimension, and its repeats
  dealt     // the same, with the elements side by side
};

struct specialisation {
  chunk_shape shape = chunk_shape::rows;
  // For each item, the bytes that are compiled in. A constant without them is read from its argument.
  std::vector<std::optional<std::string>> values;
};

// The corbel_kernel_code that it defines.
constexpr const char* entry_point = "corbel_specialised_kernel";

// A constant of the type corbel_typeK. By its bits, so that a NaN's payload, a negative zero and the last digit all
// arrive.
std::string literal_of(std::size_t k, std::string_view bytes);

// A #line directive, on a line of its own.
std::string line_marker(std::string_view file, std::uint32_t line);

std::string source_of(const kernel_form& form, const specialisation& wanted, bool is_exact);

}  // namespace corbel::rt::jit
