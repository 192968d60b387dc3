// The marks mean what they do to clang-tidy, so one comment can serve both tools.
#include "cli/lint/source.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <fstream>
#include <utility>

#include "cli/lint/words.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::lint {
namespace {

constexpr std::size_t longest_excerpt = 60;

// From the first // or /* that is not in a string. A line of a longer comment is known by its leading star.
std::string_view comment_of(std::string_view line) {
  const std::string_view start = rt::trimmed(line);
  if (start.starts_with("* ")) return start;
  bool in_string = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const std::string_view rest = line.substr(at);
    if (!in_string && (rest.starts_with("//") || rest.starts_with("/*"))) return rest;
    if (rest.starts_with('\\') || (!in_string && rest.starts_with("'\"'"))) {
      ++at;
    } else if (rest.starts_with('"')) {
      in_string = !in_string;
    }
  }
  return {};
}

// Whether the line has `mark`, alone or with a list in which the rule is named, perhaps with wildcards.
bool has_mark(std::string_view line, std::string_view mark, const std::string& rule) {
  if (line.find(mark) == std::string_view::npos) return false;
  std::string_view rest = comment_of(line);
  for (std::size_t at = rest.find(mark); at != std::string_view::npos; at = rest.find(mark)) {
    rest.remove_prefix(at + mark.size());
    if (!rest.empty() && std::isalnum(static_cast<unsigned char>(rest.front())) != 0) continue;
    if (!rest.starts_with('(')) return true;
    const std::string_view list = rest.substr(1, rest.find(')') - 1);
    // Each list is read once, or many that are never closed would take quadratic time.
    rest.remove_prefix(1 + list.size());
    for (const std::string_view pattern : split(list, ',')) {
      if (::fnmatch(std::string(rt::trimmed(pattern)).c_str(), rule.c_str(), 0) == 0) return true;
    }
  }
  return false;
}

}  // namespace

bool source_range::holds(const source_range& inner) const {
  const std::pair start(inner.line, inner.column);
  return file == inner.file && std::pair(line, column) <= start && start < std::pair(end_line, end_column);
}

const std::vector<std::string>& source_files::lines_of(const std::filesystem::path& file) {
  const auto [entry, is_new] = files_.try_emplace(file);
  if (!is_new) return entry->second;
  // The bytes are kept as they are, a byte order mark too, since Clang's columns count them.
  std::ifstream text(file, std::ios::binary);
  for (std::string whole; std::getline(text, whole);) {
    const std::vector<std::string_view> parts = split(whole, '\r');
    entry->second.insert(entry->second.end(), parts.begin(), parts.end());
    if (parts.empty()) entry->second.emplace_back();
  }
  return entry->second;
}

std::string_view source_files::line(const std::filesystem::path& file, int number) {
  const std::vector<std::string>& lines = lines_of(file);
  if (number < 1 || number > std::ssize(lines)) return {};
  return lines[static_cast<std::size_t>(number - 1)];
}

std::string source_files::excerpt(const source_range& of) {
  std::string text;
  // After a #line, a number may be far beyond the file's end.
  const int last = std::min(of.end_line, static_cast<int>(lines_of(of.file).size()));
  for (int number = of.line; number <= last && text.size() <= longest_excerpt; ++number) {
    std::string_view part = line(of.file, number);
    if (number == of.end_line) part = part.substr(0, static_cast<std::size_t>(of.end_column - 1));
    if (number == of.line) part.remove_prefix(std::min(part.size(), static_cast<std::size_t>(of.column - 1)));
    text.append(text.empty() ? "" : " ").append(rt::trimmed(part));
  }
  if (text.size() <= longest_excerpt) return text;
  std::size_t kept = longest_excerpt - 3;
  while (kept > 0 && (text[kept] & 0xc0) == 0x80) --kept;  // not within a character
  return text.substr(0, kept) + "...";
}

bool source_files::is_excused(const source_range& where, std::string_view rule) {
  const std::string name(rule);
  const auto marked = [&](int number, std::string_view mark) { return has_mark(line(where.file, number), mark, name); };
  if (marked(where.line, "NOLINT") || marked(where.end_line, "NOLINT") || marked(where.line - 1, "NOLINTNEXTLINE")) {
    return true;
  }
  const auto count = static_cast<int>(lines_of(where.file).size());
  int open = 0;
  for (int number = 1; number < std::min(where.line, count + 1); ++number) {
    if (marked(number, "NOLINTBEGIN")) ++open;
    if (open > 0 && marked(number, "NOLINTEND")) --open;
  }
  // A region that is never closed excuses nothing, or one slip would silence the rest of a file.
  for (int number = where.line; open > 0 && number <= count; ++number) {
    if (marked(number, "NOLINTEND")) return true;
  }
  return false;
}

}  // namespace corbel::cli::lint
