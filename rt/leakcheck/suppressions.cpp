// Reading rules, and matching them against a leak's site and stack.
#include "rt/leakcheck/suppressions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/base/text_file.hpp"

namespace corbel::rt::leakcheck {
namespace {

using telemetry::leak;

// Also without the no-break and zero-width spaces that come with text from a web page.
std::string_view without_spaces(std::string_view text) {
  constexpr std::array<std::string_view, 4> odd_spaces{"\xc2\xa0", "\xe2\x80\x8b", "\f", "\v"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    text = trimmed(text);
    for (const std::string_view space : odd_spaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

// A lambda's name has a "#" too, but never after a space.
std::string_view without_comment(std::string_view line) {
  line = without_spaces(line);
  return line.starts_with('#') ? "" : without_spaces(line.substr(0, std::min(line.find(" #"), line.find("\t#"))));
}

[[noreturn]] void reject_rule(const std::string& path, std::uint32_t number, std::string_view line,
                              std::string_view why) {
  constexpr std::size_t most_quoted = 60;
  throw failure(
      CORBEL_BAD_ARGUMENT,
      fmt::format("{}:{}: {}: \"{}{}\"\n  Line {} must be leak:PATTERN, a comment after #, or blank.", printable(path),
                  number, why, printable(line.substr(0, most_quoted)), line.size() > most_quoted ? "..." : "", number));
}

// "heat.cpp:41" names that line, and not line 410 too.
bool matches_place(std::string_view pattern, const std::string& file, std::uint32_t line) {
  if (pattern_matches(pattern, file)) return true;
  if (pattern.ends_with('$')) pattern.remove_suffix(1);
  const std::size_t colon = pattern.rfind(':');
  return colon != std::string_view::npos && line != 0 && parse_count(pattern.substr(colon + 1)) == line &&
         pattern_matches(std::string(pattern.substr(0, colon)) + "$", file);
}

// LeakSanitizer's stacks start in its own malloc, calloc or new. GCC's names those of C with a prefix.
bool matches_allocator(std::string_view pattern, const std::string& allocator) {
  return !allocator.empty() &&
         (pattern_matches(pattern, allocator) ||
          (!allocator.starts_with("operator") && pattern_matches(pattern, "__interceptor_" + allocator)));
}

bool matches_stack(std::string_view pattern, const std::vector<telemetry::frame>& stack) {
  return std::ranges::any_of(stack, [pattern](const telemetry::frame& call) {
    return pattern_matches(pattern, call.function) || matches_place(pattern, call.file, call.line) ||
           pattern_matches(pattern, call.module) || matches_allocator(pattern, call.allocator);
  });
}

bool hides(std::string_view pattern, const leak& row) {
  return matches_place(pattern, row.file, row.line) || pattern_matches(pattern, row.name) ||
         matches_stack(pattern, row.stack) || matches_stack(pattern, row.lost_through);
}

}  // namespace

std::vector<telemetry::suppression> read_suppressions(const std::string& path) {
  const std::string text = read_text_file(path, most_typed_file_bytes);
  std::vector<telemetry::suppression> rules;
  std::uint32_t number = 0;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    ++number;
    const std::string_view line = without_comment(std::string_view(text).substr(start, end - start));
    if (line.empty()) continue;
    if (line.find('\0') != std::string_view::npos) reject_rule(path, number, line, "not text in UTF-8");
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos || lower_case(without_spaces(line.substr(0, colon))) != "leak") {
      reject_rule(path, number, line, line == "{" ? "the start of a rule for Valgrind" : "not a rule for leaks");
    }
    const std::string_view pattern = without_spaces(line.substr(colon + 1));
    if (pattern.find_first_not_of("^$") == std::string_view::npos)
      reject_rule(path, number, line, "the pattern is empty");
    rules.push_back({std::string(pattern), path, number});
  }
  return rules;
}

bool pattern_matches(std::string_view pattern, std::string_view text) noexcept {
  if (text.empty()) return false;
  bool from_start = pattern.starts_with('^');
  if (from_start) pattern.remove_prefix(1);
  const bool to_end = pattern.ends_with('$');
  if (to_end) pattern.remove_suffix(1);
  for (;; from_start = false) {
    const std::size_t star = pattern.find('*');
    const std::string_view piece = pattern.substr(0, star);
    if (star == std::string_view::npos && to_end) return from_start ? text == piece : text.ends_with(piece);
    const std::size_t at = text.find(piece);
    if (at == std::string_view::npos || (from_start && at != 0)) return false;
    if (star == std::string_view::npos) return true;
    text.remove_prefix(at + piece.size());
    pattern.remove_prefix(star + 1);
  }
}

bool is_suppressed(const leak& row, std::span<const telemetry::suppression> rules) {
  return std::ranges::any_of(rules, [&](const telemetry::suppression& each) { return hides(each.pattern, row); });
}

void suppress(telemetry::report& found) {
  std::vector<leak> left;
  for (leak& row : found.leaks) {
    const auto rule = std::ranges::find_if(
        found.suppressions, [&](const telemetry::suppression& each) { return hides(each.pattern, row); });
    (rule == found.suppressions.end() ? left : rule->hidden).push_back(std::move(row));
  }
  found.leaks = std::move(left);
}

}  // namespace corbel::rt::leakcheck
