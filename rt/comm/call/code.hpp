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

// A function of the executable or of Corbel itself, which every locale has, needs only 32 bits. Zero for any other.
std::uint32_t to_short_code(const void* function) noexcept;
// Throws a failure if no function can be there.
void* from_short_code(std::uint32_t code);

// What all locales of a job must have in common.
struct build_ids {
  std::uint64_t program;
  std::uint64_t runtime;
};

build_ids this_build() noexcept;

}  // namespace corbel::rt::comm
