// Starting and stopping run-time specialisation.
#pragma once

#include <string>

#include "rt/base/options.hpp"

namespace corbel::rt::jit {

// Only notes its arguments: a job without kernels starts no thread and touches no file.
void start(const jit_options& chosen, const std::string& job);

// Kills a compile that is running, and removes its files. Code that is loaded stays in use. May be called again.
void stop() noexcept;

}  // namespace corbel::rt::jit
