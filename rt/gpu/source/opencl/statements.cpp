// Statements. Each keeps the number of its line.
#include <algorithm>

#include "rt/gpu/source/opencl/translator.hpp"

namespace corbel::rt::gpu::opencl {

std::string translator::statement() {
  const auto level = deeper();
  const std::string line = fmt::format("\n#line {}\n", std::clamp<std::uint32_t>(in_.where().line, 1, INT32_MAX));
  std::string pragma;
  if (in_.take_if("_Pragma")) {
    in_.expect("(");
    pragma = fmt::format("_Pragma({}) ", in_.take());
    in_.expect(")");
  }
  if (is_among(in_.peek(), "for while do")) return line + loop(pragma);
  if (in_.take_if("{")) {
    const auto block = in_block();
    return fmt::format("{}{{{}", line, rest_of_block());
  }
  if (in_.take_if("if")) return line + if_statement();
  if (in_.take_if("return")) return line + return_statement();
  if (in_.take_if("switch")) {
    in_.expect("(");
    const operand tested = expression();
    in_.expect(")");
    if (!tested.of->is_whole()) refuse_operands("switch");
    return fmt::format("{}switch ({}) {}", line, converted(tested, promoted(tested.of)).text, substatement());
  }
  if (is_among(in_.peek(), "case default")) {
    const std::string label = in_.take() == "case"
                                  ? "case " + whole_constant(fundamental("long"), constant_expression("a case")).text
                                  : "default";
    in_.expect(":");
    return fmt::format("{}{}:;{}", line, label, is_among(in_.peek(), "case default }") ? "" : statement());
  }
  if (is_among(in_.peek(), "; using namespace static_assert") || (in_.peek() != "void" && starts_type())) {
    return line + declaration();
  }
  const std::string text = is_among(in_.peek(), "break continue") ? std::string(in_.take()) : expression().text;
  in_.expect(";");
  return fmt::format("{}{};", line, text);
}

std::string translator::substatement() {
  const auto block = in_block();
  return in_.peek() == "{" ? statement() : fmt::format("{{{}}}", statement());
}

// With its closing brace.
std::string translator::rest_of_block() {
  std::string text;
  while (!in_.take_if("}")) text += statement();
  return text + "}";
}

std::string translator::condition() {
  if (starts_declaration())
    in_.refuse("a declaration as a condition is not translated to OpenCL", "Declare it before.");
  return converted(expression(), fundamental("bool")).text;
}

// After `if`.
std::string translator::if_statement() {
  const auto block = in_block();
  const bool is_constexpr = in_.take_if("constexpr");
  in_.expect("(");
  cursor ahead = in_;
  ahead.take_until("; )");
  const std::string before = ahead.peek() == ";" ? statement() : "";
  const std::string test = condition();
  in_.expect(")");

  // What is discarded may make no sense for these constants, such as an array of no elements.
  const auto branch = [&](bool is_for) {
    if (!is_constexpr || test != whole_constant(fundamental("bool"), is_for ? 0 : 1).text || !in_.take_if("{")) {
      return substatement();
    }
    in_.take_until("}");
    in_.take();
    return std::string("{}");
  };
  std::string text = fmt::format("if ({}) {}", test, branch(true));
  if (in_.take_if("else")) text += " else " + branch(false);
  return before.empty() ? text : fmt::format("{{{} {}}}", before, text);
}

std::string translator::loop(const std::string& pragma) {
  const auto block = in_block();
  const std::string_view keyword = in_.take();
  const std::string body_before = keyword == "do" ? substatement() : "";
  if (keyword == "do") in_.expect("while");
  in_.expect("(");
  if (keyword != "for") {
    const std::string test = condition();
    in_.expect(")");
    if (keyword == "while") return fmt::format("{}while ({}) {}", pragma, test, substatement());
    in_.expect(";");
    return fmt::format("{}do {} while ({});", pragma, body_before, test);
  }
  cursor ahead = in_;
  ahead.take_until("; )");
  if (ahead.peek() == ")") return range_loop(pragma);

  // C declares only variables of one type in a loop's head.
  const std::string before = statement();
  const std::string test = in_.peek() == ";" ? "" : condition();
  in_.expect(";");
  const std::string step = in_.peek() == ")" ? "" : expression().text;
  in_.expect(")");
  return fmt::format("{{{} {}for (; {}; {}) {}}}", before, pragma, test, step, substatement());
}

// After `for (`.
std::string translator::range_loop(const std::string& pragma) {
  const declared each = declarator(specifiers());
  const std::vector<std::string_view> names = each.name.empty() ? binding_names() : std::vector<std::string_view>();
  in_.expect(":");
  const initialiser range = take_initialiser();
  in_.expect(")");
  if (!range.value || (range.value->of->is != kind::array && range.value->of->is != kind::constants)) {
    in_.refuse("a range-for is only translated for an array or a constant array", "Count with an index.");
  }
  const std::string before = define("(range)", bind({fundamental("auto"), false, true}, range));
  const operand kept = *find("(range)")->value;
  const std::string count = kept.of->count >= 0 ? std::to_string(kept.of->count) : kept.text + ".count";
  const operand index{new_spelling("index"), fundamental("long")};
  const operand element = element_of(kept, index);
  const std::string first = names.empty() ? define(each.name, bind(each, {element})) : unpack(each, names, element);
  return fmt::format("{{{0}{1}for (long {2} = 0; {2} < {3}; ++{2}) {{{4}{5}}}}}", before, pragma, index.text, count,
                     first, substatement());
}

// After `return`.
std::string translator::return_statement() {
  if (in_.take_if(";")) return "return;";
  const initialiser given = take_initialiser();
  in_.expect(";");
  if (frame_.result.of->is == kind::nothing || (given.value && given.value->of->is == kind::nothing)) {
    return fmt::format("{{{}; return;}}", plain(given).text);
  }
  binding bound = bind(frame_.result, given, !frame_.result.is_reference);
  if (frame_.returned && frame_.returned->stored != bound.stored) {
    in_.refuse("a function returns two types, or pointers to two kinds of memory", "Return values of one type.");
  }
  const std::string value = std::move(bound.value);
  frame_.returned = binding{bound.stored, false, bound.is_reference};
  return fmt::format("return {};", value);
}

}  // namespace corbel::rt::gpu::opencl
