// Reading a type: its specifiers and its declarator.
#include <algorithm>

#include "rt/gpu/source/opencl/translator.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu::opencl {
namespace {

constexpr std::string_view type_keywords = "void auto bool char short int long signed unsigned float double";
constexpr std::string_view other_specifiers = "const constexpr consteval constinit static inline typedef";
constexpr std::string_view type_templates = "constant_array remove_cvref_t remove_reference_t decay_t";
constexpr std::size_t largest_object = std::size_t{1} << 26;

// The keywords may come in any order.
const type* type_from(std::span<const std::string_view> keywords) {
  const auto count = [&](std::string_view keyword) { return std::ranges::count(keywords, keyword); };
  for (const std::string_view keyword : keywords) {
    if (is_among(keyword, "void auto bool float double")) return keywords.size() == 1 ? fundamental(keyword) : nullptr;
  }
  const std::string sign = count("unsigned") != 0 ? "unsigned " : "";
  if (count("char") != 0) return fundamental(count("signed") != 0 ? "signed char" : sign + "char");
  return fundamental(sign + (count("short") != 0  ? "short"
                             : count("long") == 0 ? "int"
                             : count("long") == 1 ? "long"
                                                  : "long long"));
}

}  // namespace

bool translator::starts_type() const {
  const std::string_view next = in_.peek();
  if (is_among(next, type_keywords) || is_among(next, other_specifiers) || is_among(next, "struct enum decltype"))
    return true;
  std::size_t length = 0;
  const symbol* found = peek_name(length);
  return found != nullptr && (found->named_type || is_among(found->library, type_templates));
}

// Where an expression may stand too: `double(i) < x` is one.
bool translator::starts_declaration() {
  if (!starts_type()) return false;
  const changed<cursor> trial(in_, in_);
  specifiers();
  return !is_among(in_.peek(), "( {");
}

translator::specified translator::specifiers() {
  const auto level = deeper();
  specified made;
  std::vector<std::string_view> keywords;
  for (;;) {
    const std::string_view next = in_.peek();
    if (is_among(next, other_specifiers)) {
      in_.take();
      made.is_const = made.is_const || next == "const";
      made.is_constexpr = made.is_constexpr || next == "constexpr";
      made.is_static = made.is_static || next == "static";
      made.is_typedef = made.is_typedef || next == "typedef";
    } else if (made.of == nullptr && is_among(next, type_keywords)) {
      keywords.push_back(in_.take());
    } else if (made.of == nullptr && keywords.empty()) {
      const declared found = named_type();
      made.of = found.of;
      made.is_const = made.is_const || found.is_const;
      made.is_reference = found.is_reference;
    } else {
      break;
    }
  }
  if (made.of == nullptr) made.of = type_from(keywords);
  if (made.of == nullptr) in_.refuse("this type is not translated to OpenCL", see_the_subset);
  return made;
}

declared translator::named_type() {
  if (in_.take_if("struct")) return {record_specifier()};
  if (in_.take_if("enum")) return {enum_specifier()};
  if (in_.take_if("decltype")) return type_of_expression();
  std::string_view name;
  const symbol& found = take_symbol(&name);
  if (found.named_type) return *found.named_type;
  if (!is_among(found.library, type_templates)) in_.refuse(fmt::format("'{}' is not a type", name), see_the_subset);
  const std::string applied = found.library;
  const declared given = template_argument();
  if (applied == "constant_array") return {fundamental("auto")};
  if (applied == "decay_t") return {decayed({"", given.of, category::place, given.is_const}).of};
  return {given.of, given.is_const && applied == "remove_reference_t"};
}

// After `decltype`.
declared translator::type_of_expression() {
  in_.expect("(");
  const operand given = expression();
  in_.expect(")");
  return {given.of, given.is_const, given.is != category::value && !given.is_named};
}

declared translator::declarator(const declared& common) {
  declared base = common;
  const auto add_pointer = [&] {
    if (base.of->is == kind::pointer) in_.refuse("a pointer to a pointer is not translated to OpenCL", "Use indices.");
    base.of = types_.pointer_to(base.of, base.is_const, memory::own);
    base.is_const = false;
  };
  while (in_.take_if("*")) {
    add_pointer();
    base.is_const = in_.take_if("const");
  }
  if (in_.peek() == "&&" && base.of->is != kind::deduced) {
    in_.refuse("an rvalue reference is not translated to OpenCL", "Use a plain value.");
  }
  if (in_.take_if("&") || in_.take_if("&&")) base.is_reference = true;

  // As in `double (&row)[3]`.
  const bool is_nested = in_.peek() == "(" && is_among(in_.peek(1), "& *") && in_.peek(3) == ")" && in_.peek(4) == "[";
  if (is_nested) in_.take();
  const std::string_view sign = is_nested ? in_.take() : "";
  base.name = jit::is_name(in_.peek()) ? in_.take() : "";
  if (base.name == "operator") base.name += in_.take();
  if (is_nested) in_.expect(")");
  // `auto& [a, b]` has names in its brackets.
  if (base.of->is != kind::deduced) base.of = with_extents(base.of);
  if (sign == "*") add_pointer();
  if (sign == "&") base.is_reference = true;
  return base;
}

const type* translator::with_extents(const type* element) {
  if (!in_.take_if("[")) return element;
  const auto level = deeper();
  const bool is_open = in_.peek() == "]";
  const std::int64_t count = is_open ? -1 : constant_expression("the size of an array");
  in_.expect("]");
  element = with_extents(element);
  if (element->is == kind::pointer) in_.refuse("an array of pointers is not translated to OpenCL", "Use indices.");
  if (element->bytes == 0 ||
      (!is_open && (count < 1 || static_cast<std::size_t>(count) > largest_object / element->bytes))) {
    in_.refuse("an array must have from 1 byte to 64 MiB", "Check its size.");
  }
  return types_.array_of(element, count);
}

declared translator::type_id() {
  declared made = declarator(specifiers());
  if (!made.name.empty()) in_.refuse(fmt::format("expected the end of a type before '{}'", made.name), see_the_subset);
  return made;
}

declared translator::template_argument() {
  in_.expect("<");
  declared given = type_id();
  in_.expect(">");
  return given;
}

}  // namespace corbel::rt::gpu::opencl
