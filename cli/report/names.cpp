// Shortening names.
#include "cli/report/names.hpp"

#include <fmt/core.h>

#include <cctype>

#include "rt/telemetry/frame_owner.hpp"
#include "rt/telemetry/report_text.hpp"

namespace corbel::cli::report {
namespace {

using rt::telemetry::file_name;

bool is_in_word(char each) { return std::isalnum(static_cast<unsigned char>(each)) != 0 || each == '_'; }

// How much of `rest` is an operator's name, whose brackets do not nest. 0 if it starts with none.
std::size_t operator_length(std::string_view rest) {
  constexpr std::string_view word = "operator";
  if (!rest.starts_with(word)) return 0;
  const std::string_view sign = rest.substr(word.size());
  for (const std::string_view known :
       {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">", " new[]", " delete[]"}) {
    if (sign.starts_with(known)) return word.size() + known.size();
  }
  return sign.starts_with(' ') ? word.size() + 1 : 0;
}

// How much of `rest` is a qualifier that follows a list of parameters.
std::size_t qualifier_length(std::string_view rest) {
  std::size_t length = 0;
  for (const std::string_view known : {" const", " volatile", " &&", " &"}) {
    if (rest.substr(length).starts_with(known)) length += known.size();
  }
  return length;
}

}  // namespace

std::string short_function_name(std::string_view demangled) {
  std::string name;
  std::size_t depth = 0;
  bool has_operator = false;
  for (std::size_t at = 0; at < demangled.size();) {
    const std::string_view rest = demangled.substr(at);
    if (const std::size_t length = at > 0 && is_in_word(demangled[at - 1]) ? 0 : operator_length(rest); length != 0) {
      if (depth == 0) name += rest.substr(0, length);
      has_operator = has_operator || depth == 0;
      at += length;
      continue;
    }
    const char next = demangled[at++];
    if (std::string_view("<([").find(next) != std::string_view::npos) {
      ++depth;
    } else if (depth > 0 && std::string_view(">)]").find(next) != std::string_view::npos) {
      if (--depth == 0 && next == ')') at += qualifier_length(demangled.substr(at));
    } else if (depth == 0 && next == ' ') {
      // What came before was the result's type.
      if (!has_operator && rest.size() > 1 && rest[1] != '[') name.clear();
    } else if (depth == 0) {
      name += next;
    }
  }
  // An anonymous namespace has left its colons.
  for (std::size_t at = 0; (at = name.find("::::")) != std::string::npos;) name.erase(at, 2);
  if (name.starts_with("::")) name.erase(0, 2);
  for (const std::string_view inner : {"v1::", "__cxx11::", "__1::"}) {
    if (const std::size_t at = name.find(fmt::format("::{}", inner)); at != std::string::npos) {
      name.erase(at + 2, inner.size());
    }
  }
  return depth != 0 || name.empty() ? std::string(demangled) : name;
}

bool is_lambda(std::string_view short_name) {
  // Where one was inlined, the debug information has this name alone.
  if (short_name == "operator()") return true;
  constexpr std::string_view call = "::operator()";
  if (!short_name.ends_with(call)) return false;
  short_name.remove_suffix(call.size());
  const std::string_view type = short_name.substr(short_name.rfind(':') + 1);
  return type.starts_with("{lambda") || type.starts_with("$_") || type.starts_with("'lambda");
}

std::string seconds_text(double seconds) {
  if (seconds >= 100) return fmt::format("{:.0f} s", seconds);
  if (seconds >= 0.9995) return fmt::format("{:.2f} s", seconds);
  return seconds >= 0.001 || seconds == 0 ? fmt::format("{:.0f} ms", seconds * 1000) : "<1 ms";
}

std::string percent_text(double share) { return fmt::format("{:.1f}%", share * 100); }

names::names(const profile& taken) {
  const auto note = [&](const auto& rows) {
    for (const auto& each : rows) {
      const auto [known, is_new] = only_path_.try_emplace(file_name(each.file), each.file);
      if (known->second != each.file) known->second = {};
    }
  };
  note(taken.frames);
  note(taken.variables);
  note(taken.statements);
  note(taken.by_site);
  for (const rt::profile::variable& each : taken.variables) ++uses_of_name_[each.name];
}

std::string names::of(const place& where) const {
  if (where.file.empty()) return "(unknown)";
  const auto known = only_path_.find(file_name(where.file));
  const bool is_only = known != only_path_.end() && !known->second.empty();
  return rt::telemetry::place_text(is_only ? std::string(known->first) : where.file, where.line);
}

std::string names::of(const rt::profile::variable& each) const {
  if (const auto found = uses_of_name_.find(each.name);
      found != uses_of_name_.end() && found->second > 1 && !each.name.empty() && !each.file.empty()) {
    return fmt::format("{} ({})", each.name, of(place{each.file, each.line}));
  }
  return each.name.empty() ? fmt::format("(array at {})", of(place{each.file, each.line})) : each.name;
}

}  // namespace corbel::cli::report
