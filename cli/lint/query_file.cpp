// A command ends with the first line that closes all its parentheses, unless `.bind` begins the next.
#include "cli/lint/query_file.hpp"

#include <algorithm>

#include "cli/lint/words.hpp"
#include "rt/base/text.hpp"
#include "rt/base/text_file.hpp"

namespace corbel::cli::lint {
namespace {

// The line without its comment. Adds the parentheses that it opens to `depth`.
std::string_view code_of(std::string_view line, int& depth, const std::filesystem::path& file, int number) {
  bool in_string = false;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (line[at] == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (line[at] == '\\') ++at;
    } else if (line[at] == '#') {
      return rt::trimmed(line.substr(0, at));
    } else if (line[at] == '(') {
      ++depth;
    } else if (line[at] == ')' && --depth < 0) {
      reject(file, number, "this line closes a parenthesis that is not open");
    }
  }
  if (in_string) reject(file, number, "this line opens a string and does not close it");
  return line;
}

}  // namespace

int statement::line_at(std::size_t offset) const {
  return line + static_cast<int>(std::ranges::upper_bound(breaks, offset) - breaks.begin());
}

std::vector<statement> read_query_file(const std::filesystem::path& file) {
  std::string text = rt::read_text_file(file, rt::most_typed_file_bytes);
  if (text.find('\0') != std::string::npos) reject(file, 0, "this is not a text file");
  // Text that is copied from a web page has no-break spaces, and a `# within:` with one would pass for a mere comment.
  for (std::size_t at = text.find("\u00a0"); at != std::string::npos; at = text.find("\u00a0", at))
    text.replace(at, 2, 1, ' ');
  std::vector<statement> all;
  int depth = 0;
  int number = 0;
  for (const std::string_view whole : split(text, '\n')) {
    ++number;
    const std::string_view line = rt::trimmed(whole);
    const bool continues = depth > 0 || (line.starts_with('.') && !all.empty() && !all.back().is_comment);
    const std::string_view code = code_of(line, depth, file, number);
    if (continues) {
      statement& open = all.back();
      open.breaks.push_back(open.text.size());
      open.text.append(code.starts_with('.') ? "" : " ").append(code);
    } else if (line.starts_with('#')) {
      all.push_back({true, std::string(line.substr(1)), file, number, {}});
    } else if (!code.empty()) {
      all.push_back({false, std::string(code), file, number, {}});
    }
  }
  if (depth > 0) reject(file, all.back().line, "the command that begins here leaves a parenthesis open");
  return all;
}

}  // namespace corbel::cli::lint
