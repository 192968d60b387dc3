#include "rt/gpu/source/portable.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu {
namespace {

bool is_long_real_literal(std::string_view token) {
  if (token.size() < 2 || jit::is_name(token) || (!token.ends_with('L') && !token.ends_with('l'))) return false;
  const bool is_hexadecimal = token.starts_with("0x") || token.starts_with("0X");
  return token.find_first_of(is_hexadecimal ? "pP" : ".eE") != token.npos;
}

std::string portable_pragma(std::string_view pragma, text_place where) {
  std::vector<std::string_view> said = jit::tokens_of(pragma);
  said.resize(said.size() + 2);
  if (said[0] == "GCC" || said[0] == "clang") said.erase(said.begin());
  if (said[0] == "unroll") {
    std::erase_if(said, [](std::string_view token) { return token == "(" || token == ")"; });
    if (said[1].empty()) return "_Pragma(\"unroll\")";
    const auto times = parse_count(said[1]);
    return times && said[2].empty() ? fmt::format("_Pragma(\"unroll {}\")", std::max<std::uint64_t>(*times, 1)) : "";
  }
  static const jit::name_set hints = jit::names_in("diagnostic ivdep loop nounroll novector omp once");
  if (hints.contains(said[0])) return "";
  refuse_text(where, fmt::format("a GPU's compiler does not know the pragma '{}'", trimmed(pragma)), "Leave it out.");
}

// The C library's assert is `(static_cast<bool>(CONDITION) ? void(0) : __assert_fail(...))`. Returns where one that
// begins at `at` ends, or else `at`.
std::size_t end_of_assertion(jit::token_list tokens, std::size_t at) {
  constexpr std::array<std::string_view, 6> start{"(", "static_cast", "<", "bool", ">", "("};
  if (tokens.size() - at < start.size() || !std::ranges::equal(tokens.subspan(at, start.size()), start)) return at;
  const std::size_t failure_at = jit::closing(tokens, at + 5) + 7;
  const std::size_t end = jit::closing(tokens, at);
  return end < tokens.size() && failure_at < end && tokens[failure_at] == "__assert_fail" ? end : at;
}

}  // namespace

std::string portable_text(std::string_view text, text_place start) {
  const std::vector<std::string_view> tokens = jit::tokens_of(text);
  const auto token = [&](std::size_t at) { return at < tokens.size() ? tokens[at] : std::string_view(); };
  const auto offset = [&](std::size_t at) { return static_cast<std::size_t>(&tokens[at].front() - text.data()); };
  const auto lines_in = [](std::string_view part) {
    return static_cast<std::uint32_t>(std::ranges::count(part, '\n'));
  };
  const auto place = [&](std::size_t at) {
    return text_place{start.file, start.line + lines_in(text.substr(0, offset(at)))};
  };
  std::string made;
  std::size_t copied = 0;
  const auto replace = [&](std::size_t first, std::size_t end, std::string_view by) {
    made.append(text.substr(copied, first - copied)).append(by).append(lines_in(text.substr(first, end - first)), '\n');
    copied = end;
  };

  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (offset(at) < copied) continue;
    if (token(at) == "#" && token(at + 1) == "include") {
      refuse_text(place(at), "a GPU's compiler cannot read an #include",
                  "Put the types and functions into a CORBEL_KERNEL_PREAMBLE.");
    } else if (token(at) == "#" && token(at + 1) == "pragma") {
      const std::size_t first = offset(at + 1) + token(at + 1).size();
      const std::size_t end = std::min(text.find('\n', first), text.size());
      replace(offset(at), end, portable_pragma(text.substr(first, end - first), place(at)));
    } else if (token(at) == "_Pragma" && token(at + 2).size() > 2 && token(at + 3) == ")") {
      replace(offset(at), offset(at + 3) + 1,
              portable_pragma(token(at + 2).substr(1, token(at + 2).size() - 2), place(at)));
    } else if (const std::size_t end = end_of_assertion(tokens, at); end != at) {
      replace(offset(at), offset(end) + 1, "");
    } else if (is_long_real_literal(token(at)) && token(at - 2) == "double" && token(at + 1) == ")") {
      replace(offset(at), offset(at) + token(at).size(), token(at).substr(0, token(at).size() - 1));
    } else if (is_long_real_literal(token(at)) || (token(at) == "long" && token(at + 1) == "double") ||
               (token(at) == "double" && token(at + 1) == "long")) {
      refuse_text(place(at), "a GPU has no long double", "Use double.");
    }
  }
  return made.append(text.substr(copied));
}

}  // namespace corbel::rt::gpu
