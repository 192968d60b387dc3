// The thread that gets variants their code, one at a time, so that no worker waits for a file or a compiler.
#pragma once

#include <functional>
#include <string_view>

#include "rt/jit/kernel.hpp"

namespace corbel::rt::jit {

// False under `--jit off`, and once it has turned out that there is no compiler or no cache.
bool is_wanted() noexcept;

// Whether the kernel's arithmetic must be carried out as it is written.
bool is_exact(const kernel_form& form) noexcept;

// The variant is settled in the end, whatever happens. Throws if the thread cannot be started.
void request_code(kernel& owner, variant& wanted);

// Under `--jit wait`, blocks the calling task until the variant is settled.
void wait_if_asked_to(const variant& wanted, const kernel_form& form) noexcept;

// For a compiler that has a cache of its own. Of the user's processes that come with one key at once, one does so
// alone, and then the others all together. Where the kernel cache is of no use, nobody waits. It blocks the thread.
void compile_after_the_first(std::string_view key, const std::function<void()>& compile);

// As warn_once, for this job.
void warn(std::string_view subject, std::string_view text) noexcept;

}  // namespace corbel::rt::jit
