// Giving a value to what is declared: conversions, deduction, references, and lists in braces.
#include "rt/gpu/source/opencl/translator.hpp"

namespace corbel::rt::gpu::opencl {

initialiser translator::take_initialiser() {
  const auto level = deeper();
  if (in_.take_if("{")) return {.list = take_list("}")};
  return {assignment()};
}

// After the opening bracket.
std::vector<initialiser> translator::take_list(std::string_view close) {
  std::vector<initialiser> list;
  while (!in_.take_if(close)) {
    const std::string_view designated = in_.take_if(".") ? in_.take_name() : "";
    if (!designated.empty()) in_.take_if("=");
    list.push_back(take_initialiser());
    list.back().member = designated;
    if (in_.peek() != close) in_.expect(",");
  }
  return list;
}

operand translator::decayed(operand given) {
  if (given.of->is != kind::array) return given;
  return {std::move(given.text), types_.pointer_to(given.of->element, given.is_const, given.in)};
}

operand translator::converted(const operand& given, const type* to) {
  if (given.known && to->is_whole()) return whole_constant(to, *given.known);
  if (given.of == to && to->is != kind::array) return {given.text, to};
  if (given.of->is_number() && to->is_number()) return {fmt::format("(({})({}))", to->spelling, given.text), to};
  const type* from = decayed(given).of;
  if (from->is != kind::pointer || to->is != kind::pointer || from->element != to->element) {
    in_.refuse("this conversion is not translated to OpenCL", "Convert only numbers and enumerations.");
  }
  if (from->elements_in != to->elements_in) {
    in_.refuse("a pointer moves between a view, a constant array and a local array",
               "Use one pointer for each of them.");
  }
  return {given.text, to};
}

// The type of a variable that is declared as `pattern`, and is no reference.
const type* translator::deduced(const type* pattern, const operand& given) {
  const type* actual = decayed(given).of;
  if (pattern->is == kind::deduced) return actual;
  if (pattern->is != kind::pointer || actual->is != kind::pointer) return pattern;
  return types_.pointer_to(pattern->element->is == kind::deduced ? actual->element : pattern->element,
                           pattern->has_const_elements || actual->has_const_elements, actual->elements_in);
}

binding translator::bind(const declared& target, const initialiser& given, bool is_argument) {
  if (given.value) {
    if (target.is_reference && !given.value->of->is_handle()) return bind_reference(target, *given.value, is_argument);
    const operand value = converted(*given.value, deduced(target.of, *given.value));
    return {value.of, target.is_const, false, value.text, target.is_const ? value.known : std::nullopt};
  }
  const bool is_single = given.list.size() == 1 && given.list[0].value;
  if (is_single && (!target.of->is_aggregate() || given.list[0].value->of == target.of)) {
    return bind(target, given.list[0], is_argument);
  }
  const type* of = target.of;
  if (of->is == kind::array && of->count < 0) {
    std::int64_t count = 0;
    for (initialisers rest = given.list; !rest.empty(); ++count) next_object(of->element, rest);
    of = types_.array_of(of->element, count);
  }
  if (target.is_reference || !of->is_aggregate()) return bind(target, {made_from(of, given.list)}, is_argument);
  if (is_argument) return {of, target.is_const, false, made_from(of, given.list).text};
  return {of, target.is_const, false, from_list(of, given.list)};
}

binding translator::bind_reference(const declared& target, const operand& given, bool is_argument) {
  const bool is_deduced = target.of->is == kind::deduced;
  const type* of = is_deduced ? given.of : deduced(target.of, given);
  if (of->is == kind::pointer) in_.refuse("a reference to a pointer is not translated to OpenCL", "Use an index.");
  const bool is_const = target.is_const || (is_deduced && given.is_const);
  if (given.of == of && given.is == category::place) {
    if (given.is_const && !is_const) require_changeable(given);
    return {types_.pointer_to(of, is_const, given.in), false, true, fmt::format("(&{})", given.text), given.known};
  }
  if (given.of == of && given.is == category::alias && !(is_const && is_argument)) {
    in_.refuse("a reference to the result of ?:, min, max or an assignment is not translated to OpenCL",
               "Make it a copy.");
  }
  const operand value = converted(given, of);
  return {types_.pointer_to(of, is_const, memory::own), false, true,
          fmt::format("((__private {}[1]){{{}}})", of->spelling, value.text), is_const ? value.known : std::nullopt};
}

// `T{...}`
operand translator::made_from(const type* of, initialisers list) {
  if (of->is_number() && list.size() <= 1) {
    return converted(list.empty() ? whole_constant(fundamental("int"), 0) : plain(list[0]), of);
  }
  if (of->is != kind::record)
    in_.refuse("this list in braces is not translated to OpenCL", "Name the type, or use '='.");
  if (list.size() == 1 && list[0].value && list[0].value->of == of) return {list[0].value->text, of};
  return {fmt::format("(({}){})", of->spelling, from_list(of, list)), of};
}

// An initialiser of C's, with all its braces and default values.
std::string translator::from_list(const type* of, initialisers list) {
  const bool is_copy = list.size() == 1 && list[0].value && list[0].value->of == of;
  if (!of->is_aggregate() || is_copy) return made_from(of, list).text;
  if (list.empty() && !of->has_presets) return "{0}";
  std::string text = next_elements(of, list);
  if (!list.empty()) in_.refuse("an initialiser has too many values, or has them out of order", "Check it.");
  return text;
}

// Takes what initialises one object. Its own braces may have been left out.
std::string translator::next_object(const type* of, initialisers& rest) {
  const initialiser& first = rest.front();
  if (first.value && of->is_aggregate() && first.value->of != of) {
    if (!first.member.empty())
      in_.refuse(fmt::format("'.{}' needs braces around its value", first.member), "Add them.");
    return next_elements(of, rest);
  }
  rest = rest.subspan(1);
  return first.value ? converted(*first.value, of).text : from_list(of, first.list);
}

std::string translator::next_elements(const type* of, initialisers& rest) {
  std::string text = "{";
  for (const member& each : of->members) {
    const auto level = deeper();
    const bool is_given = !rest.empty() && (rest.front().member.empty() || rest.front().member == each.name);
    text += (is_given ? next_object(each.of, rest) : each.preset.empty() ? from_list(each.of, {}) : each.preset) + ", ";
  }
  for (std::int64_t n = 0; n < of->count && (!rest.empty() || of->has_presets); ++n) {
    const auto level = deeper();
    text += (rest.empty() ? from_list(of->element, {}) : next_object(of->element, rest)) + ", ";
  }
  return text + "}";
}

// What `text` means, if it is a variable that was bound so.
operand translator::operand_of(const binding& bound, const std::string& text) {
  const type* stored = bound.stored;
  if (!bound.is_reference) return {text, stored, category::place, bound.is_const, memory::own, bound.known};
  return {fmt::format("(*{})", text), stored->element,     category::place,
          stored->has_const_elements, stored->elements_in, bound.known};
}

}  // namespace corbel::rt::gpu::opencl
