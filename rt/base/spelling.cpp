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
  constexpr std::string_view prefix = "CORBEL_";
  std::vector<std::string> endings{"RUN_DIR", "KEYS", "GFORTRAN_VERSION"};
  for (const option_spec& spec : option_specs()) endings.push_back(variable_of(spec.name).substr(prefix.size()));
  const std::vector<std::string_view> valid(endings.begin(), endings.end());
  std::vector<std::string> complaints;
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const std::string_view name = entry.substr(0, entry.find('='));
    // An empty variable counts as unset.
    if (!name.starts_with(prefix) || entry.size() <= name.size() + 1) continue;
    const std::string_view ending = name.substr(prefix.size());
    const std::string guess = std::ranges::count(valid, ending) == 0 ? did_you_mean(ending, valid, prefix) : "";
    if (!guess.empty())
      complaints.push_back(fmt::format("{} has no effect: there is no such variable{}", printable(name), guess));
  }
  return complaints;
}

}  // namespace corbel::rt
