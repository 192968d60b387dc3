// A rule: one clang-query script, whose comments say where to look and what to tell.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/lint/project.hpp"
#include "cli/lint/query_file.hpp"

namespace corbel::cli::lint {

// What the comments above a `match` have said.
struct check {
  std::string rule;
  bool is_note = false;
  std::string message;
  std::string remedy;
  std::map<std::string, std::string> notes;  // by the name of a binding
  std::string context;                       // names a matcher of calls; empty for anywhere
  bool follows_calls = false;
  bool skips_implicit_code = false;  // after `set traversal IgnoreUnlessSpelledInSource`
};

// A `let` or a `match`, with the matcher alone as its text.
struct rule_step {
  std::string name;  // of a `let`
  statement matcher;
  std::optional<check> finds;
};

struct rule {
  std::string name;
  std::string summary;
  bool is_note = false;
  std::vector<rule_step> steps;
};

// The `let` commands of a file that has nothing else. Each of these throws a usage_error.
std::vector<rule_step> read_definitions(const std::filesystem::path& file);

// The rules in `built_in` and in the config's folders, by name, less those that it disables. A project's rule replaces
// a built-in one of its name.
std::vector<rule> read_rules(const std::filesystem::path& built_in, const config& project);

}  // namespace corbel::cli::lint
