// What each operator makes of its operands. C converts numbers as C++ does, so only the result's type is worked out.
#include <algorithm>

#include "rt/gpu/source/opencl/translator.hpp"

namespace corbel::rt::gpu::opencl {

void translator::refuse_operands(std::string_view op) const {
  in_.refuse(fmt::format("'{}' is not translated to OpenCL for these types", op), see_the_subset);
}

const operand& translator::plain(const initialiser& given) const {
  if (!given.value) in_.refuse("this list in braces is not translated to OpenCL", "Name its type.");
  return *given.value;
}

void translator::require_changeable(const operand& target) const {
  if (target.is != category::place || target.is_const || target.of->is_handle()) {
    in_.refuse("this cannot be changed", "Change only a variable, an element or a member, and copy a constant first.");
  }
}

operand translator::prefixed(std::string_view op, const operand& given) {
  if (auto made = overloaded_operator(op, {{given}})) return *std::move(made);
  if (op == "*") return element_of(given, whole_constant(fundamental("int"), 0));
  if (op == "&") {
    if (given.is != category::place || given.of->is == kind::pointer) refuse_operands(op);
    return {fmt::format("(&{})", given.text), types_.pointer_to(given.of, given.is_const, given.in)};
  }
  if (op == "++" || op == "--") {
    require_changeable(given);
    if (given.of->is_aggregate()) refuse_operands(op);
    return {fmt::format("({}{})", op, given.text), given.of, category::alias};
  }
  if (!(op == "~" ? given.of->is_whole() : given.of->is_number())) refuse_operands(op);
  const type* result = op == "!" ? fundamental("bool") : promoted(given.of);
  if (!given.known) return {fmt::format("({}{})", op, converted(given, result).text), result};
  const auto bits = static_cast<std::uint64_t>(*given.known);
  return whole_constant(result, static_cast<std::int64_t>(op == "!"   ? bits == 0
                                                          : op == "~" ? ~bits
                                                          : op == "-" ? 0 - bits
                                                                      : bits));
}

operand translator::combined(std::string_view op, const operand& left, const operand& right) {
  if (auto made = overloaded_operator(op, {{left}, {right}})) return *std::move(made);
  const bool is_test = is_among(op, "< > <= >= == != && ||");
  std::string text = fmt::format("{} {} {}", left.text, op, right.text);
  const type* a = decayed(left).of;
  const type* b = decayed(right).of;
  if (a->is == kind::pointer && b->is == kind::pointer && (is_test || op == "-")) {
    return {text, fundamental(is_test ? "bool" : "long")};
  }
  if (a->is == kind::pointer && b->is_whole() && is_among(op, "+ -")) return {text, a};
  if (b->is == kind::pointer && a->is_whole() && op == "+") return {text, b};
  if (!a->is_number() || !b->is_number()) refuse_operands(op);

  const bool is_shift = is_among(op, "<< >>");
  const type* common = is_shift ? promoted(a) : common_type(a, b);
  const type* result = is_test ? fundamental("bool") : common;
  if (left.known && right.known && common->is_whole()) {
    const auto value =
        folded(op, common, *converted(left, common).known, is_shift ? *right.known : *converted(right, common).known);
    if (value) return whole_constant(result, *value);
  }
  return {std::move(text), result};
}

operand translator::assigned(std::string_view op, const operand& target, const initialiser& given) {
  if (op != "=") {
    if (auto made = overloaded_operator(op, {{target}, given})) return *std::move(made);
  }
  require_changeable(target);
  if (op != "=" && (target.of->is_aggregate() || !plain(given).of->is_number())) refuse_operands(op);
  const operand value = !given.value ? made_from(target.of, given.list)
                        : op == "="  ? converted(*given.value, target.of)
                                     : *given.value;
  if (target.of->is != kind::record)
    return {fmt::format("{} {} {}", target.text, op, value.text), target.of, category::alias};
  // C++ works out the right side first. Clang's C does that for numbers alone.
  return {fmt::format("({{ {0} {1} = {2}; {3} = {1}; }})", target.of->spelling, new_spelling("value"), value.text,
                      target.text),
          target.of, category::alias};
}

operand translator::chosen(const operand& test, const operand& yes, const operand& no) {
  const type* a = decayed(yes).of;
  const type* b = decayed(no).of;
  const type* result = a != b && a->is_number() && b->is_number() ? common_type(a, b) : b->has_const_elements ? b : a;
  const operand first = converted(yes, result);
  const operand second = converted(no, result);
  // OpenCL takes no float for the test.
  operand made{fmt::format("({} ? ({}) : ({}))", converted(test, fundamental("bool")).text, first.text, second.text),
               result};
  if (a == b && yes.is != category::value && no.is != category::value) made.is = category::alias;
  made.is_const = yes.is_const || no.is_const;
  if (test.known) made.known = *test.known != 0 ? first.known : second.known;
  return made;
}

operand translator::element_of(const operand& whole, const operand& index) {
  const type* of = decayed(whole).of;
  const bool is_constants = of->is == kind::constants;
  if ((of->is != kind::pointer && !is_constants) || !index.of->is_whole()) refuse_operands("[]");
  return {fmt::format("{}{}[{}]", whole.text, is_constants ? ".first" : "", index.text), of->element, category::place,
          is_constants || of->has_const_elements, of->elements_in};
}

operand translator::member_of(const operand& whole, std::string_view name) {
  const type* of = whole.of;
  if (of->is == kind::constants && is_among(name, "size data begin end")) {
    in_.expect("(");
    in_.expect(")");
    const type* index = fundamental("long");
    if (name == "size")
      return of->count >= 0 ? whole_constant(index, of->count) : operand{whole.text + ".count", index};
    return {name == "end" ? fmt::format("({0}.first + {0}.count)", whole.text) : whole.text + ".first",
            types_.pointer_to(of->element, true, of->elements_in)};
  }
  const auto found = std::ranges::find(of->members, name, &member::name);
  if (found == of->members.end()) {
    in_.refuse(fmt::format("there is no member '{}'", name), "A view has only x(i, j), and a struct only its data.");
  }
  return {.text = fmt::format("{}.m_{}", whole.text, name),
          .of = found->of,
          .is = whole.is,
          .is_const = whole.is_const,
          .in = whole.is == category::place ? whole.in : memory::own,
          .is_named = true};
}

operand translator::view_element(const operand& view, initialisers indices) {
  if (view.of->is != kind::view) refuse_operands("()");
  if (std::ssize(indices) != view.of->count)
    in_.refuse("a view takes one index for each dimension", "Check their number.");
  std::string text = fmt::format("(*corbel_at{}({}", view.of->item, view.text);
  for (const initialiser& each : indices) {
    if (!plain(each).of->is_whole()) in_.refuse("an index must be a whole number", "Cast it to index_t.");
    text += ", " + plain(each).text;
  }
  return {text + "))", view.of->element, category::place, view.of->has_const_elements, memory::global};
}

}  // namespace corbel::rt::gpu::opencl
