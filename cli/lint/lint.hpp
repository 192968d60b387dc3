// `corbel lint`: runs clang-query rules on a project's C++ files.
#pragma once

#include <string>
#include <vector>

namespace corbel::cli::lint {

// As typed.
struct arguments {
  std::string build;
  std::vector<std::string> files;
  std::string target;
  std::vector<std::string> extra_flags;  // what follows "--"
  std::string config;
  std::vector<std::string> only_rules;
  std::string sarif;
  std::string clang_query;
  int jobs = 0;  // 0 for one on each core
  bool is_quiet = false;
  bool lists_rules = false;
  bool prints_vocabulary = false;
};

// Returns 0, 1 if there are warnings, or 2 if a file could not be checked. Throws only a usage_error.
int run_lint(const arguments& typed);

}  // namespace corbel::cli::lint
