// The grammar of expressions. C gives its operators the precedence that C++ does, so the brackets stay as written.
#include <array>

#include "rt/gpu/source/opencl/translator.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu::opencl {
namespace {

// From 1; 0 for a word that is no binary operator.
int precedence_of(std::string_view op) {
  constexpr std::array<std::string_view, 10> levels{"||",    "&&",        "|",     "^",   "&",
                                                    "== !=", "< > <= >=", "<< >>", "+ -", "* / %"};
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (is_among(op, levels[level])) return static_cast<int>(level) + 1;
  }
  return 0;
}

}  // namespace

operand translator::expression() {
  operand left = assignment();
  while (in_.take_if(",")) {
    const operand right = decayed(assignment());
    left = {fmt::format("({}, {})", left.text, right.text), right.of,
            right.is == category::value ? right.is : category::alias};
  }
  return left;
}

operand translator::assignment() {
  operand left = binary_chain(1);
  if (in_.take_if("?")) {
    const auto level = deeper();
    const operand yes = expression();
    in_.expect(":");
    return chosen(left, yes, assignment());
  }
  if (!is_among(in_.peek(), "= += -= *= /= %= &= |= ^= <<= >>=")) return left;
  const std::string_view op = in_.take();
  return assigned(op, left, take_initialiser());
}

operand translator::binary_chain(int weakest) {
  operand left = unary();
  while (precedence_of(in_.peek()) >= weakest) {
    const std::string_view op = in_.take();
    left = combined(op, left, binary_chain(precedence_of(op) + 1));
  }
  return left;
}

operand translator::unary() {
  const auto level = deeper();
  if (is_among(in_.peek(), "+ - ! ~ * & ++ --")) {
    const std::string_view op = in_.take();
    return prefixed(op, unary());
  }
  if (is_among(in_.peek(), "sizeof alignof")) return size_of(in_.take() == "alignof");
  const cursor before = in_;
  if (in_.take_if("(") && starts_type()) {
    const declared to = declarator(specifiers());
    if (in_.take_if(")")) return cast(to, unary());
  }
  in_ = before;
  return postfix(primary());
}

operand translator::size_of(bool wants_alignment) {
  const cursor before = in_;
  const type* of = in_.take_if("(") && starts_type() ? type_id().of : nullptr;
  if (of == nullptr || !in_.take_if(")")) {
    in_ = before;
    of = unary().of;
  }
  if (of->bytes == 0) refuse_operands("sizeof");
  return whole_constant(fundamental("unsigned long"),
                        static_cast<std::int64_t>(wants_alignment ? of->alignment : of->bytes));
}

operand translator::postfix(operand left) {
  while (is_among(in_.peek(), "( [ . -> ++ --")) {
    const std::string_view op = in_.take();
    if (op == "(") {
      left = view_element(left, take_list(")"));
    } else if (op == "[") {
      left = element_of(left, expression());
      in_.expect("]");
    } else if (op == "." || op == "->") {
      if (op == "->") left = prefixed("*", left);
      left = member_of(left, in_.take_name());
    } else {
      require_changeable(left);
      if (left.of->is == kind::enumeration || left.of->is_aggregate()) refuse_operands(op);
      left = {left.text.append(op), left.of};
    }
  }
  return left;
}

operand translator::primary() {
  const std::string_view next = in_.peek();
  if (in_.take_if("(")) {
    operand inside = expression();
    in_.expect(")");
    inside.text = fmt::format("({})", inside.text);
    inside.is_named = false;
    return inside;
  }
  if (is_among(next, "true false")) return whole_constant(fundamental("bool"), in_.take() == "true" ? 1 : 0);
  if (in_.take_if("static_cast")) {
    const declared to = template_argument();
    if (in_.peek() != "(") in_.refuse_next("'('");
    const auto level = deeper();
    return cast(to, primary());
  }
  if (starts_type()) {
    const specified to = specifiers();
    if (!is_among(in_.peek(), "( {")) in_.refuse_next("'(' or '{'");
    const std::vector<initialiser> list = take_list(in_.take() == "(" ? ")" : "}");
    return list.size() == 1 && to.of->is != kind::record ? cast(to, plain(list[0])) : made_from(to.of, list);
  }
  if (next == "::" || jit::is_name(next)) return named();
  if (next == "[")
    refuse_text(in_.where(), "a lambda is not translated to OpenCL", "Write a function in a CORBEL_KERNEL_PREAMBLE.");
  if (next.ends_with('"')) refuse_text(in_.where(), "a string is not translated to OpenCL", "Print after the loop.");
  if (next.size() <= 1 ? next.find_first_of("0123456789") != 0 : next.find_first_of("0123456789.'") != 0) {
    in_.refuse_next("an expression");
  }
  return literal_from(in_);
}

operand translator::named() {
  std::size_t length = 0;
  const symbol* found = peek_name(length);
  // The arguments may lead to a function of the preamble's.
  if (found == nullptr && length == 1 && in_.peek(1) == "(") {
    const std::string_view name = in_.take();
    in_.take();
    return call(name, nullptr, false, take_list(")"));
  }
  std::string_view name;
  const symbol meaning = take_symbol(&name);
  if (meaning.value) return *meaning.value;
  const bool is_callable = !meaning.overloads.empty() || !meaning.library.empty();
  if (is_callable && !meaning.library.starts_with("__builtin_nan") && in_.take_if("(")) {
    return call(name, &meaning, length > 1, take_list(")"));
  }
  if (!meaning.library.empty()) return library_use(meaning.library);
  in_.refuse(fmt::format("'{}' is not translated to OpenCL as a value", name),
             "Call a function by its name, and let no default initialiser use another member.");
}

operand translator::cast(const declared& to, const operand& given) {
  if (to.of->is == kind::nothing) return {fmt::format("((void)({}))", given.text), to.of};
  if (to.is_reference) in_.refuse("a cast to a reference is not translated to OpenCL", "Cast to the plain type.");
  operand made = converted(given, deduced(to.of, given));
  made.text = fmt::format("({})", made.text);
  return made;
}

}  // namespace corbel::rt::gpu::opencl
