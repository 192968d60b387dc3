// The constants of <limits> and <numbers>, with the bits that they have on the host.
#include <array>
#include <bit>
#include <limits>

#include "rt/gpu/source/math_names.hpp"
#include "rt/gpu/source/opencl/translator.hpp"

namespace corbel::rt::gpu::opencl {
namespace {

operand real_constant(const type* of, double value) {
  if (of->bytes == sizeof(float)) return {fmt::format("({:a}f)", static_cast<double>(static_cast<float>(value))), of};
  return {fmt::format("((double){:a})", value), of};
}

template <class T>
std::optional<operand> limit_of(std::string_view name, const type* of) {
  using limits = std::numeric_limits<T>;
  if (name == "min") return real_constant(of, limits::min());
  if (name == "max") return real_constant(of, limits::max());
  if (name == "lowest") return real_constant(of, limits::lowest());
  if (name == "epsilon") return real_constant(of, limits::epsilon());
  if (name == "denorm_min") return real_constant(of, limits::denorm_min());
  if (name == "infinity") return operand{fmt::format("(({})INFINITY)", of->spelling), of};
  if (name == "digits") return whole_constant(fundamental("int"), limits::digits);
  if (name != "quiet_NaN") return std::nullopt;
  return constant_from(of, {std::bit_cast<std::array<char, sizeof(T)>>(limits::quiet_NaN()).data(), sizeof(T)});
}

std::optional<operand> integer_limit(std::string_view name, const type* of) {
  const std::size_t digits = 8 * of->bytes - (of->is_signed ? 1 : 0);
  const auto largest = static_cast<std::int64_t>(~std::uint64_t{0} >> (64 - digits));
  if (name == "max") return whole_constant(of, largest);
  if (name == "min" || name == "lowest") return whole_constant(of, ~largest);
  if (name == "digits") return whole_constant(fundamental("int"), static_cast<std::int64_t>(digits));
  return std::nullopt;
}

}  // namespace

std::optional<operand> translator::real_limit(std::string_view name, const type* of) {
  return of->bytes == sizeof(float) ? limit_of<float>(name, of) : limit_of<double>(name, of);
}

// After `numeric_limits<T>`.
operand translator::numeric_limit(const type* of) {
  in_.expect("::");
  const std::string_view name = in_.take_name();
  if (in_.take_if("(")) in_.expect(")");
  std::optional<operand> found = of->is == kind::real      ? real_limit(name, of)
                                 : of->is == kind::integer ? integer_limit(name, of)
                                                           : std::nullopt;
  if (!found) refuse_operands(fmt::format("numeric_limits::{}", name));
  return *std::move(found);
}

operand translator::math_constant(std::string_view name, const type* of) {
  const auto is_it = [&](const auto& each) { return each.first == name; };
  operand made = real_constant(of, std::ranges::find_if(math_constants, is_it)->second);
  made.is_const = true;
  return made;
}

}  // namespace corbel::rt::gpu::opencl
