// A profile as JSON, and in a file.
#pragma once

#include <string>
#include <string_view>

#include "rt/profile/profile.hpp"

namespace corbel::rt::profile {

// ASCII, ending in a newline. Bytes of a name that are not UTF-8 become U+FFFD.
std::string to_json(const profile& from);

// Ignores fields that it does not know. Throws a failure that says what is wrong with anything else. Every index in the
// result is valid.
profile from_json(std::string_view text);

// Whole or not at all. Both throw a failure that names the file.
void save(const profile& taken, const std::string& path);
profile load(const std::string& path);

}  // namespace corbel::rt::profile
