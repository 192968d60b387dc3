// All the rules as one clang-query script, so that a file is parsed once and its tree is walked once.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/lint/rule.hpp"

namespace corbel::cli::lint {

// A match of check number N binds its node to this, followed by N.
constexpr std::string_view check_mark = "@";
// A call of a loop that the config names is bound to this, followed by that name.
constexpr std::string_view loop_mark = "loop ";

struct script {
  struct command {
    std::string head;  // as "let kernel " or "match "
    statement rest;    // with the place to blame if clang-query refuses it
  };

  std::vector<command> commands;
  std::vector<check> checks;
  int matches = 0;  // how many of the commands are `match`

  // The first `count` commands.
  [[nodiscard]] std::string text(std::size_t count = std::string::npos) const;
};

// `queries` is the folder with vocabulary.query and search.query. Without rules, the script is the vocabulary alone.
script compose(const std::filesystem::path& queries, const config& project, std::span<const rule> rules);

}  // namespace corbel::cli::lint
