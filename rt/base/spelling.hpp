// Guessing what a misspelt word was meant to be.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::rt {

// The valid word that the fewest slips lead to, whatever the case, unless that is too far to be a slip. A slip adds,
// drops or changes a letter, or swaps two. A word that only one of them begins with counts as near too.
std::optional<std::string_view> nearest_word(std::string_view typed, std::span<const std::string_view> valid);

// A line of its own for the end of a message: `\n  Did you mean PREFIXword?`. Empty if nothing is near.
std::string did_you_mean(std::string_view typed, std::span<const std::string_view> valid, std::string_view prefix = "");

// A complaint for each variable of `environment` that is nearly one of Corbel's. Others with its prefix are left alone:
// a site's modules set such names as CORBEL_ROOT.
std::vector<std::string> misspelt_variables(const char* const* environment);

}  // namespace corbel::rt
