#include "rt/jit/folding.hpp"

#include <algorithm>
#include <corbel/detail/kernel_names.hpp>
#include <map>

namespace corbel::rt::jit {
namespace {

bool is_made_of_literals(token_list expression, const name_set& literal_names) {
  static const name_set neutral =
      names_in("double float int long static_cast unsigned numbers " CORBEL_DETAIL_TEXT(CORBEL_DETAIL_EXACT_FUNCTIONS));
  for (std::size_t at = 0; at < expression.size(); ++at) {
    const std::string_view token = expression[at];
    const bool is_library_number = at >= 2 && expression[at - 2] == "numbers" && expression[at - 1] == "::";
    if (is_name(token) && !is_library_number && !neutral.contains(token) && !is_rounded_function(token) &&
        !literal_names.contains(token)) {
      return false;
    }
  }
  return true;
}

// For the tokens after a `const` or a `constexpr`: notes each `NAME = VALUE` up to the semicolon.
void note_declared(token_list rest, name_set& literal_names) {
  const token_list statement(rest.begin(), std::ranges::find(rest, ";"));
  for (const token_list declared : split_at_commas(statement, false)) {
    const auto equals = std::ranges::find_if_not(declared, [](auto token) { return is_name(token) || token == "::"; });
    if (equals == declared.begin() || equals == declared.end() || *equals != "=") continue;
    const std::string name(equals[-1]);
    if (is_made_of_literals({equals + 1, declared.end()}, literal_names)) {
      literal_names.insert(name);
    } else {
      literal_names.erase(name);
    }
  }
}

// Both versions square by a multiplication, which is exact for a constant too, and can be vectorised.
bool is_two(std::string_view exponent) noexcept {
  if (exponent.ends_with('f') || exponent.ends_with('F')) exponent.remove_suffix(1);
  return exponent == "2" || exponent == "2." || exponent == "2.0";
}

// Not a member's call, and not a declaration of a function of that name.
bool is_call_at(token_list tokens, std::size_t at) {
  if (at + 1 >= tokens.size() || tokens[at + 1] != "(" || !is_rounded_function(tokens[at])) return false;
  const std::string_view before = at > 0 ? tokens[at - 1] : "";
  const std::size_t close = closing(tokens, at + 1);
  if (close + 1 >= tokens.size() || tokens[close + 1] == "{" || is_name(tokens[close + 1])) return false;
  return before != "." && before != "->" && (!is_name(before) || before == "return");
}

}  // namespace

bool is_rounded_function(std::string_view name) {
  static const name_set rounded = names_in(CORBEL_DETAIL_TEXT(CORBEL_DETAIL_ROUNDED_FUNCTIONS));
  if (name.ends_with('f') || name.ends_with('l')) {
    if (rounded.contains(name.substr(0, name.size() - 1))) return true;
  }
  return name != "std" && rounded.contains(name);
}

std::string without_folding(std::string_view text, name_set& literal_names) {
  const std::vector<std::string_view> all = tokens_of(text);
  const token_list tokens = all;
  std::multimap<const char*, std::string_view> insertions;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == "const" || tokens[at] == "constexpr") note_declared(tokens.subspan(at + 1), literal_names);
    if (!is_call_at(tokens, at)) continue;
    const token_list inside = tokens.subspan(at + 2, closing(tokens, at + 1) - at - 2);
    // A < may be a template's or a comparison's. The number of arguments tells.
    const bool takes_two = tokens[at].starts_with("pow") || tokens[at].starts_with("atan2") ||  //
                           tokens[at].starts_with("hypot");
    std::vector<token_list> arguments = split_at_commas(inside, false);
    if (arguments.size() != (takes_two ? 2U : 1U)) arguments = split_at_commas(inside, true);
    if (tokens[at].starts_with("pow") && arguments.size() == 2 && is_two(text_of(arguments[1]))) continue;
    for (const token_list argument : arguments) {
      if (is_made_of_literals(argument, literal_names)) continue;
      insertions.emplace(argument.front().data(), "corbel_unknown(");
      insertions.emplace(argument.back().data() + argument.back().size(), ")");
    }
  }
  std::string changed;
  const char* copied = text.data();
  for (const auto& [place, inserted] : insertions) {
    changed.append(copied, place).append(inserted);
    copied = place;
  }
  return changed.append(copied, text.data() + text.size());
}

}  // namespace corbel::rt::jit
