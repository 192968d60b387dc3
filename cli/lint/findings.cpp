// From a match's bindings to a finding. The names "call" and "call1" to "call3" are bound by search.query.
#include "cli/lint/findings.hpp"

#include <algorithm>

#include "cli/lint/script.hpp"
#include "cli/lint/words.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::lint {
namespace {

// With each {name} of a binding replaced by its source text. Other braces stay.
std::string filled_in(std::string_view pattern, const match& bound, source_files& sources) {
  std::string text;
  while (!pattern.empty()) {
    const std::size_t close = pattern.starts_with('{') ? pattern.find('}') : std::string_view::npos;
    const auto named = close == std::string_view::npos ? bound.end() : bound.find(pattern.substr(1, close - 1));
    text += named != bound.end() ? sources.excerpt(named->second) : std::string(1, pattern.front());
    pattern.remove_prefix(named != bound.end() ? close + 1 : 1);
  }
  return text;
}

std::string as_sentence(std::string text) {
  if (!text.ends_with('.') && !text.ends_with('?') && !text.ends_with('!')) text += '.';
  return text;
}

// Of two for one place: one that counts, then the one with the shortest story, then the wider.
bool is_better(const finding& one, const finding& other) {
  const auto rank = [](const finding& of) {
    std::vector<std::tuple<std::filesystem::path, int, int>> story;
    story.reserve(of.related.size());
    for (const related_place& each : of.related)
      story.emplace_back(each.where.file, each.where.line, each.where.column);
    return std::tuple(of.is_excused, of.is_note, story.size(), -of.where.end_line, -of.where.end_column, of.text,
                      story);
  };
  return rank(one) < rank(other);
}

}  // namespace

void finding_set::add(const match& found, const std::vector<check>& checks, const config& project) {
  const auto marked = std::ranges::find_if(found, [](const auto& each) { return each.first.starts_with(check_mark); });
  // A node that the compiler made up has no place.
  if (marked == found.end()) return;
  const std::uint64_t number = rt::parse_count(marked->first.substr(check_mark.size())).value_or(checks.size());
  if (number >= checks.size()) return;
  const check& by = checks[number];

  match bound = found;
  const source_range& here = bound.try_emplace("here", marked->second).first->second;
  if (project.excludes(here.file)) return;
  finding made{
      by.rule,
      by.is_note,
      sources_.is_excused(here, by.rule),
      here,
      as_sentence(filled_in(by.message, bound, sources_)) + " " + as_sentence(filled_in(by.remedy, bound, sources_)),
      {}};
  const auto relate = [&](std::string_view name, std::string_view text, bool can_excuse) {
    const auto named = bound.find(name);
    if (named == bound.end()) return;
    made.related.push_back({named->second, filled_in(text, bound, sources_)});
    if (can_excuse && sources_.is_excused(named->second, by.rule)) made.is_excused = true;
  };
  for (const auto& [name, text] : by.notes) relate(name, text, false);
  for (const char* name : {"call3", "call2", "call1"}) relate(name, "reached through this call", true);
  if (const auto call = bound.find("call"); !by.context.empty() && call != bound.end()) {
    const auto outermost = bound.find("call1");
    if (!call->second.holds(outermost != bound.end() ? outermost->second : here)) {
      relate("call", "in the body that is given to this call", false);
    }
  }

  const auto [kept, is_new] = by_place_.try_emplace({here.file, here.line, here.column, by.rule}, made);
  if (!is_new && is_better(made, kept->second)) kept->second = std::move(made);
}

std::vector<finding> finding_set::in_order() const {
  std::vector<finding> all;
  all.reserve(by_place_.size());
  for (const auto& [place, each] : by_place_) all.push_back(each);
  return all;
}

}  // namespace corbel::cli::lint
