#include "rt/gpu/loop/operands.hpp"

#include <fmt/core.h>

#include "rt/array/view.hpp"

namespace corbel::rt::gpu {
namespace {

// The least range that has the first index of each of the share's.
corbel_range rows_of(const array::share& indices) {
  corbel_range rows{INT64_MAX, INT64_MIN};
  std::vector<corbel_view> views(indices.arrays().size());
  corbel_chunk chunk;
  for (corbel_range left{0, indices.size()}; left.first < left.last;) {
    indices.take_chunk(left, chunk, views.data());
    const std::int64_t further = indices.indices().rank == 1 ? (chunk.repeats - 1) * chunk.period : 0;
    rows = {std::min(rows.first, chunk.indices[0].first), std::max(rows.last, chunk.indices[0].last + further)};
  }
  return rows;
}

void check_beside(const operand& given, const array::share& indices) {
  const array::held_array& array = *given.array;
  const corbel_view& view = given.beside->view;
  const auto require = [&](bool holds, std::string_view problem, std::string_view remedy) {
    if (!holds) throw array.misuse(CORBEL_BAD_ARGUMENT, array.describe() + " " + std::string(problem), remedy);
  };
  array::require_intent(given.intent);
  const bool is_rows = given.beside->extent == CORBEL_ROWS;
  require(is_rows || given.beside->extent == CORBEL_WHOLE, "has an unknown extent", "");
  if (array::writes(given.intent)) {
    require(is_rows && indices.indices().rank == 1, "would be written in one place by several GPUs",
            "Write rows only in a loop of rank 1. Otherwise pass it as out(a) or inout(a).");
    require(!array.indices().is_replicated() || array.indices().copies == indices.indices().copies,
            "is replicated, and the loop would not write every copy", "Write it in a loop over a replicated domain.");
  }
  if (indices.size() == 0) return;
  const auto is_empty = [](corbel_range along) { return along.last <= along.first; };
  require(std::ranges::none_of(std::span(view.indices, given.rank), is_empty),
          fmt::format("has no element on locale {}, which has some of the loop's indices", process.locale),
          "Make it replicated, or distribute it as the loop is.");
  if (!is_rows) return;
  const corbel_range wanted = rows_of(indices);
  if (wanted.first >= view.indices[0].first && wanted.last <= view.indices[0].last) return;
  require(false,
          fmt::format("has the rows {} on locale {}, and the loop needs {} there",
                      array::describe_box({view.indices, 1}), process.locale, array::describe_box({&wanted, 1})),
          "Cut the array along its first dimension alone, as the loop is, or make it replicated.");
}

}  // namespace

operand_list::operand_list(const array::share& indices, const jit::kernel_form& form, void* const* arguments) {
  const auto refuse = [&](std::string_view why) {
    throw failure(CORBEL_BAD_ARGUMENT, form.title() + std::string(why));
  };
  if (form.indices.size() != indices.indices().rank) refuse(" has another rank than its loop");
  if (arguments == nullptr && !form.items.empty()) refuse(" was given no arguments");
  std::size_t uses = 0;
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    const jit::item& item = form.items[k];
    if (!item.is_view()) {
      if (arguments[k] == nullptr) refuse(" was given a null argument");
      continue;
    }
    operand added{
        k,   static_cast<std::size_t>(item.count), nullptr, 0, static_cast<const corbel_gpu_operand*>(arguments[k]),
        uses};
    if (added.beside != nullptr) {
      added.array = &held_.emplace_back(array::name_of(added.beside->array), indices.site());
      added.intent = added.beside->intent;
      check_beside(added, indices);
    } else {
      if (uses == indices.arrays().size() || added.rank != form.indices.size()) refuse(" has a view that fits no use");
      added.array = &indices.arrays()[uses].array;
      added.intent = indices.arrays()[uses++].intent;
    }
    if (added.array->record().objects != nullptr || added.array->record().element_bytes != item.bytes) {
      throw added.array->misuse(CORBEL_BAD_ARGUMENT, added.array->describe() + " cannot go to a GPU",
                                "Its elements must be numbers or plain structs, of the kernel's type.");
    }
    all_.push_back(added);
  }
}

}  // namespace corbel::rt::gpu
