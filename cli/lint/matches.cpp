// A match reads:
//
//   Match #1:
//
//   heat.cpp:12:5:{12:5-12:18}: note: "what" binds here
//      12 |     total += x(i);
//         |     ^~~~~~~~~~~~~
#include "cli/lint/matches.hpp"

#include <algorithm>
#include <charconv>
#include <climits>
#include <optional>
#include <utility>

#include "cli/lint/words.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::lint {
namespace {

constexpr std::string_view binding_start = ": note: \"";
constexpr std::string_view binding_end = "\" binds here";

// Removes the separator and the number at the end of `text`. Gives 0 if they are not there.
int take_last_number(std::string_view& text, char separator) {
  const std::size_t at = text.rfind(separator);
  if (at == std::string_view::npos) return 0;
  int number = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data() + at + 1, end, number).ptr != end || number < 0) return 0;
  text = text.substr(0, at);
  return number;
}

// From "FILE:LINE:COLUMN", and perhaps ":{LINE:COLUMN-LINE:COLUMN}". It has no end unless that range starts at the same
// place, which in a macro's argument it does not: there it is the whole use of the macro.
std::optional<source_range> range_of(std::string_view text) {
  source_range whole;
  if (text.ends_with('}')) {
    text.remove_suffix(1);
    whole.end_column = take_last_number(text, ':');
    whole.end_line = take_last_number(text, '-');
    whole.column = take_last_number(text, ':');
    whole.line = take_last_number(text, '{');
    if (text.ends_with(':')) text.remove_suffix(1);
  }
  const int column = take_last_number(text, ':');
  const int line = take_last_number(text, ':');
  if (line <= 0 || column <= 0) return std::nullopt;
  if (line != whole.line || column != whole.column) whole = {{}, line, column, 0, 0};
  whole.file = text;
  return whole;
}

// How many columns a line such as "   |   ^~~~" marks, or 0 for any other line.
int marked_width(std::string_view line) {
  const std::size_t caret = line.find('^');
  if (caret == std::string_view::npos || line.find_first_not_of(" |^~") != std::string_view::npos) return 0;
  return static_cast<int>(std::min(line.find(' ', caret), line.size()) - caret);
}

bool is_count_of_matches(std::string_view line) {
  const std::size_t digits = line.find_first_not_of("0123456789");
  return digits != 0 && digits != std::string_view::npos &&
         (line.substr(digits) == " match." || line.substr(digits) == " matches.");
}

}  // namespace

printed_matches read_matches(std::string_view printed, const std::filesystem::path& folder) {
  printed_matches read;
  std::map<std::filesystem::path, std::filesystem::path> real_names;
  const std::vector<std::string_view> lines = split(printed, '\n');
  for (std::size_t at = 0; at < lines.size(); ++at) {
    std::string_view line = lines[at];
    if (line.starts_with("Match #") && line.ends_with(':')) read.all.emplace_back();
    if (is_count_of_matches(line)) ++read.finished;
    if (read.all.empty() || !line.ends_with(binding_end)) continue;
    line.remove_suffix(binding_end.size());
    const std::size_t start = line.rfind(binding_start);
    std::optional<source_range> where =
        start == std::string_view::npos ? std::nullopt : range_of(line.substr(0, start));
    if (!where) continue;
    if (where->end_line == 0) {
      where->end_line = where->line;
      const int width = std::max(at + 2 < lines.size() ? marked_width(lines[at + 2]) : 0, 1);
      where->end_column = where->column + std::min(width, INT_MAX - where->column);
    }
    std::filesystem::path& real = real_names[where->file];
    if (real.empty()) real = resolved(folder / where->file);
    where->file = real;
    read.all.back().emplace(line.substr(start + binding_start.size()), std::move(*where));
  }
  return read;
}

std::string compiler_errors(std::string_view printed) {
  std::string text;
  for (const std::string_view line : split(printed, '\n')) {
    const std::size_t open = line.find(":{");
    const std::size_t close = line.find("}: ");
    const bool has_ranges =
        open < close && close != std::string_view::npos && line.find_first_not_of("0123456789:-{}", open) == close + 2;
    text += rt::printable(has_ranges ? std::string(line.substr(0, open)).append(line.substr(close + 1))
                                     : std::string(line)) +
            '\n';
  }
  return text;
}

}  // namespace corbel::cli::lint
