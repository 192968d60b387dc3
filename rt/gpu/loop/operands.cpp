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
  require((given.intent & CORBEL_NO_HALO) != 0, "is an operand, so its intent needs CORBEL_NO_HALO", "");
  if (array::writes(given.intent)) {
    require(is_rows && indices.indices().rank == 1, "would be written in one place by several GPUs",
            "Write rows only in a loop of rank 1. Otherwise pass it as out(a) or inout(a).");
    require(!array.indices().is_replicated() || array.indices().copies == indices.indices().copies,
            "is replicated, and the loop would not write every copy", "Write it in a loop over a replicated domain.");
  }
  if (indices.size() == 0) return;
  const array::selection chosen = array::selection_of(array.indices(), given.beside->use.selection);
  require(chosen.rank() == given.rank, "has another rank than its view", "");
  array::by_dimension<corbel_range> wanted{};
  bool has_all = true;
  for (std::size_t d = 0; d < given.rank; ++d) {
    wanted[d] = d == 0 && is_rows ? rows_of(indices) : chosen[d].bounds();
    require(wanted[d].first < wanted[d].last, "is empty", "");
    has_all = has_all && wanted[d].first >= view.indices[d].first && wanted[d].last <= view.indices[d].last;
  }
  if (has_all) return;
  require(false,
          fmt::format("has only {} on locale {}, and the loop needs {} there",
                      array::describe_box({view.indices, given.rank}), process.locale,
                      array::describe_box({wanted.data(), given.rank})),
          is_rows ? "Cut the array along its first dimension alone, as the loop is, or make it replicated."
                  : "Make it replicated.");
}

}  // namespace

operand_list::operand_list(const array::share& indices, const jit::kernel_form& form, void* const* arguments) {
  const auto refuse = [&](std::string_view why) {
    throw failure(CORBEL_BAD_ARGUMENT, form.title() + std::string(why));
  };
  if (form.indices.size() != indices.indices().rank) refuse(" has another rank than its loop");
  if (form.items.empty()) return;
  if (arguments == nullptr) throw failure(CORBEL_BAD_ARGUMENT, form.title() + " was given no arguments");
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
      added.array = &held_.emplace_back(array::name_of(added.beside->use.array), indices.site());
      added.intent = added.beside->use.intent;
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
