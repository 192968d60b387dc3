// The lines of source files, counted as Clang counts them, and the NOLINT comments in them.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::cli::lint {

// Columns count bytes from 1. The end is just past the last byte.
struct source_range {
  std::filesystem::path file;
  int line = 0;
  int column = 0;
  int end_line = 0;
  int end_column = 0;

  [[nodiscard]] bool holds(const source_range& inner) const;
};

class source_files {
 public:
  // Empty if there is no such line.
  std::string_view line(const std::filesystem::path& file, int number);

  // On one line, and cut short if it is long.
  std::string excerpt(const source_range& of);

  // By a NOLINT on its first or last line, a NOLINTNEXTLINE before it, or a NOLINTBEGIN and NOLINTEND round it.
  bool is_excused(const source_range& where, std::string_view rule);

 private:
  const std::vector<std::string>& lines_of(const std::filesystem::path& file);

  std::map<std::filesystem::path, std::vector<std::string>> files_;
};

}  // namespace corbel::cli::lint
