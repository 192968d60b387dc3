#include "rt/base/spelling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "rt/base/options.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt {
namespace {

std::size_t slips_between(std::string_view one, std::string_view other) {
  // Rows of the table of distances between all prefixes.
  std::vector<std::size_t> second_last;
  std::vector<std::size_t> last(other.size() + 1);
  std::iota(last.begin(), last.end(), 0);
  for (std::size_t i = 1; i <= one.size(); ++i) {
    std::vector<std::size_t> row(other.size() + 1, i);
    for (std::size_t j = 1; j <= other.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (one[i - 1] == other[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1]) {
        row[j] = std::min(row[j], second_last[j - 2] + 1);
      }
    }
    second_last = std::exchange(last, std::move(row));
  }
  return last.back();
}

constexpr std::string_view variable_prefix = "CORBEL_";

// Whether each part of `typed` between underscores is the start of that of `whole`, as in MEM_LIMIT.
bool abbreviates(std::string_view typed, std::string_view whole) {
  const std::size_t cut = typed.find('_');
  const std::size_t whole_cut = whole.find('_');
  const std::string_view part = typed.substr(0, cut);
  if (part.size() < 3 || !whole.starts_with(part)) return false;
  if (cut == std::string_view::npos || whole_cut == std::string_view::npos) return cut == whole_cut;
  return abbreviates(typed.substr(cut + 1), whole.substr(whole_cut + 1));
}

// For what follows the prefix. Besides slips it knows the habits of other runtimes: NUM_THREADS, LOG_LEVEL, MEM_LIMIT.
std::optional<std::string_view> nearest_ending(std::string_view typed, std::span<const std::string_view> valid) {
  if (const std::optional<std::string_view> slipped = nearest_word(typed, valid)) return slipped;
  for (const std::string_view before : {"NUM_", "MAX_"}) {
    if (typed.starts_with(before)) typed.remove_prefix(before.size());
  }
  for (const std::string_view after : {"_LEVEL", "_MODE", "_FILE", "_DIR"}) {
    if (typed.ends_with(after)) typed.remove_suffix(after.size());
  }
  if (typed == "THREADS") typed = "WORKERS";
  const auto meant = std::ranges::find_if(valid, [&](std::string_view each) {
    return each == typed || (typed.find('_') != std::string_view::npos && abbreviates(typed, each));
  });
  return meant != valid.end() ? std::optional(*meant) : std::nullopt;
}

// The ending of the variable that `name` was meant to be, unless it is one, or is far from all.
std::optional<std::string_view> meant_by(std::string_view name, std::span<const std::string_view> valid) {
  const std::size_t cut = name.find('_');
  if (cut == std::string_view::npos) return std::nullopt;
  const std::string_view prefix = name.substr(0, cut + 1);
  const std::string_view ending = name.substr(cut + 1);
  if (prefix == variable_prefix)
    return std::ranges::count(valid, ending) == 0 ? nearest_ending(ending, valid) : std::nullopt;
  // With another prefix it may be another program's, so the rest must be right.
  const auto same = std::ranges::find(valid, lower_case(ending), lower_case);
  if (same == valid.end() || slips_between(lower_case(prefix), lower_case(variable_prefix)) > 1) return std::nullopt;
  return *same;
}

}  // namespace

std::optional<std::string_view> nearest_word(std::string_view typed, std::span<const std::string_view> valid) {
  constexpr std::size_t longest_word = 64;
  if (typed.size() > longest_word) return std::nullopt;
  const std::string word = lower_case(trimmed(typed));
  std::optional<std::string_view> nearest;
  std::size_t fewest = word.size() < 6 ? 2 : 3;
  for (const std::string_view each : valid) {
    const std::size_t slips = slips_between(word, lower_case(each));
    if (slips >= fewest || slips >= word.size()) continue;
    nearest = each;
    fewest = slips;
  }
  const auto is_begun = [&](std::string_view each) { return word.size() >= 3 && lower_case(each).starts_with(word); };
  if (nearest || std::ranges::count_if(valid, is_begun) != 1) return nearest;
  return *std::ranges::find_if(valid, is_begun);
}

std::string did_you_mean(std::string_view typed, std::span<const std::string_view> valid, std::string_view prefix) {
  const std::optional<std::string_view> nearest = nearest_word(typed, valid);
  return nearest ? fmt::format("\n  Did you mean {}{}?", prefix, *nearest) : "";
}

std::vector<std::string> misspelt_variables(const char* const* environment) {
  std::vector<std::string> endings{"RUN_DIR", "KEYS", "GFORTRAN_VERSION"};
  for (const option_spec& spec : option_specs())
    endings.push_back(variable_of(spec.name).substr(variable_prefix.size()));
  const std::vector<std::string_view> valid(endings.begin(), endings.end());
  std::vector<std::string> complaints;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const std::string_view name = entry.substr(0, entry.find('='));
    // An empty variable counts as unset.
    if (entry.size() <= name.size() + 1) continue;
    if (const std::optional<std::string_view> meant = meant_by(name, valid)) {
      complaints.push_back(fmt::format("{} has no effect: there is no such variable\n  Did you mean {}{}?",
                                       printable(name), variable_prefix, *meant));
    }
  }
  return complaints;
}

}  // namespace corbel::rt
