// Putting the program's source lines into a profile, so that it needs no file on the machine that shows it.
#pragma once

#include <string>

#include "rt/profile/profile.hpp"

namespace corbel::rt::profile {

// A relative name is looked for from `directory`, and then from each folder above the program's modules.
void add_source_lines(profile& into, const std::string& directory);

}  // namespace corbel::rt::profile
