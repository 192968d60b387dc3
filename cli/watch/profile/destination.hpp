// Where a profile of a running job is saved. It cannot be taken again, so none is overwritten unasked, or lost.
#pragma once

#include <optional>
#include <string>

#include "agent/model.hpp"
#include "rt/profile/profile.hpp"

namespace corbel::cli {

// "heat-3fa2b1c4", from which the default names are made.
std::string profile_stem(const agent::job& about);

// Throws a failure unless a profile can be expected to go to `chosen`, or else into the current directory.
void check_profile_destination(const std::optional<std::string>& chosen);

bool is_standard_output(const std::string& path) noexcept;

// Saves to `chosen`, or else under a name that is still free, and returns the path. If that fails, the profile goes to
// the temporary directory, and the failure that is thrown says so.
std::string save_taken_profile(const rt::profile::profile& taken, const std::optional<std::string>& chosen,
                               const std::string& stem);

}  // namespace corbel::cli
