#include "rt/gpu/source/reductions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <vector>

namespace corbel::rt::gpu {
namespace {

// So many go through the tree together, which saves barriers. They take 16 KiB of the 32 that OpenCL promises.
constexpr std::size_t trees_at_once = 8;

struct placed_accumulator : accumulation {
  std::size_t item;
  std::size_t result;  // its place in the scratch block, in cells
};

std::string_view identity_text(const accumulation& how) {
  if (how.op == CORBEL_ADD) return "0";
  const bool is_min = how.op == CORBEL_MIN;
  switch (how.type) {
    case CORBEL_INT32:
      return is_min ? "0x7fffffff" : "-0x7fffffff - 1";
    case CORBEL_INT64:
      return is_min ? "0x7fffffffffffffffL" : "-0x7fffffffffffffffL - 1";
    case CORBEL_UINT32:
      return is_min ? "0xffffffffU" : "0";
    case CORBEL_UINT64:
      return is_min ? "0xffffffffffffffffUL" : "0";
    default:
      return is_min ? "CORBEL_INFINITY" : "-CORBEL_INFINITY";
  }
}

std::string_view combination_text(const accumulation& how) {
  if (how.op == CORBEL_MIN) return "b < a ? b : a";
  if (how.op == CORBEL_MAX) return "a < b ? b : a";
  return how.type == CORBEL_FLOAT32 || how.type == CORBEL_FLOAT64 ? "a + b" : "(corbel_word)a + (corbel_word)b";
}

// Combines the group's accumulators, and stores each `place` cells after its result. Only the first work item reads
// after the last barrier, and only its own cells, so the next trees may begin at once.
std::string tree_text(std::span<const placed_accumulator> all, std::string_view place) {
  std::string text;
  for (std::size_t first = 0; first < all.size(); first += trees_at_once) {
    std::string enter;
    std::string combine;
    std::string leave;
    for (std::size_t n = first; n < std::min(first + trees_at_once, all.size()); ++n) {
      const auto cell = [&](std::string_view at) {
        return fmt::format("corbel_tree[{}][{}].of{}", n - first, at, all[n].item);
      };
      enter += fmt::format("  {} = corbel_sum{};\n", cell("corbel_me"), all[n].item);
      combine += fmt::format("      {0} = corbel_combine{1}({0}, {2});\n", cell("corbel_me"), all[n].item,
                             cell("corbel_me + corbel_half"));
      leave += fmt::format("    ((CORBEL_GLOBAL corbel_cell*)corbel_scratch)[{} + {}].of{} = {};\n", all[n].result,
                           place, all[n].item, cell("0"));
    }
    text += fmt::format(
        "{}  corbel_barrier();\n"
        "  for (corbel_word corbel_half = corbel_members / 2; corbel_half != 0; corbel_half /= 2) {{\n"
        "    if (corbel_me < corbel_half) {{\n{}    }}\n    corbel_barrier();\n  }}\n"
        "  if (corbel_me == 0) {{\n{}  }}\n",
        enter, combine, leave);
  }
  return text;
}

constexpr const char* group_numbering = R"(
#define corbel_members (corbel_local_size(x) * corbel_local_size(y) * corbel_local_size(z))
#define corbel_me \
  ((corbel_local_id(z) * corbel_local_size(y) + corbel_local_id(y)) * corbel_local_size(x) + corbel_local_id(x))
#define corbel_group \
  ((corbel_group_id(z) * corbel_group_count(y) + corbel_group_id(y)) * corbel_group_count(x) + corbel_group_id(x))
)";

}  // namespace

reduction_code code_of_reductions(const jit::kernel_form& form, const source_choices& choices) {
  std::vector<placed_accumulator> all;
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    if (form.items[k].role != CORBEL_KERNEL_ACCUMULATOR) continue;
    all.push_back({choices.accumulators[all.size()], k, result_offset(all.size()) / 8});
  }
  reduction_code code;
  if (all.empty()) return code;

  std::string members;
  std::string gather;
  code.definitions = group_numbering;
  code.before = fmt::format("  CORBEL_SHARED corbel_cell corbel_tree[{}][{}];\n", std::min(all.size(), trees_at_once),
                            largest_group);
  for (const placed_accumulator& each : all) {
    members += fmt::format(" corbel_type{0} of{0};", each.item);
    code.definitions += fmt::format(
        "CORBEL_INLINE corbel_type{0} corbel_combine{0}(corbel_type{0} a, corbel_type{0} b) {{ return "
        "(corbel_type{0})({1}); }}\n",
        each.item, combination_text(each));
    code.before += fmt::format("  corbel_type{0} corbel_sum{0} = {1};\n", each.item, identity_text(each));
    gather += fmt::format(
        "    corbel_sum{0} = corbel_combine{0}(corbel_sum{0}, ((CORBEL_GLOBAL corbel_cell*)corbel_scratch)[{1} + "
        "corbel_n].of{0});\n",
        each.item, each.result + 1);
  }
  code.definitions += fmt::format("typedef union {{ corbel_word whole;{} }} corbel_cell;\n", members);
  code.after = tree_text(all, "1 + corbel_group");
  code.fold = fmt::format(
      "CORBEL_ENTRY void {}(CORBEL_GLOBAL corbel_word* corbel_scratch, corbel_word corbel_groups) {{\n{}"
      "  for (corbel_word corbel_n = corbel_me; corbel_n < corbel_groups; corbel_n += corbel_members) {{\n{}  "
      "}}\n{}}}\n",
      fold_function, code.before, gather, tree_text(all, "0"));
  return code;
}

}  // namespace corbel::rt::gpu
