#include "rt/jit/compiler.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/text.hpp"
#include "rt/jit/child.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::jit {
namespace {

bool is_program(const std::string& path) noexcept {
  struct stat found{};
  return ::stat(path.c_str(), &found) == 0 && S_ISREG(found.st_mode) && ::access(path.c_str(), X_OK) == 0;
}

// A relative entry of PATH is passed over: the user did not ask for a program of the current directory to be run.
std::string found_on_path(const std::string& name) {
  const char* const listed = std::getenv("PATH");
  for (const std::string_view folder : split(listed != nullptr ? listed : "/usr/local/bin:/usr/bin:/bin", ':')) {
    if (std::string path = fmt::format("{}/{}", folder, name); folder.starts_with('/') && is_program(path)) return path;
  }
  return {};
}

std::string find_compiler(const std::string& chosen) {
  if (chosen.starts_with('/')) return chosen;
  for (const std::string& name :
       chosen.empty() ? std::vector<std::string>{"c++", "g++", "clang++"} : std::vector{chosen}) {
    if (std::string path = found_on_path(name); !path.empty()) return path;
  }
  throw failure(CORBEL_SYSTEM_ERROR, fmt::format("there is no compiler: PATH has no {}",
                                                 chosen.empty() ? "c++, g++ or clang++" : printable(chosen)));
}

// At spaces, except within quotes.
std::vector<std::string> words_of_flags(std::string_view flags) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (const char letter : flags) {
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote == 0 && (letter == ' ' || letter == '\t' || letter == '\n')) {
      words.emplace_back();
    } else {
      words.back() += letter;
    }
  }
  std::erase(words, "");
  return words;
}

// Whether any bytes read as vfmaddsub or vfmsubadd, which are in the map 0F38 after a VEX or an EVEX prefix.
bool may_have_alternating_fma(std::string_view code) noexcept {
  const auto byte = [&](std::size_t at) -> unsigned { return static_cast<unsigned char>(code[at]); };
  const auto is_opcode = [](unsigned op) { return op / 2 == 0x96 / 2 || op / 2 == 0xa6 / 2 || op / 2 == 0xb6 / 2; };
  for (std::size_t at = 0; at + 4 < code.size(); ++at) {
    if ((byte(at + 2) & 3U) != 1) continue;
    if (byte(at) == 0xc4 && (byte(at + 1) & 0x1fU) == 2 && is_opcode(byte(at + 3))) return true;
    if (byte(at) == 0x62 && (byte(at + 1) & 0xfU) == 2 && is_opcode(byte(at + 4))) return true;
  }
  return false;
}

// What -march=native goes by, from the first processor's entry. Hosts of several kinds may share one cache.
std::string describe_cpu() {
  static const name_set fields = names_in("vendor_id cpu model cache flags Features CPU isa uarch");
  std::ifstream lines("/proc/cpuinfo");
  std::string described;
  for (std::string line; std::getline(lines, line) && !line.empty();) {
    const bool varies = line.starts_with("cpu MHz") || line.starts_with("cpu cores");
    if (!varies && fields.contains(line.substr(0, line.find_first_of(" \t:")))) described += line + "\n";
  }
  if (described.empty()) throw failure(CORBEL_SYSTEM_ERROR, "/proc/cpuinfo does not say which CPU this is");
  return described;
}

}  // namespace

compiler::compiler(const jit_options& chosen, int stop)
    : path_(find_compiler(chosen.compiler)), user_flags_(words_of_flags(chosen.flags)) {
  using namespace std::chrono_literals;
  // With some grace, so that even a short job learns of a compiler that does not work.
  const child_outcome asked = run_child({std::array<std::string, 2>{path_, "--version"}, "", 60s, stop, 250ms});
  if (!asked.complaint.empty()) {
    throw failure(CORBEL_SYSTEM_ERROR, fmt::format("`{} --version` {}", printable(path_), asked.complaint));
  }
  is_clang_ = asked.output.find("clang") != std::string::npos;
  constexpr std::string_view clang_mark = "clang version ";
  if (const std::size_t mark = asked.output.find(clang_mark); mark != std::string::npos) {
    clang_version_ = std::strtol(&asked.output[mark + clang_mark.size()], nullptr, 10);
  }
  is_gcc_12_ = !is_clang_ && asked.output.find(") 12.") < asked.output.find('\n');

  struct stat file{};
  ::stat(path_.c_str(), &file);
  identity_ =
      fmt::format("{}{} bytes, of {}.{}\n", asked.output, file.st_size, file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
  for (const char* const name : {"CPATH", "CPLUS_INCLUDE_PATH", "COMPILER_PATH", "GCC_EXEC_PREFIX", "LIBRARY_PATH"}) {
    if (const char* const value = std::getenv(name)) identity_ += fmt::format("{}={}\n", name, value);
  }
  identity_ += describe_cpu();
}

std::vector<std::string> compiler::flags_for_text(const kernel_form& form, bool is_exact) const {
  std::vector<std::string> flags;
  // A variable with internal linkage that the variant never writes would be folded, and leave no symbol to find.
  if (!form.preamble.empty()) {
    if (!clang_version_) {
      flags.emplace_back("-fno-toplevel-reorder");
    } else if (*clang_version_ >= 17) {
      flags.emplace_back("-fkeep-persistent-storage-variables");
    }
  }
  // GCC would work out a product or a quotient of complex constants exactly, as the general version cannot.
  const name_set words = names_in(whole_text_of(form));
  const bool has_complex = words.contains("complex") || words.contains("_Complex") || words.contains("__complex__") ||
                           words.contains("polar") || words.contains("complex_literals");
  if (is_exact && has_complex && !clang_version_) flags.emplace_back("-frounding-math");
  return flags;
}

// GCC 12 still fuses where it vectorises a product of complex numbers, if it has any instruction for that.
bool compiler::may_fuse_regardless([[maybe_unused]] const kernel_form& form) const {
#if defined(__x86_64__)
  const name_set used = names_in(form.preamble + "\n" + form.body);
  return is_gcc_12_ && !used.contains("fma") && !used.contains("fmaf");
#else
  return false;
#endif
}

// AVX-512 has such instructions of its own, but is worth too much to be given up for every kernel.
std::optional<std::string> compiler::flag_against_fusing(const kernel_form& form, std::string_view library) const {
  // Half floats have further ones, which are not looked for.
  const bool has_halves = names_in(whole_text_of(form)).contains("_Float16");
  if (!may_fuse_regardless(form) || (!has_halves && !may_have_alternating_fma(library))) return std::nullopt;
  return "-mno-avx512f";
}

std::vector<std::string> compiler::command_for(const kernel_form& form, bool is_exact) const {
  std::vector<std::string> words = flags_for_text(form, is_exact);
  words.insert(words.begin(), path_);
  const auto add = [&](std::initializer_list<const char*> flags) {
    words.insert(words.end(), flags.begin(), flags.end());
  };
  // The stack probes are for the guard below a task's stack.
  add({"-std=c++20", "-O3", "-g1", "-w", "-pipe", "-fPIC", "-shared", "-fvisibility=hidden", "-fstack-clash-protection",
       "-fno-math-errno"});
#if defined(__x86_64__)
  add({"-march=native"});
#else
  add({"-mcpu=native"});
#endif
  // Only an inner loop that is unrolled whole lets the loop over the indices be vectorised, and GCC stops at 16 turns.
  if (!is_clang_) add({"--param=max-completely-peel-times=128"});
  // That pass sees that a loop's first turn reads a known element, and carries each from turn to turn instead of
  // loading it. Such a loop is no longer vectorised well.
  const bool has_table = std::ranges::count(form.items, int{CORBEL_KERNEL_CONSTANT_ARRAY}, &item::role) != 0;
  if (!is_clang_ && has_table) add({"-fno-tree-pre"});
  if (is_exact) {
    add({"-ffp-contract=off"});
    if (may_fuse_regardless(form)) add({"-mno-fma", "-mno-fma4"});
  } else {
    // Not -ffast-math: it denies NaN, and a library that is linked with it turns off subnormals when it is loaded.
    add({"-ffp-contract=fast", "-fassociative-math", "-freciprocal-math", "-fno-signed-zeros", "-fno-trapping-math"});
  }
  if (names_in(form.preamble).contains("include")) {
    words.push_back("-iquote" + std::filesystem::absolute(form.file).parent_path().string());
  }
  words.insert(words.end(), user_flags_.begin(), user_flags_.end());
  return words;
}

}  // namespace corbel::rt::jit
