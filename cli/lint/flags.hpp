// From the command that builds a file, for GCC or Clang, to the flags with which clang-query can parse it.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "cli/lint/clang_query.hpp"
#include "cli/lint/project.hpp"

namespace corbel::cli::lint {

// By the file's name alone.
bool is_cpp_source(const std::filesystem::path& file);

// Whether the compiler takes the file as C++.
bool is_cpp(const compile_command& command);

// More flags, which make system headers of Corbel's own and of no others, if `flags` lead to them with -I or the like.
std::vector<std::string> marks_of_corbel(const std::vector<std::string>& flags, const std::filesystem::path& folder);

// It asks the tools few questions, and remembers the answers.
class flag_translator {
 public:
  explicit flag_translator(const clang_query& tool) : tool_(tool) {}

  // Keeps what bears on the meaning of the source, as far as this Clang knows it.
  std::vector<std::string> translate(const compile_command& command);

 private:
  const std::vector<std::string>& implied_by(const std::string& compiler);
  void drop_unknown(std::vector<std::string>& optional, const std::vector<std::string>& target);

  const clang_query& tool_;
  std::map<std::string, std::vector<std::string>> implied_;
  std::map<std::vector<std::string>, bool> is_known_;  // by the target's flags, followed by one other
};

}  // namespace corbel::cli::lint
