// Corbel's flags for compiling come first, so that the user's can override them.
#include "cli/fc.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <span>
#include <string_view>

#include "cli/libraries.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli {
namespace {

// As "gfortran", "gfortran-14" or "/opt/bin/x86_64-linux-gnu-gfortran", and unlike "gfortran.f90" or "-lgfortran".
bool names_gfortran(std::string_view word) {
  constexpr std::string_view name = "gfortran";
  const std::size_t at = word.rfind(name);
  if (at == std::string_view::npos || word.starts_with('-')) return false;
  const std::string_view version = word.substr(at + name.size());
  return version.find_first_not_of("-.0123456789") == std::string_view::npos;
}

// A library on the command line would turn a question such as `-v` into a link.
bool will_link(std::span<const std::string> arguments) {
  constexpr std::array<std::string_view, 6> earlier_ends{"-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"};
  const auto is_input = [](const std::string& word) { return !word.starts_with('-') || word == "-"; };
  return std::ranges::any_of(arguments, is_input) &&
         std::ranges::find_first_of(arguments, earlier_ends) == arguments.end();
}

}  // namespace

void become_fortran_compiler(std::vector<std::string> arguments) {
  if (arguments.empty() || !names_gfortran(arguments.front())) arguments.insert(arguments.begin(), "gfortran");
  const bool links = will_link(std::span(arguments).subspan(1));
  // Sites come from return addresses, which a tail call would lose, and from the line table.
  arguments.insert(arguments.begin() + 1, {"-fcoarray=lib", "-fno-optimize-sibling-calls", "-g1"});
  if (links) {
    const std::string folder = folder_of_library("libcorbel_caf.so");
    arguments.insert(arguments.end(), {"-L" + folder, "-lcorbel_caf"});
    // Recorded in the program, the system's own folder would hide the libraries that are meant to come before it.
    if (folder != CORBEL_SYSTEM_LIBDIR) arguments.insert(arguments.end(), {"-Xlinker", "-rpath", "-Xlinker", folder});
  }
  std::vector<char*> words(arguments.size() + 1);
  std::ranges::transform(arguments, words.begin(), [](std::string& word) { return word.data(); });
  ::execvp(words.front(), words.data());
  rt::throw_errno(
      fmt::format("cannot run the compiler\n  Install gfortran, or name one: corbel fc gfortran-14 ARGS\n  {}",
                  rt::printable(arguments.front())));
}

}  // namespace corbel::cli
