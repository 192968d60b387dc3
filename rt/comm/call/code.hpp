// Functions as they travel: a module, named by its build id, and an offset into it.
#pragma once

#include <cstdint>

namespace corbel::rt::comm {

// All zero stands for null.
struct code_ref {
  std::uint64_t module = 0;
  std::uint64_t offset = 0;
};

// Each throws a failure if the function is in no module that this process has loaded.
code_ref to_code(const void* function);
void* from_code(code_ref code);

// What all locales of a job must have in common.
struct build_ids {
  std::uint64_t program;
  std::uint64_t runtime;
};

build_ids this_build() noexcept;

}  // namespace corbel::rt::comm
