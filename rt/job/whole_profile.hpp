// --profile: a recording from the job's start to its end. Each call does nothing without that option.
#pragma once

#include "rt/base/options.hpp"

namespace corbel::rt::job {

// Throws a failure, also if the file cannot be written.
void begin_whole_profile(const options& in_force);
// On every locale, when the program's work has ended on all.
void end_whole_profile() noexcept;
// On locale 0, after that. Throws a failure.
void gather_whole_profile();
// On locale 0, after that; the other locales may have gone. Throws a failure.
void save_whole_profile();
// For a program that exits without corbel_finalize.
void rescue_whole_profile() noexcept;

}  // namespace corbel::rt::job
