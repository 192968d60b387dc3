// Only listed flags are kept, so nothing that a build does besides parsing happens here: no output, no plugin.
#include "cli/lint/flags.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>

#include "cli/lint/words.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/base/text_file.hpp"

namespace corbel::cli::lint {
namespace {

using flag_list = std::vector<std::string>;
using names = std::initializer_list<std::string_view>;

constexpr std::chrono::seconds compiler_limit{60};
constexpr int most_nested_files = 16;

bool is_among(std::string_view word, names all) { return std::ranges::find(all, word) != all.end(); }

bool starts_with_any(std::string_view word, names all) {
  return std::ranges::any_of(all, [&](std::string_view each) { return word.starts_with(each); });
}

// With response files read, and with what is passed through to the preprocessor or to Clang's front end laid bare.
void unwrap(std::span<const std::string> words, const std::filesystem::path& folder, int depth, flag_list& into) {
  for (const std::string& word : words) {
    // CMake's map of C++ modules exists only after a build, and names files that only that compiler can read.
    if (word.starts_with('@') && word.ends_with(".modmap")) continue;
    if (word.starts_with('@')) {
      const std::filesystem::path file = folder / word.substr(1);
      if (depth == most_nested_files) reject(file, 0, "this response file includes itself");
      unwrap(shell_words(rt::read_text_file(file)), folder, depth + 1, into);
    } else if (word.starts_with("-Wp,")) {
      for (const std::string_view part : split(std::string_view(word).substr(4), ',')) into.emplace_back(part);
    } else if (word != "-Xclang" && word != "-Xpreprocessor") {
      into.push_back(word);
    }
  }
}

// The first word, past any launcher and its variables.
std::string compiler_of(const compile_command& command) {
  for (const std::string& word : command.words) {
    const std::string name = std::filesystem::path(word).filename();
    if (is_among(name, {"ccache", "sccache", "distcc", "icecc", "env"}) || word.find('=') != std::string::npos)
      continue;
    return word.find('/') == std::string::npos ? word : (command.folder / word).string();
  }
  return {};
}

// What the compiler prints, or nothing if it is not on this machine: the parse may well do without.
std::string ask_compiler(const std::string& compiler, const char* question) {
  try {
    const tool_output answer = run_tool({compiler, question}, compiler_limit);
    return answer.status == 0 ? std::string(rt::trimmed(answer.out)) : "";
  } catch (const rt::failure&) {
    return "";
  }
}

// These change predefined macros or the language. Others of their kind change only the code that is made.
bool bears_on_meaning(std::string_view flag) {
  if (flag.starts_with("-m")) return flag != "-mllvm";
  if (!flag.starts_with("-f")) return flag.starts_with("-O") || flag == "-pthread";
  flag.remove_prefix(flag.starts_with("-fno-") ? 5 : 2);
  return is_among(flag, {"exceptions",
                         "rtti",
                         "char8_t",
                         "signed-char",
                         "unsigned-char",
                         "short-enums",
                         "short-wchar",
                         "PIC",
                         "pic",
                         "PIE",
                         "pie",
                         "fast-math",
                         "finite-math-only",
                         "openmp",
                         "openmp-simd",
                         "ms-extensions",
                         "sized-deallocation",
                         "aligned-new",
                         "operator-names",
                         "access-control",
                         "experimental-library",
                         "blocks",
                         "declspec"}) ||
         starts_with_any(flag,
                         {"template-depth", "constexpr-depth", "constexpr-steps", "bracket-depth", "openmp-version"});
}

// Clang 16 has only the provisional names, and nothing after C++23.
std::string standard_for(std::string flag, int clang_version) {
  if (flag.ends_with("++26") || flag.ends_with("++2c"))
    flag.replace(flag.size() - 2, 2, clang_version > 16 ? "2c" : "2b");
  if (flag.ends_with("++23")) flag.replace(flag.size() - 2, 2, "2b");
  return flag;
}

struct sorted_flags {
  flag_list needed;
  flag_list target;
  flag_list optional;
};

sorted_flags sort_flags(const flag_list& words, int clang_version) {
  const names with_value{"-I", "-D", "-U", "-isystem", "-iquote", "-idirafter", "-imacros", "-isysroot", "--sysroot"};
  sorted_flags sorted;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const auto value = [&] { return at + 1 < words.size() ? words[++at] : std::string(); };
    if (is_among(word, with_value)) {
      sorted.needed.insert(sorted.needed.end(), {word, value()});
    } else if (is_among(word, {"-o", "-MF", "-MT", "-MQ", "-x", "-include-pch", "-Xlinker", "-Xassembler", "-mllvm"})) {
      ++at;
    } else if (word.starts_with("-include")) {
      // Clang's driver would take the header's precompiled form instead, which another compiler has made.
      sorted.needed.insert(sorted.needed.end(),
                           {"-Xclang", "-include", "-Xclang", word == "-include" ? value() : word.substr(8)});
    } else if (word == "-target" || word.starts_with("--target=")) {
      sorted.target = {word == "-target" ? "--target=" + value() : word};
    } else if (starts_with_any(word, {"-std=", "--std="})) {
      sorted.needed.push_back(standard_for(word, clang_version));
    } else if (starts_with_any(word, with_value) || starts_with_any(word, {"-nostdinc", "-stdlib=", "--gcc-"})) {
      sorted.needed.push_back(word);
    } else if (word.starts_with("-fopenmp=") || is_among(word, {"-qopenmp", "-fiopenmp"})) {
      sorted.optional.emplace_back("-fopenmp");
    } else if (bears_on_meaning(word)) {
      sorted.optional.push_back(word);
    }
  }
  return sorted;
}

}  // namespace

bool is_cpp(const compile_command& command) {
  const flag_list& words = command.words;
  for (std::size_t at = 0; at < words.size(); ++at) {
    if (!words[at].starts_with("-x")) continue;
    const std::string language = words[at] == "-x" && at + 1 < words.size() ? words[at + 1] : words[at].substr(2);
    // Intel's -xHost names a CPU.
    if (words[at] == "-x" || starts_with_any(language, {"c++", "cuda", "hip"})) return language == "c++";
  }
  return is_among(command.file.extension().string(), {".cpp", ".cc", ".cxx", ".c++", ".C", ".cp", ".CPP"});
}

const flag_list& flag_translator::implied_by(const std::string& compiler) {
  const auto [entry, is_new] = implied_.try_emplace(compiler);
  flag_list& flags = entry->second;
  if (!is_new) return flags;
  const std::string name = std::filesystem::path(compiler).filename();
  if (name.starts_with("mpi")) {
    // MPI's wrappers add its headers. MPICH's, Intel's and Open MPI's all take this flag.
    flags = sort_flags(shell_words(ask_compiler(compiler, "-show")), tool_.version()).needed;
  }
  const bool may_be_gcc =
      name.starts_with("mpi") || name.find("++") != std::string::npos || name.find("gcc") != std::string::npos;
  if (!may_be_gcc || name.find("clang") != std::string::npos) return flags;
  // PREFIX/lib/gcc/TARGET/VERSION/include, which has omp.h and quadmath.h.
  const std::filesystem::path headers = ask_compiler(compiler, "-print-file-name=include");
  std::error_code missing;
  if (!headers.is_absolute() || !std::filesystem::exists(headers.parent_path() / "crtbegin.o", missing)) return flags;
  // Its C++ library, and not that of the system's newest GCC. Its omp.h has an attribute that Clang lacks.
  flags.insert(flags.end(), {"--gcc-install-dir=" + resolved(headers.parent_path()).string(), "-idirafter", headers,
                             "-D__malloc__(...)=", "-fsized-deallocation"});
  if (!tool_.accepts(flags)) flags.erase(flags.end() - 5);
  return flags;
}

void flag_translator::drop_unknown(flag_list& optional, const flag_list& target) {
  const auto with_target = [&](const flag_list& flags) {
    flag_list all = target;
    all.insert(all.end(), flags.begin(), flags.end());
    return all;
  };
  flag_list untried = optional;
  std::erase_if(untried, [&](const std::string& flag) { return is_known_.contains(with_target({flag})); });
  const bool all_are_known = untried.empty() || tool_.accepts(with_target(untried));
  for (const std::string& flag : untried) {
    is_known_[with_target({flag})] = all_are_known || tool_.accepts(with_target({flag}));
  }
  std::erase_if(optional, [&](const std::string& flag) { return !is_known_[with_target({flag})]; });
}

flag_list flag_translator::translate(const compile_command& command) {
  flag_list words;
  unwrap(command.words, command.folder, 0, words);
  sorted_flags sorted = sort_flags(words, tool_.version());
  drop_unknown(sorted.optional, sorted.target);
  flag_list flags = std::move(sorted.needed);
  const flag_list& implied = implied_by(compiler_of(command));
  for (const flag_list* part : {&implied, &std::as_const(sorted.target), &std::as_const(sorted.optional)}) {
    flags.insert(flags.end(), part->begin(), part->end());
  }
  return flags;
}

}  // namespace corbel::cli::lint
