// Cutting text into lines, lists and a shell's words, and naming files for a person.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "rt/base/text.hpp"

namespace corbel::cli::lint {

using rt::split;

// As a POSIX shell would, with quotes and backslashes but no expansion.
std::vector<std::string> shell_words(std::string_view command);

// Absolute, and without links or dots, so that two names of one file compare equal. The file need not exist.
std::filesystem::path resolved(const std::filesystem::path& path);

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder);

// Relative to the current folder, if it is beneath that.
std::string short_name(const std::filesystem::path& path);

// Throws an error in what the user gave: "FILE:LINE: WHAT", without the line if that is 0.
[[noreturn]] void reject(const std::filesystem::path& file, int line, std::string_view what);

}  // namespace corbel::cli::lint
