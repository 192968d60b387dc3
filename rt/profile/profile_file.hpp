// A profile as JSON, and in a file.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "rt/profile/profile.hpp"

namespace corbel::rt::profile {

constexpr std::string_view format_name = "corbel-profile";
constexpr int format_version = 1;
constexpr std::array<std::string_view, 3> event_kind_names{"task", "statement", "message"};

// ASCII, ending in a newline. Bytes of a name that are not UTF-8 become U+FFFD.
std::string to_json(const profile& from);

// Ignores fields that it does not know. Throws a failure that says what is wrong with anything else. Every index in the
// result is valid.
profile from_json(std::string_view text);

// Whether `text` is meant to be a profile, even a cut or a newer one.
bool claims_to_be_profile(std::string_view text);

// `from_json`, with `path` in its failure.
profile from_file_text(std::string_view text, const std::string& path);

// Whole or not at all. Both throw a failure that names the file.
void save(const profile& taken, const std::string& path);
profile load(const std::string& path);

}  // namespace corbel::rt::profile
