#include "rt/jit/state.hpp"

#include <cxxabi.h>
#include <elf.h>
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "rt/base/text.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::jit {
namespace {

std::string objection_to_variable(std::string_view name) {
  return fmt::format(
      "it has a static variable, \"{}\", of which a variant would have its own copy\n"
      "  Make that constexpr, or pass it through with(...).",
      printable(name));
}

// The name of what the `static` or `thread_local` at `at` declares, unless that is a function or constexpr.
std::optional<std::string_view> variable_declared_at(token_list tokens, std::size_t at) {
  static const name_set specifiers = names_in("const constexpr consteval inline");
  static const name_set with_operand = names_in("alignas decltype __attribute__ __typeof__");
  static const name_set after_parameters = names_in("noexcept requires");
  std::size_t next = at;
  while (next > 0 && specifiers.contains(tokens[next - 1])) --next;
  std::string_view name;
  for (int angles = 0; next < tokens.size(); ++next) {
    const std::string_view token = tokens[next];
    if (token == "constexpr" || token == "consteval" || token == "operator") return std::nullopt;
    angles += token == "<" ? 1 : token == ">" ? -1 : 0;
    if (token == ";") break;
    if (angles > 0) continue;
    if (with_operand.contains(token)) {
      next = closing(tokens, next + 1);
    } else if (is_name(token)) {
      name = token;
    } else if (token == "(") {
      const std::size_t after = closing(tokens, next) + 1;
      const std::string_view follows = after < tokens.size() ? tokens[after] : "";
      if (follows == "{" || follows == "->" || after_parameters.contains(follows)) return std::nullopt;
      break;
    } else if (token == "=" || token == "{" || token == "[" || token == ",") {
      break;
    }
  }
  return name;
}

// Zeros beyond the end of the file.
template <class Record>
Record record_at(std::string_view file, std::uint64_t offset) noexcept {
  Record found{};
  if (offset <= file.size() && sizeof found <= file.size() - offset) std::memcpy(&found, &file[offset], sizeof found);
  return found;
}

std::string string_at(std::string_view file, std::uint64_t offset) {
  const std::string_view rest = file.substr(std::min<std::uint64_t>(offset, file.size()));
  return std::string(rest.substr(0, rest.find('\0')));
}

// The linker's, the start-up code's and the standard library's objects; and a guard, whose variable is there too.
bool is_of_toolchain(std::string_view symbol) noexcept {
  if (!symbol.starts_with("_Z")) return symbol.starts_with("__") || symbol.find('.') != symbol.npos;
  return symbol.starts_with("_ZSt") || symbol.starts_with("_ZNSt") || symbol.starts_with("_ZZNSt") ||
         symbol.starts_with("_ZGV");
}

std::string name_in_source(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr),
                                                    std::free);
  return name ? name.get() : symbol;
}

}  // namespace

std::optional<std::string> objection_to_text(const kernel_form& form) {
  for (const std::string* const text : {&form.body, &form.preamble}) {
    const std::vector<std::string_view> tokens = tokens_of(*text);
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      if (tokens[at] == "static" || tokens[at] == "thread_local") {
        if (const auto name = variable_declared_at(tokens, at)) return objection_to_variable(*name);
      }
      // A directive's names count as the file's, so in the general version any around the kernel would hide them.
      if (text == &form.body && at >= 2 && tokens[at - 2] == "using" && tokens[at - 1] == "namespace" &&
          tokens[at] != "std") {
        return "its body has `using namespace`\n  Qualify each name, or declare it with `using gas::pressure;`.";
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> objection_to_library(std::string_view library) {
  const auto header = record_at<Elf64_Ehdr>(library, 0);
  const auto section = [&](std::uint64_t number) {
    return number < header.e_shnum ? record_at<Elf64_Shdr>(library, header.e_shoff + number * sizeof(Elf64_Shdr))
                                   : Elf64_Shdr{};
  };
  for (std::uint64_t number = 0; number < header.e_shnum; ++number) {
    const Elf64_Shdr table = section(number);
    if (table.sh_type != SHT_SYMTAB || table.sh_size > library.size()) continue;
    for (std::uint64_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = record_at<Elf64_Sym>(library, table.sh_offset + at);
      const int type = ELF64_ST_TYPE(symbol.st_info);
      const Elf64_Shdr home = section(symbol.st_shndx);
      if ((type != STT_OBJECT && type != STT_TLS) || symbol.st_size == 0 || (home.sh_flags & SHF_WRITE) == 0) continue;
      // Only the loader writes there: it is for constants that hold addresses.
      if (string_at(library, section(header.e_shstrndx).sh_offset + home.sh_name).starts_with(".data.rel.ro")) continue;
      const std::string name = string_at(library, section(table.sh_link).sh_offset + symbol.st_name);
      if (!is_of_toolchain(name)) return objection_to_variable(name_in_source(name));
    }
    return std::nullopt;
  }
  return "its library has no symbols, so its variables cannot be checked\n  Do not strip it with --jit-flags.";
}

}  // namespace corbel::rt::jit
