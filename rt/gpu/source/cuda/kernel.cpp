#include "rt/gpu/source/cuda/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rt/gpu/source/cuda/prelude.hpp"
#include "rt/gpu/source/cuda/variables.hpp"
#include "rt/gpu/source/portable.hpp"
#include "rt/jit/source.hpp"

namespace corbel::rt::gpu::cuda {
namespace {

// The kernel's text becomes the function corbel_text. These are the pieces that its items bring.
struct adapter {
  std::string before;
  std::string parameters;
  std::string constants;
  std::string locals;  // of corbel_body, which calls it
  std::string passed;
};

std::string device_text(std::string_view text, text_place start) {
  refuse_lasting_variables(text, start);
  return jit::line_marker(start.file, start.line) + portable_text(text, start);
}

// A constant is declared as its parameter was, so it is converted in the same way.
void add_constant(adapter& code, std::size_t k, const jit::item& each, std::string_view bytes) {
  if (each.name.empty()) return;
  std::string value = fmt::format("corbel_constant{}", k);
  if (each.role == CORBEL_KERNEL_CONSTANT) {
    code.before += fmt::format("constexpr corbel_type{} {} = {};\n", k, value, jit::literal_of(k, bytes));
  } else {
    const std::size_t count = bytes.size() / each.bytes;
    code.before +=
        fmt::format("constexpr corbel_type{0} corbel_values{0}[{1}] = {{\n", k, std::max<std::size_t>(count, 1));
    for (std::size_t at = 0; at < bytes.size(); at += each.bytes)
      code.before += jit::literal_of(k, bytes.substr(at, each.bytes)) + ",\n";
    code.before += fmt::format("}};\nconstexpr corbel::constant_array<corbel_type{0}> {1}{{corbel_values{0}, {2}}};\n",
                               k, value, count);
  }
  code.constants += fmt::format("{}{} = {}; ", each.is_assigned ? "" : "constexpr ", each.declaration, value);
}

void add_parameter(adapter& code, std::size_t k, const jit::item& each) {
  code.parameters += ", " + each.declaration;
  if (each.is_view()) {
    code.before += fmt::format(
        "struct corbel_indexed{0} {{\n  corbel_view{0} view;\n  template <class... Indices>\n"
        "  CORBEL_INLINE corbel_type{0}& operator()(Indices... indices) const {{ return *corbel_at{0}(view, "
        "indices...); }}\n}};\n",
        k);
    code.locals += fmt::format("  const corbel_indexed{0} corbel_given{0}{{corbel_item{0}}};\n", k);
  } else if (each.role == CORBEL_KERNEL_CONSTANT_ARRAY) {
    code.locals += fmt::format(
        "  const corbel::constant_array<corbel_type{0}> corbel_given{0}{{corbel_item{0}.first, "
        "corbel_item{0}.count}};\n",
        k);
  } else {
    code.locals += fmt::format("  auto& corbel_given{0} = {1}corbel_item{0};\n", k,
                               each.role == CORBEL_KERNEL_ACCUMULATOR ? "*" : "");
  }
  code.passed += fmt::format(", corbel_given{}", k);
}

}  // namespace

kernel_code code_of(const jit::kernel_form& form, const source_choices& choices) {
  const text_place head{form.file, form.line};
  const std::string at_head = jit::line_marker(head.file, head.line);
  kernel_code made;
  made.types = prelude_text() + device_text(form.preamble, {form.file + " (preamble)", 1});

  adapter code;
  for (std::size_t d = 0; d < form.indices.size(); ++d) {
    code.parameters += (d == 0 ? "" : ", ") + form.indices[d].declaration;
    code.passed += fmt::format("{}+corbel_i{}", d == 0 ? "" : ", ", d);
  }
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    made.types += fmt::format("{}using corbel_type{} = {};", at_head, k, portable_text(form.items[k].type, head));
    if (choices.values[k]) {
      add_constant(code, k, form.items[k], *choices.values[k]);
    } else {
      add_parameter(code, k, form.items[k]);
    }
  }
  made.body = fmt::format(
      "{0}namespace corbel_generated {{ corbel_use_names{1}CORBEL_INLINE auto corbel_text({2}) {{ {3}{4}\n}}\n}}\n"
      "CORBEL_INLINE void corbel_body({5}) {{\n{6}{1}  corbel_generated::corbel_text({7});\n}}\n",
      code.before, at_head, portable_text(code.parameters, head), portable_text(code.constants, head),
      device_text(form.body, {form.file, form.body_line}), body_parameters(form, choices), code.locals, code.passed);
  return made;
}

}  // namespace corbel::rt::gpu::cuda
