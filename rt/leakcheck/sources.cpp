// A site's file is any text that the program gave, so only regular files of a modest size are read.
#include "rt/leakcheck/sources.hpp"

#include <algorithm>
#include <filesystem>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/base/text_file.hpp"
#include "rt/telemetry/report.hpp"

namespace corbel::rt::leakcheck {
namespace {

constexpr std::uintmax_t most_source_bytes = std::uintmax_t{16} << 20U;
constexpr std::size_t most_line_bytes = 140;

// As it would come back from a saved report, so that the two compare equal.
std::string tidied(std::string_view line, sources::indentation leading) {
  std::string text(trimmed(line));
  if (leading == sources::indentation::kept && !text.empty())
    text.insert(0, line.substr(0, line.find_first_not_of(" \t")));
  std::ranges::replace(text, '\t', ' ');
  if (text.size() > most_line_bytes) text.replace(most_line_bytes, std::string::npos, "...");
  return telemetry::valid_utf8(text);
}

std::string source_text(const std::filesystem::path& path) {
  std::error_code failed;
  // A size is given only for a regular file.
  if (std::filesystem::file_size(path, failed) > most_source_bytes || failed) return "";
  try {
    std::string text = read_text_file(path);
    return text.find('\0') == std::string::npos ? text : "";
  } catch (const failure&) {
    return "";
  }
}

}  // namespace

const std::vector<std::string>& sources::lines_of(const std::string& file) {
  const auto [known, is_new] = files_.try_emplace(file);
  const std::string text = is_new ? source_text(std::filesystem::path(directory_) / file) : "";
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    known->second.push_back(tidied(std::string_view(text).substr(start, end - start), leading_));
  }
  return known->second;
}

std::string sources::line(const std::string& file, std::uint32_t number) {
  if (number == 0) return "";
  const std::vector<std::string>& lines = lines_of(file);
  return number <= lines.size() ? lines[number - 1] : "";
}

bool sources::has_line(const std::string& file, const std::string& text) {
  return std::ranges::count(lines_of(file), text) != 0;
}

}  // namespace corbel::rt::leakcheck
