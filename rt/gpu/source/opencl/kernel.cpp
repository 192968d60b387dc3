#include "rt/gpu/source/opencl/kernel.hpp"

#include <cstring>

#include "rt/gpu/source/opencl/translator.hpp"
#include "rt/gpu/source/portable.hpp"
#include "rt/jit/source.hpp"

namespace corbel::rt::gpu::opencl {
namespace {

// By their bits, so that a NaN's payload arrives too.
std::string compiled_in_array(std::size_t k, std::size_t element_bytes, std::string_view bytes) {
  std::string words;
  for (std::size_t at = 0; at < bytes.size(); at += 8) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[at], std::min<std::size_t>(8, bytes.size() - at));
    words += fmt::format("{:#x}UL, ", bits);
  }
  return fmt::format(
      "\ntypedef struct {{ __constant corbel_type{0}* first; long count; }} corbel_array{0};\n"
      "__constant union {{ ulong words[{1}]; corbel_type{0} values[{2}]; }} corbel_values{0} = {{{{{3}0}}}};\n",
      k, (bytes.size() + 7) / 8 + 1, bytes.size() / element_bytes + 1, words);
}

}  // namespace

translator::changed<cursor> translator::reading(std::string_view text, text_place start) {
  const std::string& kept = texts_.emplace_back(portable_text(text, start));
  return {in_, cursor(words_.emplace_back(words_of(kept, start)), start)};
}

// What the body is given for an item.
operand translator::item_operand(std::size_t k, const jit::item& each, const declared& element,
                                 const std::optional<std::string>& bytes) {
  const std::string name = fmt::format("corbel_item{}", k);
  if (each.is_view()) {
    return {name, types_.add({.is = kind::view,
                              .spelling = fmt::format("corbel_view{}", k),
                              .element = element.of,
                              .has_const_elements = element.is_const,
                              .count = each.count,
                              .item = k})};
  }
  if (each.role == CORBEL_KERNEL_ACCUMULATOR) return {fmt::format("(*{})", name), element.of, category::place};
  if (each.is_constant() && !element.of->is_number()) in_.refuse("a constant must be a number", "Pass it as a value.");
  if (each.role != CORBEL_KERNEL_CONSTANT_ARRAY) {
    operand value = bytes ? constant_from(element.of, *bytes) : operand{name, element.of, category::place};
    value.is_const = true;
    return value;
  }
  const type* array = types_.add({.is = kind::constants,
                                  .spelling = fmt::format("corbel_array{}", k),
                                  .element = element.of,
                                  .elements_in = bytes ? memory::constant : memory::global,
                                  .count = bytes ? static_cast<std::int64_t>(bytes->size() / each.bytes) : -1});
  if (!bytes) return {name, array};
  outside_ += compiled_in_array(k, each.bytes, *bytes);
  return {fmt::format("((corbel_array{0}){{corbel_values{0}.values, {1}}})", k, array->count), array};
}

// A parameter is a variable that its item initialises, so it is converted as on the CPU.
std::string translator::kernel_parameter(const jit::parameter& written, const operand& given, text_place where) {
  const auto text = reading(written.declaration, where);
  declared each = declarator(specifiers());
  if (!in_.at_end()) in_.refuse_next("the end of a parameter");
  each.is_const = each.is_const || (given.known && !written.is_assigned);
  return each.name.empty() ? "" : define(each.name, bind(each, {given}));
}

kernel_code translator::translate(const jit::kernel_form& form, const source_choices& choices) {
  declare_library();
  {
    const auto text = reading(form.preamble, {texts_.emplace_back(form.file + " (preamble)"), 1});
    outer_declarations();
    if (!in_.at_end()) in_.refuse_next("a declaration");
  }

  const text_place head{form.file, form.line};
  std::vector<operand> items;
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    const auto text = reading(form.items[k].type, head);
    // A compiler puts brackets around the name of an anonymous namespace.
    const bool has_name = form.items[k].type.find_first_of("({") == std::string::npos;
    const declared element = has_name ? type_id() : declared{fundamental("void")};
    if (!in_.at_end() || element.of->bytes == 0 || element.of->is == kind::pointer) {
      in_.refuse(fmt::format("an item of the type '{}' cannot go to a GPU", form.items[k].type),
                 "Use numbers, and the structs and enumerations of the kernel's preamble.");
    }
    outside_ += fmt::format("{}typedef {};", jit::line_marker(head.file, head.line),
                            declaration_of(element.of, fmt::format("corbel_type{}", k), element.is_const));
    items.push_back(item_operand(k, form.items[k], element, choices.values[k]));
  }
  kernel_code code;
  code.types = std::exchange(outside_, {});

  scope_ = new_scope(scope_, true);
  use_kernel_names();
  scope_ = new_scope(scope_, true);
  std::string body = jit::line_marker(head.file, head.line);
  for (std::size_t d = 0; d < form.indices.size(); ++d) {
    body += kernel_parameter(form.indices[d], {fmt::format("corbel_i{}", d), fundamental("long")}, head);
  }
  for (std::size_t k = 0; k < items.size(); ++k) body += kernel_parameter(form.items[k], items[k], head);

  const auto text = reading(form.body, {form.file, form.body_line});
  frame_.result.of = fundamental("void");
  body += statement();
  if (!in_.at_end()) in_.refuse_next("the end of the body");
  code.body =
      fmt::format("{}\nCORBEL_INLINE void corbel_body({}) {{{}\n}}\n", outside_, body_parameters(form, choices), body);
  return code;
}

kernel_code code_of(const jit::kernel_form& form, const source_choices& choices) {
  return translator().translate(form, choices);
}

}  // namespace corbel::rt::gpu::opencl
