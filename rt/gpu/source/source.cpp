#include "rt/gpu/source/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/gpu/source/entry.hpp"
#include "rt/gpu/source/opencl/kernel.hpp"

namespace corbel::rt::gpu {
namespace {

void check_choices(const jit::kernel_form& form, const source_choices& choices) {
  const auto accumulators = std::ranges::count(form.items, int{CORBEL_KERNEL_ACCUMULATOR}, &jit::item::role);
  if (choices.values.size() != form.items.size() ||
      choices.accumulators.size() != static_cast<std::size_t>(accumulators)) {
    throw failure(CORBEL_BAD_ARGUMENT, form.title() + " has other items than its launch");
  }
}

std::string whole_source(const jit::kernel_form& form, const source_choices& choices) {
  const kernel_code code = opencl::code_of(form, choices);
  return dialect_text(choices) + code.types + item_definitions(form, choices) + code.body +
         entry_definitions(form, choices);
}

}  // namespace

std::string source_for(const jit::kernel_form& form, const source_choices& choices) {
  check_choices(form, choices);
  return whole_source(form, choices);
}

}  // namespace corbel::rt::gpu
