// Numbers on the command line.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace corbel::cli {

// Each throws a failure with CORBEL_BAD_ARGUMENT that names the option and what it takes.
// Seconds, or a number with s, m or h after it.
double seconds_in(const std::string& typed, std::string_view option, double least, double most);
std::uint64_t count_in(const std::string& typed, std::string_view option, std::uint64_t least, std::uint64_t most);

}  // namespace corbel::cli
