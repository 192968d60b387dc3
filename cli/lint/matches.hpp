// Reading what clang-query prints.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "cli/lint/source.hpp"

namespace corbel::cli::lint {

// Where each bound node is.
using match = std::map<std::string, source_range, std::less<>>;

struct printed_matches {
  std::vector<match> all;
  int finished = 0;  // the `match` commands that ran to their end
};

// Relative names are taken from `folder`.
printed_matches read_matches(std::string_view printed, const std::filesystem::path& folder);

// The compiler's errors as it would print them by itself, without the ranges that were asked for.
std::string compiler_errors(std::string_view printed);

}  // namespace corbel::cli::lint
