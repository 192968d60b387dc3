// Most changes keep words and brackets whole, so that an input gets past the first check.
#include "tests/fuzz/mutations.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstring>

namespace corbel::fuzz {
namespace {

constexpr auto odd_numbers = std::to_array<std::string_view>({"0",
                                                              "1",
                                                              "2",
                                                              "-1",
                                                              "255",
                                                              "1024",
                                                              "65535",
                                                              "65536",
                                                              "2147483647",
                                                              "2147483648",
                                                              "-2147483648",
                                                              "4294967295",
                                                              "4294967296",
                                                              "9223372036854775807",
                                                              "-9223372036854775808",
                                                              "18446744073709551615",
                                                              "18446744073709551616",
                                                              "0.5",
                                                              "1e308",
                                                              "1e999",
                                                              "nan",
                                                              "0x10"});

constexpr auto odd_words =
    std::to_array<std::string_view>({"null",        "true",        "[]",   "{}",       "\"\"",
                                     "\"\\u0000\"", "\"\\ud800\"", "\\",   "\"",       "'",
                                     "\n",          "\r",          "\xff", "\xc3\xa9", "\xef\xbb\xbf",
                                     "\xff\xfe",    "\x1b[2J",     "%s",   "{",        "*",
                                     "/*",          "//",          "#",    "..",       std::string_view("\0", 1)});

constexpr std::string_view openers = "([{";
constexpr std::string_view closers = ")]}";

bool is_in_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

}  // namespace

mutations::piece mutations::some_words(std::string_view text) {
  std::size_t first = below(text.size());
  while (first > 0 && is_in_word(text[first]) && is_in_word(text[first - 1])) --first;
  std::size_t end = first;
  for (std::size_t words = 1 + below(below(2) == 0 ? 1 : 8); words > 0 && end < text.size(); --words) {
    const bool is_word = is_in_word(text[end++]);
    while (is_word && end < text.size() && is_in_word(text[end])) ++end;
  }
  return {first, end - first};
}

// A pair of brackets with what is between them, or else a line.
mutations::piece mutations::some_group(std::string_view text) {
  const std::size_t start = below(text.size());
  const std::size_t open = below(4) != 0 ? text.find_first_of(openers, start) : std::string_view::npos;
  int depth = 0;
  for (std::size_t at = open; at < text.size(); ++at) {
    if (openers.find(text[at]) != std::string_view::npos) ++depth;
    if (closers.find(text[at]) != std::string_view::npos && --depth == 0) return {open, at + 1 - open};
  }
  const std::size_t line = text.substr(0, start).rfind('\n') + 1;
  return {line, std::min(text.find('\n', line), text.size() - 1) + 1 - line};
}

// Mostly small, since a long input takes long.
std::size_t mutations::some_count(std::size_t bytes_each) {
  const std::size_t most = most_bytes / 2 / std::max<std::size_t>(bytes_each, 1);
  return below(32) == 0 ? most : std::min(most, 1 + below(std::size_t{1} << below(8)));
}

void mutations::change_field(std::string& input) {
  const std::size_t width = std::size_t{1} << below(4);
  const std::size_t at = below(2) == 0 ? below(input.size()) : below(input.size()) / width * width;
  const std::size_t bytes = std::min(width, input.size() - at);
  std::uint64_t value = 0;
  std::memcpy(&value, &input[at], bytes);
  const std::array<std::uint64_t, 6> values{value ^ std::uint64_t{1} << below(8 * width),
                                            value + below(17) - 8,
                                            below(3) - 1,
                                            (std::uint64_t{1} << (8 * width - 1)) - below(2),
                                            std::uint64_t{1} << below(8 * width),
                                            random_()};
  std::memcpy(&input[at], &values[below(values.size())], bytes);
}

void mutations::change_number(std::string& input) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t at = input.find_first_of(digits, below(input.size()));
  if (at == std::string::npos) return;
  input.replace(at, input.find_first_not_of(digits, at) - at,
                below(3) == 0 ? std::to_string(below(20)) : std::string(odd_numbers[below(odd_numbers.size())]));
}

void mutations::repeat(std::string& input, piece part) {
  const std::string once = input.substr(part.at, part.size) + (below(3) == 0 ? "," : "");
  std::string many;
  for (std::size_t left = some_count(once.size()); left > 0; --left) many += once;
  input.insert(part.at, many);
}

// Puts a group inside itself in place of one of its parts, or some words inside brackets, many times over.
void mutations::nest(std::string& input) {
  const bool wraps = below(2) == 0;
  const piece outer = wraps ? some_words(input) : some_group(input);
  const std::string whole = input.substr(outer.at, outer.size);
  const piece inner = wraps ? piece{0, whole.size()} : some_words(whole);
  const std::size_t bracket = below(openers.size());
  const std::string before = wraps ? std::string(1, openers[bracket]) : whole.substr(0, inner.at);
  const std::string after = wraps ? std::string(1, closers[bracket]) : whole.substr(inner.at + inner.size);
  const std::size_t depth = some_count(before.size() + after.size());
  std::string nested;
  for (std::size_t level = 0; level < depth; ++level) nested += before;
  nested += whole;
  for (std::size_t level = 0; level < depth; ++level) nested += after;
  input.replace(outer.at, outer.size, nested);
}

void mutations::apply(std::string& input, std::string_view other) {
  if (input.empty() || other.empty()) return input.push_back(static_cast<char>(random_()));
  const bool by_groups = below(3) == 0;
  const piece own = by_groups ? some_group(input) : some_words(input);
  const piece taken = by_groups ? some_group(other) : some_words(other);
  const bool is_binary = input.find('\0') != std::string::npos;
  switch (is_binary && below(2) == 0 ? 0 : below(12)) {
    case 0:
      change_field(input);
      break;
    case 1:
    case 2:
    case 3:
      change_number(input);
      break;
    case 4:
      input.erase(own.at, below(8) == 0 ? std::string::npos : own.size);
      break;
    case 5:
      input.insert(own.at, other.substr(taken.at, taken.size));
      break;
    case 6:
    case 7:
    case 8:
      input.replace(own.at, own.size, other.substr(taken.at, taken.size));
      break;
    case 9:
      input.replace(own.at, below(2) * own.size, odd_words[below(odd_words.size())]);
      break;
    case 10:
      repeat(input, own);
      break;
    default:
      nest(input);
  }
  input.resize(std::min(input.size(), most_bytes));
}

}  // namespace corbel::fuzz
