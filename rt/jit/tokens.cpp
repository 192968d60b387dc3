#include "rt/jit/tokens.hpp"

#include <algorithm>

namespace corbel::rt::jit {
namespace {

bool is_digit(char letter) noexcept { return letter >= '0' && letter <= '9'; }

// Not <cctype>, which goes by the program's locale.
bool is_of_name(char letter) noexcept {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' || is_digit(letter) ||
         static_cast<unsigned char>(letter) >= 0x80;
}

bool is_one_of(char letter, std::string_view letters) noexcept { return letters.find(letter) != letters.npos; }

std::size_t length_through(std::string_view text, std::string_view end, std::size_t from) noexcept {
  const std::size_t found = text.find(end, from);
  return found == text.npos ? text.size() : found + end.size();
}

std::size_t length_of_quoted(std::string_view text) noexcept {
  std::size_t at = 1;
  while (at < text.size() && text[at] != text[0]) at += text[at] == '\\' ? 2U : 1U;
  return std::min(at + 1, text.size());
}

std::size_t length_of_number(std::string_view text) noexcept {
  std::size_t at = 1;
  while (at < text.size() && (is_of_name(text[at]) || is_one_of(text[at], ".'") ||
                              (is_one_of(text[at], "+-") && is_one_of(text[at - 1], "eEpP")))) {
    ++at;
  }
  return at;
}

std::size_t length_of_token(std::string_view text) {
  if (text[0] == '"' || text[0] == '\'') return length_of_quoted(text);
  if (is_digit(text[0]) || (text[0] == '.' && text.size() > 1 && is_digit(text[1]))) return length_of_number(text);
  if (is_of_name(text[0])) {
    const auto length = static_cast<std::size_t>(std::ranges::find_if_not(text, is_of_name) - text.begin());
    if (!text.substr(length - 1).starts_with("R\"")) return length;
    const std::size_t open = length_through(text, "(", length);
    return length_through(text, std::string(")").append(text.substr(length + 1, open - length - 2)) + '"', open);
  }
  // Not << and >>, which may be the brackets of templates.
  for (const std::string_view sign : {"...", "<<=", ">>=", "::", "->", "++", "--", "&&"}) {
    if (text.starts_with(sign)) return sign.size();
  }
  return text.size() > 1 && text[1] == '=' && is_one_of(text[0], "+-*/%&|^<>=!") ? 2 : 1;
}

int depth_change(std::string_view token, bool in_types) noexcept {
  if (token.size() != 1) return 0;
  if (is_one_of(token[0], in_types ? "([{<" : "([{")) return 1;
  return is_one_of(token[0], in_types ? ")]}>" : ")]}") ? -1 : 0;
}

}  // namespace

std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//")) {
      length = length_through(text, "\n", 2);
    } else if (text.starts_with("/*")) {
      length = length_through(text, "*/", 2);
    } else if (!is_one_of(text[0], " \t\n\r\v\f")) {
      length = length_of_token(text);
      tokens.push_back(text.substr(0, length));
    }
    text.remove_prefix(length);
  }
  return tokens;
}

bool is_name(std::string_view token) noexcept {
  return !token.empty() && !is_digit(token[0]) && std::ranges::all_of(token, is_of_name);
}

name_set names_in(std::string_view text) {
  name_set names;
  for (const std::string_view token : tokens_of(text)) {
    if (is_name(token)) names.emplace(token);
  }
  return names;
}

std::size_t closing(token_list tokens, std::size_t open) noexcept {
  int depth = 0;
  for (std::size_t at = open; at < tokens.size(); ++at) {
    depth += depth_change(tokens[at], false);
    if (depth == 0) return at;
  }
  return tokens.size();
}

std::vector<token_list> split_at_commas(token_list tokens, bool in_types) {
  std::vector<token_list> parts;
  if (tokens.empty()) return parts;
  int depth = 0;
  std::size_t first = 0;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    depth += depth_change(tokens[at], in_types);
    if (depth != 0 || tokens[at] != ",") continue;
    parts.push_back(tokens.subspan(first, at - first));
    first = at + 1;
  }
  parts.push_back(tokens.subspan(first));
  return parts;
}

std::string_view text_of(token_list tokens) noexcept {
  if (tokens.empty()) return {};
  return {&tokens.front().front(), &tokens.back().back() + 1};
}

}  // namespace corbel::rt::jit
