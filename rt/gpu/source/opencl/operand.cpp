#include "rt/gpu/source/opencl/operand.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

namespace corbel::rt::gpu::opencl {
namespace {

operand character_literal(const cursor& in, std::string_view text) {
  constexpr std::string_view escapes = "0abtnvfr\\'\"";
  constexpr std::string_view meanings{"\0\a\b\t\n\v\f\r\\'\"", escapes.size()};
  if (text.size() == 3) return whole_constant(fundamental("char"), text[1]);
  const std::size_t escape = text.size() == 4 && text[1] == '\\' ? escapes.find(text[2]) : escapes.npos;
  if (escape == escapes.npos)
    in.refuse(fmt::format("the character {} is not translated to OpenCL", text), "Write its number.");
  return whole_constant(fundamental("char"), meanings[escape]);
}

// The first type that holds it, of those that its base and suffix allow.
operand integer_literal(const cursor& in, std::string_view text) {
  const int base = text.starts_with("0x") ? 16 : text.starts_with("0b") ? 2 : text.starts_with('0') ? 8 : 10;
  const std::string_view digits = text.substr(base == 16 || base == 2 ? 2 : 0);
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
  const std::string_view suffix(end, digits.end());
  if (error == std::errc() && (suffix.empty() || is_among(suffix, "u l ul lu ll ull llu"))) {
    const bool is_unsigned = suffix.find('u') != suffix.npos;
    for (const char* name : {"int", "unsigned int", "long", "unsigned long", "long long", "unsigned long long"}) {
      const type* of = fundamental(name);
      const bool is_allowed = of->is_signed ? !is_unsigned : is_unsigned || base != 10;
      if (is_allowed && of->rank >= fundamental("int")->rank + std::ranges::count(suffix, 'l') &&
          value <= ~std::uint64_t{0} >> (64 - 8 * of->bytes + (of->is_signed ? 1 : 0))) {
        return whole_constant(of, static_cast<std::int64_t>(value));
      }
    }
  }
  in.refuse(fmt::format("the number {} is not translated to OpenCL", text), "Write a plain number of up to 64 bits.");
}

template <class T>
std::optional<std::int64_t> folded_as(std::string_view op, T a, T b) {
  if (op == "<") return a < b;
  if (op == ">") return a > b;
  if (op == "<=") return a <= b;
  if (op == ">=") return a >= b;
  if (op == ">>") return static_cast<std::int64_t>(a >> b);
  if (b == 0 || (b == T(-1) && a == T(INT64_MIN))) return std::nullopt;
  return static_cast<std::int64_t>(op == "/" ? a / b : a % b);
}

}  // namespace

operand whole_constant(const type* of, std::int64_t value) {
  const std::size_t spare = 64 - 8 * of->bytes;
  const std::uint64_t top = static_cast<std::uint64_t>(value) << spare;
  if (of->is == kind::boolean) {
    value = value != 0 ? 1 : 0;
  } else {
    value = of->is_signed ? static_cast<std::int64_t>(top) >> spare : static_cast<std::int64_t>(top >> spare);
  }
  return {.text = of == fundamental("int") && value >= 0
                      ? std::to_string(value)
                      : fmt::format("(({}){:#x}UL)", of->spelling, static_cast<std::uint64_t>(value)),
          .of = of,
          .known = value};
}

operand constant_from(const type* number, std::string_view bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), std::min(bytes.size(), sizeof bits));
  if (number->is_whole()) return whole_constant(number, static_cast<std::int64_t>(bits));
  return {fmt::format("as_{}({:#x}U{})", number->spelling, bits, number->bytes == 8 ? "L" : ""), number};
}

operand literal_from(cursor& in) {
  const std::string_view written = in.take();
  if (written.starts_with('\'')) return character_literal(in, written);
  std::string text = lower_case(written);
  std::erase(text, '\'');
  if (text.find_first_of(text.starts_with("0x") ? "p" : ".e") == text.npos) return integer_literal(in, text);
  if (text.ends_with('f')) return {text, fundamental("float")};
  // Without the cast, a device that has no doubles would quietly take it for a float.
  return {fmt::format("((double){})", text), fundamental("double")};
}

std::optional<std::int64_t> folded(std::string_view op, const type* of, std::int64_t a, std::int64_t b) {
  const auto left = static_cast<std::uint64_t>(a);
  const auto right = static_cast<std::uint64_t>(b);
  if (is_among(op, "<< >>") && right >= 8 * of->bytes) return std::nullopt;
  if (op == "+") return static_cast<std::int64_t>(left + right);
  if (op == "-") return static_cast<std::int64_t>(left - right);
  if (op == "*") return static_cast<std::int64_t>(left * right);
  if (op == "<<") return static_cast<std::int64_t>(left << right);
  if (op == "&") return a & b;
  if (op == "|") return a | b;
  if (op == "^") return a ^ b;
  if (op == "==") return a == b;
  if (op == "!=") return a != b;
  if (op == "&&") return a != 0 && b != 0;
  if (op == "||") return a != 0 || b != 0;
  return of->is_signed ? folded_as(op, a, b) : folded_as(op, left, right);
}

}  // namespace corbel::rt::gpu::opencl
