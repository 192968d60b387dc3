// Small helpers that the parts of `corbel lint` share.
#include "cli/lint/words.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/job_options.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::lint {

std::vector<std::string> shell_words(std::string_view command) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < command.size(); ++at) {
    const char letter = command[at];
    if (quote == 0 && std::string_view(" \t\r\n").find(letter) != std::string_view::npos) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    const bool escapes = letter == '\\' && quote != '\'' && at + 1 < command.size() &&
                         (quote == 0 || std::string_view("\"\\$`").find(command[at + 1]) != std::string_view::npos);
    if (escapes) {
      words.back() += command[++at];
    } else if (quote == 0 && (letter == '"' || letter == '\'')) {
      quote = letter;
    } else if (letter == quote) {
      quote = 0;
    } else {
      words.back() += letter;
    }
  }
  return words;
}

std::filesystem::path resolved(const std::filesystem::path& path) {
  const std::filesystem::path whole = std::filesystem::current_path() / path;
  std::error_code problem;
  std::filesystem::path real = std::filesystem::weakly_canonical(whole, problem);
  if (problem) real = whole.lexically_normal();
  return real.has_filename() ? real : real.parent_path();
}

bool is_within(const std::filesystem::path& path, const std::filesystem::path& folder) {
  return std::mismatch(folder.begin(), folder.end(), path.begin(), path.end()).first == folder.end();
}

std::string short_name(const std::filesystem::path& path) {
  const std::filesystem::path current = std::filesystem::current_path();
  return is_within(path, current) ? path.lexically_relative(current) : path;
}

void reject(const std::filesystem::path& file, int line, std::string_view what) {
  throw usage_error(
      fmt::format("{}{}: {}", rt::printable(short_name(file)), line == 0 ? "" : fmt::format(":{}", line), what));
}

}  // namespace corbel::cli::lint
