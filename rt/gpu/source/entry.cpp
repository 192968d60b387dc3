#include "rt/gpu/source/entry.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "rt/gpu/source/reductions.hpp"
#include "rt/gpu/source/views.hpp"
#include "rt/jit/source.hpp"

namespace corbel::rt::gpu {
namespace {

// The pieces of the entry function that its items bring.
struct passing_code {
  std::string parameters;
  std::string before;
  std::string at_index;
  std::string passed;  // to the body
};

void pass_item(passing_code& code, std::size_t k, const jit::item& each, const source_choices& choices) {
  if (each.is_view()) {
    const view_code view = code_of_view(k, each, choices);
    code.parameters += view.parameters;
    code.at_index += fmt::format("    const corbel_view{0} corbel_item{0} = {1};\n", k, view.value);
    code.passed += fmt::format(", corbel_item{}", k);
  } else if (each.role == CORBEL_KERNEL_ACCUMULATOR) {
    code.passed += fmt::format(", &corbel_sum{}", k);
  } else if (each.role == CORBEL_KERNEL_CONSTANT_ARRAY) {
    code.parameters += fmt::format(
        ",\n    CORBEL_GLOBAL const corbel_type{0}* CORBEL_RESTRICT corbel_block{0}, corbel_index corbel_size{0}", k);
    code.before += fmt::format("  const corbel_array{0} corbel_item{0} = {{corbel_block{0}, corbel_size{0}}};\n", k);
    code.passed += fmt::format(", corbel_item{}", k);
  } else {
    code.parameters += fmt::format(",\n    corbel_words{0} corbel_given{0}", k);
    code.before += fmt::format("  const corbel_value{0} corbel_item{0} = {{corbel_given{0}}};\n", k);
    code.passed += fmt::format(", corbel_item{}.value", k);
  }
}

// Calls the body for corbel_x, corbel_y and corbel_z.
std::string step_text(std::size_t rank, const passing_code& code, bool has_repeats) {
  const std::size_t last = rank - 1;
  std::string text;
  std::string indices;
  for (std::size_t d = 0; d < rank; ++d) {
    std::string offset = d == last ? "corbel_x" : d + 1 == last ? "corbel_y" : "corbel_z";
    if (d == last && has_repeats) {
      text += fmt::format("    const corbel_word corbel_repeat = corbel_x / corbel_count{};\n", d);
      offset += fmt::format(" + corbel_repeat * (corbel_period - corbel_count{})", d);
    } else if (d + 1 < last) {
      for (std::size_t inner = d + 1; inner + 1 < last; ++inner) offset += fmt::format(" / corbel_count{}", inner);
      if (d != 0) offset += fmt::format(" % corbel_count{}", d);
    }
    indices += fmt::format("{}(corbel_index)(corbel_first{} + {})", d == 0 ? "" : ", ", d, offset);
  }
  return fmt::format("{}{}    corbel_body({}{});\n", text, code.at_index, indices, code.passed);
}

constexpr std::string_view axes = "xyz";

// How far each axis of the grid has work, as corbel_all_x and so on.
std::string extents_text(std::size_t rank, bool has_repeats) {
  std::string text = fmt::format("  const corbel_word corbel_all_x = corbel_count{}{};\n", rank - 1,
                                 has_repeats ? " * corbel_repeats" : "");
  if (rank > 1) text += fmt::format("  const corbel_word corbel_all_y = corbel_count{};\n", rank - 2);
  if (rank <= 2) return text;
  text += "  const corbel_word corbel_all_z = corbel_count0";
  for (std::size_t d = 1; d + 2 < rank; ++d) text += fmt::format(" * corbel_count{}", d);
  return text + ";\n";
}

// A CPU runs a group as a vectorised loop, which a test of each work item makes half as fast. So the groups that lie
// wholly inside have a copy of the step without one.
std::string single_step(std::size_t rank, const std::string& step) {
  std::string text;
  std::string is_full;
  std::string is_inside;
  for (const char axis : axes.substr(0, rank)) {
    const char* const joint = axis == 'x' ? "" : " && ";
    text += fmt::format("  const corbel_word corbel_{0} = corbel_global_id({0});\n", axis);
    is_full += fmt::format("{1}(corbel_group_id({0}) + 1) * corbel_local_size({0}) <= corbel_all_{0}", axis, joint);
    is_inside += fmt::format("{1}corbel_{0} < corbel_all_{0}", axis, joint);
  }
  return fmt::format("{0}  if ({1}) {{\n{3}  }} else if ({2}) {{\n{3}  }}\n", text, is_full, is_inside, step);
}

std::string looped_steps(std::size_t rank, const std::string& step) {
  std::string bounds;
  std::string loops;
  for (const char axis : axes.substr(0, rank)) {
    bounds += fmt::format(
        "  const corbel_word corbel_from_{0} = corbel_global_id({0}) * corbel_pitch_{0};\n"
        "  const corbel_word corbel_to_{0} =\n"
        "      corbel_from_{0} < corbel_all_{0} && corbel_span_{0} < corbel_all_{0} - corbel_from_{0}\n"
        "          ? corbel_from_{0} + corbel_span_{0} : corbel_all_{0};\n",
        axis);
    loops.insert(0, fmt::format("  for (corbel_word corbel_{0} = corbel_from_{0}; corbel_{0} < corbel_to_{0}; "
                                "corbel_{0} += corbel_step_{0})\n",
                                axis));
  }
  return fmt::format("{}{}  {{\n{}  }}\n", bounds, loops, step);
}

// OpenCL allows no bool in an argument, so a value arrives as words.
std::string value_definition(std::size_t k, std::size_t bytes) {
  const std::string words =
      bytes <= 8 ? "corbel_word" : fmt::format("struct {{ corbel_word words[{}]; }}", (bytes + 7) / 8);
  return fmt::format(
      "typedef {1} corbel_words{0};\ntypedef union {{ corbel_words{0} words; corbel_type{0} value; }} "
      "corbel_value{0};\n",
      k, words);
}

}  // namespace

std::string item_definitions(const jit::kernel_form& form, const source_choices& choices) {
  std::string text;
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    text +=
        fmt::format("{}CORBEL_ASSERT(sizeof(corbel_type{}) == {}, \"an item's type has another size in the program\");",
                    jit::line_marker(form.file, form.line), k, form.items[k].bytes);
  }
  text += jit::line_marker("(the kernel's items)", 1);
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    const jit::item& each = form.items[k];
    if (choices.values[k] || each.role == CORBEL_KERNEL_ACCUMULATOR) continue;
    if (each.is_view()) {
      text += code_of_view(k, each, choices).definition;
    } else if (each.role == CORBEL_KERNEL_CONSTANT_ARRAY) {
      text += fmt::format(
          "typedef struct {{ CORBEL_GLOBAL const corbel_type{0}* first; corbel_index count; }} corbel_array{0};\n", k);
    } else {
      text += value_definition(k, each.bytes);
    }
  }
  return text;
}

std::string body_parameters(const jit::kernel_form& form, const source_choices& choices) {
  std::string text = "corbel_index corbel_i0";
  for (std::size_t d = 1; d < form.indices.size(); ++d) text += fmt::format(", corbel_index corbel_i{}", d);
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    const jit::item& each = form.items[k];
    if (choices.values[k]) continue;
    const std::string_view kind = each.is_view()                              ? "view"
                                  : each.role == CORBEL_KERNEL_CONSTANT_ARRAY ? "array"
                                                                              : "type";
    const bool is_accumulator = each.role == CORBEL_KERNEL_ACCUMULATOR;
    text += fmt::format(", {2}corbel_{1}{0}{3} corbel_item{0}", k, kind, is_accumulator ? "" : "const ",
                        is_accumulator ? "*" : "");
  }
  return text;
}

std::string entry_definitions(const jit::kernel_form& form, const source_choices& choices) {
  const std::size_t rank = form.indices.size();
  passing_code code;
  for (std::size_t d = 0; d < rank; ++d) {
    code.parameters +=
        fmt::format("{1}corbel_word corbel_first{0}, corbel_word corbel_count{0}", d, d == 0 ? "" : ", ");
  }
  if (choices.has_repeats) code.parameters += ",\n    corbel_word corbel_period, corbel_word corbel_repeats";
  for (const char axis : axes.substr(0, choices.has_loops() ? rank : 0)) {
    code.parameters += fmt::format(
        ",\n    corbel_word corbel_pitch_{0}, corbel_word corbel_step_{0}, corbel_word corbel_span_{0}", axis);
  }
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    if (!choices.values[k]) pass_item(code, k, form.items[k], choices);
  }
  if (choices.has_scratch()) code.parameters += ",\n    CORBEL_GLOBAL corbel_word* corbel_scratch";

  const reduction_code reductions = code_of_reductions(form, choices);
  const std::string step = step_text(rank, code, choices.has_repeats);
  return fmt::format("{}{}CORBEL_ENTRY void {}({}) {{\n{}{}{}{}{}}}\n{}", jit::line_marker("(the kernel's loop)", 1),
                     reductions.definitions, kernel_function, code.parameters, reductions.before, code.before,
                     extents_text(rank, choices.has_repeats),
                     choices.has_loops() ? looped_steps(rank, step) : single_step(rank, step), reductions.after,
                     reductions.fold);
}

}  // namespace corbel::rt::gpu
