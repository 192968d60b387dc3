// A clang-query script, as a list of commands and comments.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace corbel::cli::lint {

// A command is joined into one line and has lost the comments in it, since versions of clang-query differ in where
// they allow a line break.
struct statement {
  bool is_comment = false;
  std::string text;  // a comment's is what follows the #
  std::filesystem::path file;
  int line = 0;
  std::vector<std::size_t> breaks;  // where in `text` each further line began

  [[nodiscard]] int line_at(std::size_t offset) const;
};

// Throws a usage_error if a parenthesis or a string is not closed.
std::vector<statement> read_query_file(const std::filesystem::path& file);

}  // namespace corbel::cli::lint
