// One name for each source file.
#pragma once

#include "rt/profile/profile.hpp"

namespace corbel::cli::report {

// A frame has its file from the debug information, and a site from __FILE__. Many builds spell them differently, such
// as "../../src/a.cpp" and "src/a.cpp". This gives frames and source lines the site's spelling, where just one fits.
void unify_spellings(rt::profile::profile& taken);

}  // namespace corbel::cli::report
