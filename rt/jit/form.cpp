#include "rt/jit/form.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::jit {
namespace {

[[noreturn]] void refuse_form(const kernel_form& form, std::string_view why) {
  throw failure(CORBEL_BAD_ARGUMENT, fmt::format("{} {}", form.title(), why));
}

// Whether the last token is the parameter's name, and not the end of its type.
bool ends_in_name(token_list declared) {
  static const name_set keywords = names_in(
      "auto bool char const double float int long short signed unsigned volatile "
      "__restrict __restrict__");
  if (declared.size() < 2 || !is_name(declared.back()) || keywords.contains(declared.back())) return false;
  const token_list type = declared.first(declared.size() - 1);
  return type.back() != "::" && !std::ranges::all_of(type, [](std::string_view token) { return token == "const"; });
}

bool is_assigned_in(token_list body, std::string_view name) {
  const auto is_step = [](std::string_view token) { return token == "++" || token == "--"; };
  const auto is_assignment = [](std::string_view token) {
    return token.ends_with('=') && token != "==" && token != "!=" && token != "<=" && token != ">=";
  };
  for (std::size_t at = 1; at + 1 < body.size(); ++at) {
    if (body[at] != name || body[at - 1] == "." || body[at - 1] == "->") continue;
    if (is_step(body[at - 1]) || is_step(body[at + 1]) || is_assignment(body[at + 1])) return true;
  }
  return false;
}

parameter parameter_of(const kernel_form& form, token_list declared, token_list body) {
  while (!declared.empty() && declared.front() == "[") {
    declared = declared.subspan(std::min(closing(declared, 0) + 1, declared.size()));
  }
  const auto has = [&](std::string_view token) { return std::ranges::count(declared, token) != 0; };
  if (declared.empty()) refuse_form(form, "has an empty parameter");
  if (has("...") || has("=")) refuse_form(form, "has a pack or a default argument\n  Name each of its parameters.");
  parameter made{std::string(text_of(declared)), ends_in_name(declared) ? std::string(declared.back()) : ""};
  made.is_assigned = is_assigned_in(body, made.name);
  return made;
}

item item_from(const kernel_form& form, const parameter& declared, const corbel_kernel_item& given) {
  item made{declared, given.role, 0, given.type != nullptr ? given.type : "", given.bytes};
  const auto require = [&](bool holds, std::string_view what) {
    if (!holds) refuse_form(form, fmt::format("has a bad item for \"{}\": {}", printable(made.declaration), what));
  };
  require(given.role >= CORBEL_KERNEL_VALUE && given.role <= CORBEL_KERNEL_ACCUMULATOR, "its role is unknown");
  require(!made.type.empty() && made.bytes != 0, "it lacks its type or its size");
  require(given.reserved == 0, "its reserved field must be 0");
  if (made.is_constant()) {
    require(std::has_single_bit(made.bytes) && made.bytes <= 8, "a constant has 1, 2, 4 or 8 bytes");
  } else if (made.is_view()) {
    require(given.count >= 1 && given.count <= CORBEL_MAX_RANK, "a view's count is its rank, from 1 to 6");
    made.count = given.count;
  } else if (made.role == CORBEL_KERNEL_ACCUMULATOR) {
    require(given.count >= 1, "there must be at least one accumulator");
    made.count = given.count;
    const auto differs = [&](const item& other) {
      return other.role == made.role && other.count > 1 && made.count > 1 && other.count != made.count;
    };
    require(std::ranges::none_of(form.items, differs), "items with several accumulators must have equally many");
  }
  return made;
}

}  // namespace

std::string kernel_form::title() const { return fmt::format("the kernel at {}:{}", printable(file), line); }

std::string whole_text_of(const kernel_form& form) {
  std::string text = form.preamble + "\n" + form.body;
  for (const parameter& each : form.indices) text += " " + each.declaration;
  for (const item& each : form.items) text += " " + each.declaration + " " + each.type;
  return text;
}

kernel_form form_of(const corbel_kernel_source& source) {
  kernel_form form;
  form.preamble = source.preamble != nullptr ? source.preamble : "";
  form.file = source.file != nullptr ? source.file : "(unknown)";
  form.line = source.line;
  form.flags = source.flags;
  if (source.text == nullptr) refuse_form(form, "has no text");
  if (source.items == nullptr && source.item_count != 0) refuse_form(form, "lacks the items that it counts");
  if (source.rank < 1 || source.rank > CORBEL_MAX_RANK) refuse_form(form, "must have a rank from 1 to 6");
  if ((source.flags & ~std::uint32_t{CORBEL_KERNEL_FAST_MATH | CORBEL_KERNEL_CHECKED}) != 0) {
    refuse_form(form, "has an unknown flag");
  }

  const std::vector<std::string_view> all = tokens_of(source.text);
  const token_list tokens = all;
  const std::size_t close = closing(tokens, 0);
  // What stands between the parameters and the brace, such as `-> void`, means nothing to a loop.
  const token_list body(std::ranges::find(tokens.subspan(close), "{"), tokens.end());
  if (body.empty() || tokens[0] != "(" || closing(body, 0) != body.size() - 1) {
    refuse_form(form, "is not of the form (PARAMETERS) { BODY }");
  }
  form.body = text_of(body);
  form.body_line = form.line + static_cast<std::uint32_t>(std::count(source.text, &body[0].front(), '\n'));

  const std::vector<token_list> declared = split_at_commas(tokens.subspan(1, close - 1), true);
  const auto rank = static_cast<std::size_t>(source.rank);
  if (declared.size() < rank || declared.size() - rank != source.item_count) {
    refuse_form(form, fmt::format("has {}, but its loop has {} and {}", format_count(declared.size(), "parameter"),
                                  format_count(rank, "dimension"), format_count(source.item_count, "item")));
  }
  for (std::size_t at = 0; at < declared.size(); ++at) {
    const parameter each = parameter_of(form, declared[at], body);
    if (at < rank) {
      form.indices.push_back(each);
    } else {
      form.items.push_back(item_from(form, each, source.items[at - rank]));
    }
  }
  return form;
}

}  // namespace corbel::rt::jit
