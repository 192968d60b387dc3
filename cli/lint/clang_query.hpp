// Finding clang-query, and running a script with it.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "cli/lint/script.hpp"
#include "cli/lint/subprocess.hpp"

namespace corbel::cli::lint {

class clang_query {
 public:
  // The program of that name or, if it is empty, the best that is installed. Throws a usage_error if that is too old.
  explicit clang_query(const std::string& named);

  [[nodiscard]] const std::string& program() const noexcept { return program_; }
  [[nodiscard]] int version() const noexcept { return version_; }

  // Throws a usage_error that names the rule's file and line, if the script has a mistake.
  void verify(const script& whole) const;

  // Whether it can parse an empty C++ file with these flags.
  [[nodiscard]] bool accepts(std::span<const std::string> flags) const;

  // Matches are on standard output, and the compiler's errors on standard error.
  [[nodiscard]] tool_output run(std::string_view script_text, const std::filesystem::path& file,
                                std::span<const std::string> flags, const std::filesystem::path& folder) const;

 private:
  std::string program_;
  int version_ = 0;
};

// clang-query goes on after an error, and exits with 0.
bool has_compiler_error(const tool_output& printed);

}  // namespace corbel::cli::lint
