#include "rt/gpu/source/cuda/variables.hpp"

#include <algorithm>
#include <vector>

#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu::cuda {
namespace {

bool begins_declaration(std::string_view before) {
  return before == ";" || before == "{" || before == "}" || before == "corbel_use_names";
}

// The name of the variable that these tokens begin to declare, if it can be changed.
std::string_view changeable_variable(jit::token_list tokens) {
  static const jit::name_set others =
      jit::names_in("class const constexpr enum namespace operator struct template typedef union using");
  for (std::size_t at = 0; at < tokens.size() && !others.contains(tokens[at]); ++at) {
    if (tokens[at] == "(" || tokens[at] == "}" || tokens[0] == ",") break;
    if (tokens[at] != ";" && tokens[at] != "=" && tokens[at] != "{" && tokens[at] != "[") continue;
    return at >= 2 && jit::is_name(tokens[at - 1]) ? tokens[at - 1] : "";
  }
  return "";
}

}  // namespace

void refuse_lasting_variables(std::string_view text, text_place start) {
  const std::vector<std::string_view> all = jit::tokens_of(text);
  const jit::token_list tokens = all;
  std::size_t first = 0;  // of the declaration or the statement
  int depth = 0;          // in braces that are no namespace's
  for (std::size_t at = 0; at < tokens.size() && tokens[at] != "#"; ++at) {
    if (at != 0 && begins_declaration(tokens[at - 1])) first = at;
    if ((at == first && depth == 0) || tokens[at] == "static" || tokens[at] == "thread_local") {
      if (const std::string_view name = changeable_variable(tokens.subspan(first)); !name.empty()) {
        start.line += static_cast<std::uint32_t>(std::count(&text.front(), &name.front(), '\n'));
        refuse_lasting_variable(start, name);
      }
    }
    if (tokens[at] == "}" && depth != 0) --depth;
    if (tokens[at] == "{" && (depth != 0 || std::ranges::count(tokens.subspan(first, at - first), "namespace") == 0))
      ++depth;
  }
}

}  // namespace corbel::rt::gpu::cuda
