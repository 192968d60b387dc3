// The first line of a finding is whole by itself, so editors and grep need no more.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/lint/output.hpp"
#include "cli/lint/words.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::lint {
namespace {

std::string styled(std::string_view text, const char* style, bool colour) {
  return colour ? fmt::format("\x1b[{}m{}\x1b[0m", style, text) : std::string(text);
}

std::string shown_source(std::string_view part) {
  std::string text;
  for (const char letter : part) text += letter == '\t' ? "    " : std::string(1, letter);
  return rt::printable(text);
}

std::string snippet(const source_range& of, source_files& sources, bool colour) {
  const std::string_view line = sources.line(of.file, of.line);
  if (line.empty()) return "";
  const auto up_to = [&](int column) {
    return rt::characters_in(shown_source(line.substr(0, static_cast<std::size_t>(column - 1))));
  };
  const std::size_t start = up_to(of.column);
  const std::size_t end = up_to(of.end_line == of.line ? of.end_column : static_cast<int>(line.size()) + 1);
  std::string marks(end > start ? end - start : 1, '~');
  marks.front() = '^';
  return fmt::format("{:>5} | {}\n      | {}{}\n", of.line, shown_source(line), std::string(start, ' '),
                     styled(marks, "1;32", colour));
}

std::string diagnostic(const source_range& where, bool is_note, std::string_view text, source_files& sources,
                       bool colour) {
  const std::string place = fmt::format("{}:{}:{}:", rt::printable(short_name(where.file)), where.line, where.column);
  return fmt::format("{} {} {}\n{}", styled(place, "1", colour),
                     is_note ? styled("note:", "1;36", colour) : styled("warning:", "1;35", colour),
                     rt::printable(text), snippet(where, sources, colour));
}

// As "2 .cu, 1 .f90".
std::string counted_by_extension(const std::set<std::filesystem::path>& files) {
  std::map<std::string, std::size_t> counts;
  for (const std::filesystem::path& file : files) ++counts[file.has_extension() ? file.extension() : file.filename()];
  std::string text;
  for (const auto& [extension, count] : counts) {
    text += fmt::format("{}{} {}", text.empty() ? "" : ", ", count, rt::printable(extension));
  }
  return text;
}

}  // namespace

std::size_t results::warnings() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(findings, [](const finding& each) { return !each.is_note && !each.is_excused; }));
}

std::string findings_text(const results& of, source_files& sources, bool colour) {
  std::string text;
  for (const finding& each : of.findings) {
    if (each.is_excused) continue;
    text += diagnostic(each.where, each.is_note, fmt::format("{} [{}]", each.text, each.rule), sources, colour);
    for (const related_place& note : each.related) text += diagnostic(note.where, true, note.text, sources, colour);
  }
  return text;
}

std::string summary_text(const results& of) {
  const auto excused = static_cast<std::size_t>(std::ranges::count_if(of.findings, &finding::is_excused));
  const std::size_t notes = of.findings.size() - excused - of.warnings();
  std::string text = rt::format_count(of.warnings(), "warning");
  if (notes != 0) text += " and " + rt::format_count(notes, "note");
  text += " in " + rt::format_count(of.files - of.unchecked.size(), "file");
  if (excused != 0) text += fmt::format("; {} marked NOLINT", rt::format_count(excused));
  const auto tell_skipped = [&](const std::set<std::filesystem::path>& files, std::string_view why) {
    if (files.empty()) return;
    text +=
        fmt::format("; skipped {} {} ({})", rt::format_count(files.size(), "file"), why, counted_by_extension(files));
  };
  tell_skipped(of.not_cpp, "not compiled as C++");
  tell_skipped(of.without_command, "with no compile command");
  tell_skipped(of.excluded, "that the config excludes");
  if (!of.unchecked.empty())
    text += fmt::format("; {} COULD NOT BE CHECKED", rt::format_count(of.unchecked.size(), "file"));
  return text;
}

std::string rules_text(std::span<const rule> rules) {
  std::size_t width = 0;
  for (const rule& each : rules) width = std::max(width, each.name.size());
  std::string text;
  for (const rule& each : rules) {
    text +=
        fmt::format("{:<{}}  {}{}\n", each.name, width, rt::printable(each.summary), each.is_note ? " (a note)" : "");
  }
  return text;
}

}  // namespace corbel::cli::lint
