#include "rt/gpu/source/opencl/words.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu::opencl {
namespace {

struct untranslated {
  std::string_view keywords;
  std::string_view construct;
  std::string_view remedy;
};

constexpr std::array<untranslated, 11> all_untranslated{{
    {"template concept requires", "a template", "Write a plain function; its parameters may be auto."},
    {"class virtual this friend private protected public explicit mutable", "a class",
     "Use a plain struct, and functions outside it."},
    {"union", "a union", "Use a struct, or std::bit_cast."},
    {"throw try catch", "an exception", "Leave a mark in an array or a reduction, and test that after the loop."},
    {"__assert_fail", "an assert", "Leave a mark in an array or a reduction, and test that after the loop."},
    {"new delete", "an allocation", "Use a local array."},
    {"goto", "a goto", "Use break, continue or return."},
    {"thread_local extern", "a variable outside the body", "Pass it through corbel::with."},
    {"reinterpret_cast const_cast dynamic_cast", "such a cast", "Use static_cast or std::bit_cast."},
    {"nullptr __null", "a null pointer", "Give a pointer its array where it is declared."},
    {"asm __asm__ volatile typeid co_await co_return co_yield __int128 wchar_t char8_t char16_t char32_t _Complex",
     "this keyword", see_the_subset},
}};

constexpr std::array<std::pair<std::string_view, std::string_view>, 11> operator_names{{
    {"and", "&&"},
    {"or", "||"},
    {"not", "!"},
    {"not_eq", "!="},
    {"xor", "^"},
    {"bitand", "&"},
    {"bitor", "|"},
    {"compl", "~"},
    {"and_eq", "&="},
    {"or_eq", "|="},
    {"xor_eq", "^="},
}};

void check_attributes(jit::token_list tokens, text_place where) {
  constexpr std::string_view harmless =
      "gnu clang maybe_unused nodiscard likely unlikely fallthrough deprecated always_inline noinline flatten hot cold "
      "pure const unused __always_inline__ __unused__ __attribute__";
  for (const std::string_view token : tokens) {
    if (!jit::is_name(token) || is_among(token, harmless)) continue;
    refuse_text(where, fmt::format("the attribute '{}' is not translated to OpenCL", token), "Leave it out.");
  }
}

void check_word(std::string_view text, std::string_view before, text_place where) {
  if (text == "#")
    refuse_text(where, "a directive is not translated to OpenCL", "Use a constexpr variable or a function.");
  if (text == "class" && before == "enum") return;
  for (const untranslated& each : all_untranslated) {
    if (!is_among(text, each.keywords)) continue;
    refuse_text(where, fmt::format("{} ('{}') is not translated to OpenCL", each.construct, text), each.remedy);
  }
}

}  // namespace

bool is_among(std::string_view text, std::string_view list) noexcept {
  while (!list.empty()) {
    const std::size_t length = std::min(list.find(' '), list.size());
    if (list.substr(0, length) == text) return true;
    list.remove_prefix(std::min(length + 1, list.size()));
  }
  return false;
}

std::vector<word> words_of(std::string_view text, text_place start) {
  const std::vector<std::string_view> tokens = jit::tokens_of(text);
  std::vector<word> words;
  const char* counted = text.data();
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    std::string_view each = tokens[at];
    const std::string_view next = at + 1 < tokens.size() ? tokens[at + 1] : "";
    start.line += static_cast<std::uint32_t>(std::count(counted, &each.front(), '\n'));
    counted = &each.front();
    if ((each == "[" && next == "[") || (each == "__attribute__" && next == "(")) {
      const std::size_t last = std::min(jit::closing(tokens, each == "[" ? at : at + 1), tokens.size() - 1);
      check_attributes(jit::token_list(tokens).subspan(at, last - at), start);
      at = last;
      continue;
    }
    if (is_among(each, "< > |") && next == each && &next.front() == &each.front() + 1) {
      each = jit::text_of(jit::token_list(tokens).subspan(at++, 2));
    }
    for (const auto& [name, signs] : operator_names) {
      if (each == name) each = signs;
    }
    check_word(each, words.empty() ? "" : words.back().text, start);
    if (!is_among(each, "__restrict __restrict__ __extension__ typename")) words.push_back({each, start});
  }
  return words;
}

std::string_view cursor::take() {
  if (at_end()) refuse_next("more");
  const word first = rest_.front();
  where_ = first.where;
  rest_ = rest_.subspan(1);
  return first.text;
}

bool cursor::take_if(std::string_view text) {
  if (peek() != text) return false;
  take();
  return true;
}

void cursor::expect(std::string_view text) {
  if (!take_if(text)) refuse_next(fmt::format("'{}'", text));
}

std::string_view cursor::take_name() {
  if (!jit::is_name(peek())) refuse_next("a name");
  return take();
}

word_list cursor::take_until(std::string_view ends) {
  const word_list all = rest_;
  for (int depth = 0; depth != 0 || !is_among(peek(), ends);) {
    const std::string_view text = take();
    depth += is_among(text, "( [ {") ? 1 : is_among(text, ") ] }") ? -1 : 0;
  }
  return all.first(all.size() - rest_.size());
}

void cursor::refuse_next(std::string_view wanted) const {
  refuse_text(where(),
              fmt::format("expected {} {}", wanted, at_end() ? "at the end" : fmt::format("before '{}'", peek())),
              see_the_subset);
}

}  // namespace corbel::rt::gpu::opencl
