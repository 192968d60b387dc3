#include "rt/gpu/source/views.hpp"

#include <fmt/core.h>

namespace corbel::rt::gpu {
namespace {

static_assert(offsetof(access_fault, item) == 4 && offsetof(access_fault, indices) == 8);

std::string reach_check(std::size_t k, int rank) {
  std::string is_outside;
  std::string noted;
  for (int d = 0; d < rank; ++d) {
    is_outside += fmt::format("{1}i{0} < view.first{0} || i{0} >= view.end{0}", d, d == 0 ? "" : " || ");
    noted += fmt::format("      ((CORBEL_GLOBAL corbel_index*)view.fault)[{}] = i{};\n", d + 1, d);
  }
  return fmt::format(
      "  if ({}) {{\n    if (corbel_claim(view.fault)) {{\n      view.fault[1] = {};\n{}    }}\n"
      "    return view.block;\n  }}\n",
      is_outside, k, noted);
}

}  // namespace

view_code code_of_view(std::size_t k, const jit::item& view, const source_choices& choices) {
  view_code code;
  std::string members = fmt::format("CORBEL_GLOBAL corbel_type{}* block; corbel_word offset;", k);
  code.parameters = fmt::format(",\n    CORBEL_GLOBAL corbel_type{0}* {1}corbel_block{0}, corbel_word corbel_offset{0}",
                                k, choices.may_alias ? "" : "CORBEL_RESTRICT ");
  code.value = fmt::format("{{corbel_block{0}, corbel_offset{0}", k);
  if (choices.has_repeats) code.value += fmt::format(" + corbel_repeat * corbel_advance{}", k);

  std::string indices;
  std::string offset = "view.offset";
  for (int d = 0; d < view.count; ++d) {
    indices += fmt::format(", corbel_index i{}", d);
    offset += fmt::format(" + (corbel_word)i{}", d);
    if (d + 1 == view.count && view.role != CORBEL_KERNEL_STRIDED_VIEW) break;
    offset += fmt::format(" * view.stride{}", d);
    members += fmt::format(" corbel_word stride{};", d);
    code.parameters += fmt::format(", corbel_word corbel_stride{}_{}", k, d);
    code.value += fmt::format(", corbel_stride{}_{}", k, d);
  }
  if (choices.has_repeats) code.parameters += fmt::format(", corbel_word corbel_advance{}", k);

  if (choices.is_checked) {
    for (int d = 0; d < view.count; ++d) {
      const std::string moved = choices.has_repeats && d + 1 == view.count
                                    ? fmt::format(" + (corbel_advance{} != 0 ? corbel_repeat * corbel_period : 0)", k)
                                    : "";
      members += fmt::format(" corbel_index first{0}, end{0};", d);
      code.parameters += fmt::format(", corbel_word corbel_first{0}_{1}, corbel_word corbel_end{0}_{1}", k, d);
      code.value +=
          fmt::format(", (corbel_index)(corbel_first{0}_{1}{2}), (corbel_index)(corbel_end{0}_{1}{2})", k, d, moved);
    }
    members += " CORBEL_GLOBAL unsigned* fault;";
    code.value += ", (CORBEL_GLOBAL unsigned*)corbel_scratch";
  }
  code.value += "}";
  code.definition = fmt::format(
      "typedef struct {{ {1} }} corbel_view{0};\n"
      "CORBEL_INLINE CORBEL_GLOBAL corbel_type{0}* corbel_at{0}(corbel_view{0} view{2}) {{\n"
      "{3}  return view.block + (corbel_index)({4});\n}}\n",
      k, members, indices, choices.is_checked ? reach_check(k, view.count) : "", offset);
  return code;
}

}  // namespace corbel::rt::gpu
