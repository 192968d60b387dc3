#include "rt/gpu/source/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <mutex>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/gpu/source/cuda/kernel.hpp"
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
  const kernel_code code =
      choices.backend == CORBEL_CUDA ? cuda::code_of(form, choices) : opencl::code_of(form, choices);
  return dialect_text(choices) + code.types + item_definitions(form, choices) + code.body +
         entry_definitions(form, choices);
}

// For the tests, which compile with NVRTC each kernel that they have run on OpenCL.
void keep_cuda_source(const jit::kernel_form& form, source_choices choices) {
  const char* directory = std::getenv("CORBEL_TEST_CUDA_SOURCES");
  if (directory == nullptr || *directory == '\0') return;
  choices.backend = CORBEL_CUDA;
  const std::string text = whole_source(form, choices);
  // Two GPUs may compile one kernel at once, and a process has one draft of a file.
  static std::mutex writing;
  const std::lock_guard hold(writing);
  std::filesystem::create_directories(directory);
  replace_file(
      fmt::format("{}/{:016x}.{}.cu", directory, std::hash<std::string>()(text), choices.is_exact ? "exact" : "fast"),
      text);
}

}  // namespace

std::string source_for(const jit::kernel_form& form, const source_choices& choices) {
  check_choices(form, choices);
  std::string text = whole_source(form, choices);
  if (choices.backend != CORBEL_CUDA) keep_cuda_source(form, choices);
  return text;
}

}  // namespace corbel::rt::gpu
