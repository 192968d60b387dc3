// A translated expression, and the arithmetic that is done while translating.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rt/gpu/source/opencl/types.hpp"
#include "rt/gpu/source/opencl/words.hpp"

namespace corbel::rt::gpu::opencl {

enum class category : std::uint8_t {
  value,
  place,  // an lvalue
  alias   // an lvalue in C++ alone, such as a ? b : c
};

// C may give `text` a wider type than `of`: an int for a comparison. Nothing depends on that, since each declaration is
// given its type, each call its overload, and each sizeof its number.
struct operand {
  std::string text;  // on one line; binds at least as tightly as what it was translated from
  const type* of = nullptr;
  category is = category::value;
  bool is_const = false;
  memory in = memory::own;
  std::optional<std::int64_t> known{};  // a whole number that is a constant expression
  bool is_named = false;                // a variable or a member, to which decltype adds no reference
};

// An expression, or a list in braces.
struct initialiser {
  std::optional<operand> value{};
  std::vector<initialiser> list{};
  std::string_view member{};  // that it is designated for
};

// Wraps `value` around to fit the type.
operand whole_constant(const type* of, std::int64_t value);

// The constant whose bytes these are.
operand constant_from(const type* number, std::string_view bytes);

// Takes a number or a character.
operand literal_from(cursor& in);

// `a op b`, both of the type `of`, unless that is undefined.
std::optional<std::int64_t> folded(std::string_view op, const type* of, std::int64_t a, std::int64_t b);

}  // namespace corbel::rt::gpu::opencl
