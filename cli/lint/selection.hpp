// Which files to check, and the commands that compile them.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "cli/lint/lint.hpp"
#include "cli/lint/project.hpp"

namespace corbel::cli::lint {

struct selection {
  struct entry {
    compile_command command;
    bool is_named = false;  // by itself, and not by its folder
  };

  std::vector<entry> entries;        // a file that is compiled in several ways has several
  std::vector<std::string> remarks;  // each says where a file's flags had to be guessed

  // What was asked for too, but is left out.
  std::set<std::filesystem::path> not_cpp;
  std::set<std::filesystem::path> without_command;  // sources in a named folder
};

// The sources that the command's file includes, as a unity build's does.
std::vector<std::filesystem::path> included_sources(const compile_command& command);

// Without `build` a database is looked for, and without `files` all its C++ is meant. Throws a usage_error rather than
// select nothing. `prefix` is where Corbel is installed.
selection select_files(const arguments& typed, const std::filesystem::path& prefix);

}  // namespace corbel::cli::lint
