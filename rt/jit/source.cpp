// The loops here visit indices and accumulators exactly as those of detail/chunk_walk.hpp do, or the two versions of a
// floating-point sum would differ. All names begin with corbel_, so that they hide none of the kernel's.
#include "rt/jit/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstring>

#include "rt/jit/prelude.hpp"

namespace corbel::rt::jit {
namespace {

static_assert(std::endian::native == std::endian::little, "literal_of reads a short number as a long one");

std::string constant_definition(std::size_t k, const item& each, std::string_view bytes) {
  if (each.role == CORBEL_KERNEL_CONSTANT) {
    return fmt::format("constexpr corbel_type{0} corbel_item{0} = {1};\n", k, literal_of(k, bytes));
  }
  const std::size_t count = bytes.size() / each.bytes;
  std::string text =
      fmt::format("constexpr corbel_type{0} corbel_values{0}[{1}] = {{\n", k, std::max<size_t>(count, 1));
  for (std::size_t at = 0; at < bytes.size(); at += each.bytes)
    text += literal_of(k, bytes.substr(at, each.bytes)) + ",\n";
  return text +
         fmt::format("}};\nconstexpr corbel::constant_array<corbel_type{0}> corbel_item{0}{{corbel_values{0}, {1}}};\n",
                     k, count);
}

// The pieces of the entry point that its items bring.
struct item_code {
  std::string before;     // reads the arguments
  std::string at_repeat;  // moves the views on
  std::string at_index;
  std::string passed;  // to the body
  std::string after;
  int lanes = 0;  // how many accumulators an item has, if any has several
};

void add_view(item_code& code, std::size_t k, const item& view, chunk_shape shape) {
  const bool is_strided = view.role == CORBEL_KERNEL_STRIDED_VIEW;
  std::string strides;
  for (int d = 0; d < view.count - (is_strided ? 0 : 1); ++d) {
    strides += fmt::format("std::uint64_t(corbel_read<index_t>(corbel_arguments[{}], {}) / {}), ", k,
                           offsetof(corbel_view, strides) + 8 * static_cast<std::size_t>(d), view.bytes);
  }
  code.before += fmt::format(
      "corbel_view_of<corbel_type{0}, {1}, {2}> corbel_view{0}{{\n"
      "    corbel_read<corbel_type{0}*>(corbel_arguments[{0}], {3}), {{{4}}}}};\n"
      "const auto corbel_advance{0} = corbel_read<std::uintptr_t>(corbel_arguments[{0}], {5});\n",
      k, view.count, is_strided, offsetof(corbel_view, base), strides, offsetof(corbel_view, advance));
  code.at_repeat += fmt::format(
      "corbel_view{0}.base = reinterpret_cast<corbel_type{0}*>(std::uintptr_t(corbel_view{0}.base) + "
      "corbel_advance{0});\n",
      k);
  code.at_index += fmt::format("auto corbel_item{0} = corbel_view{0};\n", k);
  if (shape != chunk_shape::dealt) return;
  code.at_index += fmt::format(
      "corbel_item{}.base += index_t(std::uint64_t(corbel_first + corbel_n) - std::uint64_t(corbel_i));\n", k);
}

void add_item(item_code& code, std::size_t k, const item& each, chunk_shape shape) {
  if (each.is_view()) {
    add_view(code, k, each, shape);
  } else if (each.role == CORBEL_KERNEL_CONSTANT_ARRAY) {
    code.before += fmt::format(
        "const corbel::constant_array<corbel_type{0}> corbel_item{0}{{corbel_read<const "
        "corbel_type{0}*>(corbel_arguments[{0}]),"
        " corbel_read<index_t>(corbel_arguments[{0}], {1})}};\n",
        k, offsetof(corbel_constant_array, count));
  } else if (each.role != CORBEL_KERNEL_ACCUMULATOR) {
    code.before += fmt::format("const auto corbel_item{0} = corbel_read<corbel_type{0}>(corbel_arguments[{0}]);\n", k);
  } else if (each.count == 1) {
    code.before += fmt::format("auto corbel_item{0} = corbel_read<corbel_type{0}>(corbel_arguments[{0}]);\n", k);
    code.after += fmt::format("*static_cast<corbel_type{0}*>(corbel_arguments[{0}]) = corbel_item{0};\n", k);
  } else {
    code.before +=
        fmt::format("auto* const corbel_lanes{0} = static_cast<corbel_type{0}*>(corbel_arguments[{0}]);\n", k);
    code.at_index += fmt::format("auto& corbel_item{0} = corbel_lanes{0}[corbel_lane];\n", k);
    code.lanes = each.count;
  }
  code.passed += fmt::format(", corbel_item{}", k);
}

// A loop of `counter` from `first` up to `last`, in runs that pass through the lanes once.
std::string vector_loop(std::string_view counter, std::string_view first, std::string_view last, int lanes,
                        bool is_independent, std::string_view step) {
  const std::string_view hint = is_independent ? "#ifndef __clang__\n#pragma GCC ivdep\n#endif\n" : "";
  if (lanes == 0)
    return fmt::format("{0}for (index_t {1} = {2}; {1} < {3}; ++{1}) {{\n{4}}}\n", hint, counter, first, last, step);
  return fmt::format(
      "for (index_t corbel_next = {2}, corbel_end; corbel_next < {3}; corbel_next = corbel_end) {{\n"
      "const index_t corbel_offset = index_t(std::uint64_t(corbel_next) % {5}), corbel_left = {3} - corbel_next;\n"
      "corbel_end = corbel_next + (corbel_left < {5} - corbel_offset ? corbel_left : {5} - corbel_offset);\n"
      "{0}for (index_t {1} = corbel_next; {1} < corbel_end; ++{1}) {{\n"
      "const index_t corbel_lane = {1} - corbel_next + corbel_offset;\n{4}}}\n}}\n",
      hint, counter, first, last, step, lanes);
}

std::string row_loop(const item_code& code, chunk_shape shape, bool is_independent, const std::string& step) {
  const std::string index = "const index_t corbel_i = corbel_first + corbel_n * corbel_period;\n";
  if (shape == chunk_shape::dealt) {
    return vector_loop("corbel_n", "0", "corbel_repeats", code.lanes, is_independent, index + step);
  }
  if (shape == chunk_shape::strided) {
    return fmt::format(
        "for (index_t corbel_n = 0; corbel_n < corbel_repeats; ++corbel_n) {{\n{}"
        "const std::uint64_t corbel_lane = std::uint64_t(corbel_i) % {};\n{}{}}}\n",
        index, std::max(code.lanes, 1), step, code.at_repeat);
  }
  return fmt::format(
      "for (index_t corbel_from = corbel_first, corbel_to = corbel_last, corbel_n = corbel_repeats;;\n"
      "     corbel_from += corbel_period, corbel_to += corbel_period) {{\n"
      "{}if (__builtin_expect(--corbel_n <= 0, 1)) break;\n{}}}\n",
      vector_loop("corbel_i", "corbel_from", "corbel_to", code.lanes, is_independent, step), code.at_repeat);
}

// Iterations may meet in an accumulator of several numbers, or through a pointer, which any struct may hold. Only the
// compiler can tell what a type's name stands for.
std::string independence_condition(const kernel_form& form) {
  std::string condition = "true";
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    if (!form.items[k].is_view()) condition += fmt::format(" && corbel_number<corbel_type{}>", k);
  }
  return condition;
}

std::string entry_definition(const kernel_form& form, const specialisation& wanted) {
  item_code code;
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    if (!wanted.values[k]) add_item(code, k, form.items[k], wanted.shape);
  }
  const auto read = [](std::size_t offset) { return fmt::format("corbel_read<index_t>(corbel_chunk, {})", offset); };
  const auto bound = [&](std::size_t d, std::size_t member) {
    return read(offsetof(corbel_chunk, indices) + d * sizeof(corbel_range) + member);
  };
  const std::size_t inner = form.indices.size() - 1;
  std::string outer_loops;
  std::string outer_indices;
  for (std::size_t d = 0; d < inner; ++d) {
    outer_loops += fmt::format(
        "for (index_t corbel_i{0} = {1}, corbel_last{0} = {2}; corbel_i{0} < corbel_last{0}; ++corbel_i{0})\n", d,
        bound(d, offsetof(corbel_range, first)), bound(d, offsetof(corbel_range, last)));
    outer_indices += fmt::format("index_t{{corbel_i{}}}, ", d);
  }
  const std::string step =
      fmt::format("{}corbel_body({}index_t{{corbel_i}}{});\n", code.at_index, outer_indices, code.passed);
  const std::string row =
      fmt::format("if constexpr ({}) {{\n{}}} else {{\n{}}}\n", independence_condition(form),
                  row_loop(code, wanted.shape, true, step), row_loop(code, wanted.shape, false, step));
  return fmt::format(
      "extern \"C\" [[gnu::visibility(\"default\"), gnu::flatten]]\n"
      "void {}(const void* corbel_chunk, void* const* corbel_arguments) {{\n"
      "const index_t corbel_first = {}, corbel_last = {};\n"
      "const index_t corbel_repeats = {}, corbel_period = {};\n{}{}{{\n{}}}\n{}}}\n",
      entry_point, bound(inner, offsetof(corbel_range, first)), bound(inner, offsetof(corbel_range, last)),
      read(offsetof(corbel_chunk, repeats)), read(offsetof(corbel_chunk, period)), code.before, outer_loops, row,
      code.after);
}

// A constant is declared as its parameter was, so it is converted in the same way.
std::string body_definition(const kernel_form& form, const specialisation& wanted) {
  std::string parameters;
  std::string constants;
  for (const parameter& each : form.indices) parameters += (parameters.empty() ? "" : ", ") + each.declaration;
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    const item& each = form.items[k];
    if (!wanted.values[k]) {
      parameters += ", " + each.declaration;
    } else if (!each.name.empty()) {
      constants += fmt::format("{}{} = corbel_item{}; ", each.is_assigned ? "" : "constexpr ", each.declaration, k);
    }
  }
  return fmt::format("{}[[gnu::always_inline]] inline auto corbel_body({}) {{ {}{}{}\n}}",
                     line_marker(form.file, form.line), parameters, constants, line_marker(form.file, form.body_line),
                     form.body);
}

}  // namespace

std::string literal_of(std::size_t k, std::string_view bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return fmt::format("__builtin_bit_cast(corbel_type{}, std::uint{}_t{{{:#x}U}})", k, 8 * bytes.size(), bits);
}

std::string line_marker(std::string_view file, std::uint32_t line) {
  std::string marker = fmt::format("\n#line {} \"", std::clamp<std::uint32_t>(line, 1, INT32_MAX));
  for (const char letter : file) {
    const auto code = static_cast<unsigned char>(letter);
    marker += code < ' ' || letter == '"' || letter == '\\' ? fmt::format("\\{:03o}", code) : std::string(1, letter);
  }
  return marker + "\"\n";
}

std::string source_of(const kernel_form& form, const specialisation& wanted, bool is_exact) {
  const prelude before = prelude_for(form, is_exact);
  std::string text = before.file_scope + line_marker(form.file + " (preamble)", 1) + form.preamble;
  // What goes wrong with an item, such as a type that is not declared, is the kernel's to mend.
  const std::string at_kernel = line_marker(form.file, form.line);
  text += at_kernel + "namespace corbel_generated {";
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    text += fmt::format(
        "{0}using corbel_type{1} = {2}; static_assert(sizeof(corbel_type{1}) == {3}, \"an item's type has another size "
        "in the program\");\n",
        at_kernel, k, form.items[k].type, form.items[k].bytes);
    if (wanted.values[k]) text += constant_definition(k, form.items[k], *wanted.values[k]);
  }
  return text + before.kernel_scope + body_definition(form, wanted) + line_marker("(the kernel's loop)", 1) +
         entry_definition(form, wanted) + "}\n";
}

}  // namespace corbel::rt::jit
