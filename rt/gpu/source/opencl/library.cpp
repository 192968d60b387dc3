// The part of the standard library that is translated, but for its constants.
#include <array>

#include "rt/gpu/source/math_names.hpp"
#include "rt/gpu/source/opencl/translator.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu::opencl {
namespace {

constexpr std::string_view other_names =
    "bit_cast clamp decay_t numeric_limits remove_cvref_t remove_reference_t size ssize swap";
// What INFINITY, HUGE_VAL and NAN expand to.
constexpr std::string_view built_in_names =
    "__builtin_inf __builtin_inff __builtin_huge_val __builtin_huge_valf __builtin_nan __builtin_nanf __builtin_expect";

constexpr std::array<std::pair<const char*, const char*>, 12> integer_names{{
    {"int8_t", "signed char"},
    {"int16_t", "short"},
    {"int32_t", "int"},
    {"int64_t", "long"},
    {"uint8_t", "unsigned char"},
    {"uint16_t", "unsigned short"},
    {"uint32_t", "unsigned int"},
    {"uint64_t", "unsigned long"},
    {"size_t", "unsigned long"},
    {"ptrdiff_t", "long"},
    {"intptr_t", "long"},
    {"uintptr_t", "unsigned long"},
}};

}  // namespace

void translator::declare_library() {
  const auto add_namespace = [&](scope* outer, std::string_view name) {
    scope* made = new_scope(outer, false);
    made->is_namespace = true;
    if (outer != nullptr) declare(*outer, name, {.space = made});
    return made;
  };
  const auto add = [&](scope* into, const std::string& name) { declare(*into, name, {.library = name}); };
  scope_ = global_ = add_namespace(nullptr, "");
  standard_ = add_namespace(global_, "std");
  for (scope* into : {global_, standard_}) {
    for (const auto& [name, meaning] : integer_names)
      declare(*into, name, {.named_type = declared{fundamental(meaning)}});
    for (const std::string& name : math_functions()) {
      if (into == standard_ || !is_among(name, "min max")) add(into, name);
      if (has_float_form(name)) add(into, name + "f");
    }
  }
  for (const std::string& name : jit::names_in(other_names)) add(standard_, name);
  for (const std::string& name : jit::names_in(built_in_names)) add(global_, name);

  scope* numbers = add_namespace(standard_, "numbers");
  for (const auto& [name, value] : math_constants) {
    declare(*numbers, name, {math_constant(name, fundamental("double"))});
    add(numbers, fmt::format("{}_v", name));
  }
  scope* corbel = add_namespace(global_, "corbel");
  declare(*corbel, "v1", {.space = corbel});
  declare(*corbel, "index_t", {.named_type = declared{fundamental("long")}});
  add(corbel, "constant_array");
}

// As CORBEL_DETAIL_USE_NAMES.
void translator::use_kernel_names() {
  declare(*scope_, "index_t", {.named_type = declared{fundamental("long")}});
  declare(*scope_, "constant_array", {.library = "constant_array"});
  for (const std::string& name : math_functions()) declare(*scope_, name, {.library = name});
}

// After a name of the library's that no arguments follow at once.
operand translator::library_use(const std::string& name) {
  if (name.starts_with("__builtin_nan")) {
    for (const char* next : {"(", "\"\"", ")"}) in_.expect(next);
    return real_limit("quiet_NaN", fundamental(name.ends_with('f') ? "float" : "double")).value();
  }
  if (in_.peek() != "<") in_.refuse(fmt::format("'{}' is not translated to OpenCL as a value", name), "Call it.");
  const type* given = template_argument().of;
  if (name == "numeric_limits") return numeric_limit(given);
  if (name.ends_with("_v") && given->is == kind::real) return math_constant(name.substr(0, name.size() - 2), given);
  if (!is_among(name, "min max clamp bit_cast")) refuse_operands(name);
  in_.expect("(");
  return library_call(name, take_list(")"), given);
}

// A function whose parameters are all of one type. It is defined at its first use.
std::string translator::helper(std::string_view name, const type* result, const type* of, std::string_view parameters,
                               std::string_view body) {
  std::string spelling = fmt::format("corbel_{}_{}_{}", name, of->spelling, result->spelling);
  if (!helpers_.insert(spelling).second) return spelling;
  std::string list;
  for (const char each : parameters) list += fmt::format("{}{} {}", list.empty() ? "" : ", ", of->spelling, each);
  outside_ += fmt::format("\nCORBEL_INLINE {} {}({}) {{ {} }}\n", result->spelling, spelling, list, body);
  return spelling;
}

operand translator::library_call(std::string_view name, initialisers arguments, const type* given_type) {
  if (is_among(name, "min max clamp")) return selection(name, arguments, given_type);
  if (name.starts_with("__builtin_") && name != "__builtin_expect" && arguments.empty()) {
    return real_limit("infinity",
                      fundamental(is_among(name, "__builtin_inff __builtin_huge_valf") ? "float" : "double"))
        .value();
  }
  if (arguments.empty()) refuse_operands(name);
  const operand& first = plain(arguments[0]);
  const bool is_alone = arguments.size() == 1;
  if (name == "__builtin_expect") return cast({fundamental("long")}, first);
  if (is_among(name, "size ssize") && is_alone && first.of->is == kind::array) {
    return whole_constant(fundamental(name == "size" ? "unsigned long" : "long"), first.of->count);
  }
  if (name == "abs" && is_alone && first.of->is_whole()) {
    // OpenCL's own gives an unsigned number.
    const type* of = promoted(first.of);
    if (first.known) return *first.known < 0 ? prefixed("-", first) : converted(first, of);
    return {fmt::format("{}({})", helper(name, of, of, "a", "return a < 0 ? -a : a;"), first.text), of};
  }
  if (name == "bit_cast" && is_alone && given_type != nullptr && given_type->bytes == first.of->bytes &&
      !given_type->spelling.empty() && !first.of->spelling.empty()) {
    const std::string body = fmt::format("union {{ {} from; {} to; }} both = {{a}}; return both.to;",
                                         first.of->spelling, given_type->spelling);
    return {fmt::format("{}({})", helper(name, given_type, first.of, "a", body), first.text), given_type};
  }
  if (name == "swap" && arguments.size() == 2 && plain(arguments[1]).of == first.of && first.of->is != kind::array) {
    const auto block = in_block();
    const declared reference{first.of, false, true};
    require_changeable(first);
    require_changeable(plain(arguments[1]));
    std::string text = define("a", bind(reference, arguments[0]));
    text += define("b", bind(reference, arguments[1]));
    return {fmt::format("({{ {0}{1} {2} = {3}; {3} = {4}; {4} = {2}; (void)0; }})", text, first.of->spelling,
                        new_spelling("kept"), find("a")->value->text, find("b")->value->text),
            fundamental("void")};
  }
  return math_call(name == "abs" ? "fabs" : name, arguments);
}

// OpenCL has no mixed overloads. C++ takes an integer for a double, and works in the widest type among the arguments.
operand translator::math_call(std::string_view name, initialisers arguments) {
  const bool is_for_float = !math_functions().contains(name);
  const std::string_view stem = name.substr(0, name.size() - (is_for_float ? 1 : 0));
  const bool has_other_second = is_among(stem, "ldexp frexp modf");
  const std::size_t wanted = name == "hypot" && arguments.size() == 3 ? 3
                             : has_other_second                       ? 2
                                                                      : real_arguments_of(stem);
  if (!math_functions().contains(stem) || arguments.size() != wanted) refuse_operands(name);

  const type* real = fundamental("float");
  const initialisers numbers = arguments.first(has_other_second ? 1 : wanted);
  for (const initialiser& each : numbers) {
    if (!plain(each).of->is_number()) refuse_operands(name);
    if (!is_for_float && plain(each).of != fundamental("float")) real = fundamental("double");
  }
  std::string passed;
  for (const initialiser& each : numbers) passed += (passed.empty() ? "" : ", ") + converted(plain(each), real).text;
  if (has_other_second) {
    const operand& second = plain(arguments[1]);
    passed += ", " + (stem == "ldexp" ? converted(second, fundamental("int")) : second).text;
  }

  if (is_math_test(stem)) return {fmt::format("({}({}) != 0)", stem, passed), fundamental("bool")};
  if (is_among(stem, "lround llround")) {
    return {fmt::format("((long)round({}))", passed), fundamental(stem == "lround" ? "long" : "long long")};
  }
  std::string called(stem == "nearbyint" ? "rint" : stem);
  if (stem == "pow") called = helper(stem, real, real, "xy", "return y == 2 ? x * x : pow(x, y);");
  if (stem == "hypot" && wanted == 3) called = helper(stem, real, real, "xyz", "return hypot(hypot(x, y), z);");
  return {fmt::format("{}({})", called, passed), real};
}

// min, max and clamp, by `<` alone. OpenCL's own leave open what a NaN or two zeros give.
operand translator::selection(std::string_view name, initialisers arguments, const type* given_type) {
  const bool is_list = name != "clamp" && arguments.size() == 1 && !arguments[0].list.empty();
  if (is_list) arguments = arguments[0].list;
  if (!is_list && arguments.size() != (name == "clamp" ? 3U : 2U)) refuse_operands(name);
  const type* of = given_type != nullptr ? given_type : plain(arguments[0]).of;
  if (!of->is_number()) refuse_operands(name);

  std::vector<operand> given;
  bool refers_to_argument = false;
  for (const initialiser& each : arguments) {
    if (given_type == nullptr && plain(each).of != of) {
      in_.refuse(fmt::format("the arguments of '{}' differ in type", name),
                 "Cast one, or name the type, as in std::max<double>(a, b).");
    }
    refers_to_argument = refers_to_argument || (!is_list && plain(each).is != category::value);
    given.push_back(converted(plain(each), of));
  }
  const auto select = [&](std::string_view which, const operand& a, const operand& b) {
    if (a.known && b.known)
      return (which == "min" ? folded("<", of, *b.known, *a.known) : folded("<", of, *a.known, *b.known)) == 1 ? b : a;
    const std::string called =
        helper(which, of, of, "ab", which == "min" ? "return b < a ? b : a;" : "return a < b ? b : a;");
    return operand{fmt::format("{}({}, {})", called, a.text, b.text), of};
  };
  operand made = given[0];
  for (std::size_t n = 1; n < given.size(); ++n)
    made = select(name != "clamp" ? name : n == 1 ? "max" : "min", made, given[n]);
  made.text = fmt::format("({})", made.text);
  made.is = refers_to_argument ? category::alias : category::value;
  made.is_const = !is_list;
  return made;
}

}  // namespace corbel::rt::gpu::opencl
