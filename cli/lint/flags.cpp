// Only listed flags are kept, so nothing that a build does besides parsing happens here: no output, no plugin.
#include "cli/lint/flags.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "cli/lint/words.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"
#include "rt/base/text_file.hpp"

namespace corbel::cli::lint {
namespace {

using flag_list = std::vector<std::string>;
using name_list = std::initializer_list<std::string_view>;

constexpr std::chrono::seconds compiler_limit{60};
constexpr int most_nested_files = 16;

bool is_among(std::string_view word, name_list all) { return std::ranges::find(all, word) != all.end(); }

bool starts_with_any(std::string_view word, name_list all) {
  return std::ranges::any_of(all, [&](std::string_view each) { return word.starts_with(each); });
}

bool is_standard(const std::string& flag) { return flag.starts_with("-std="); }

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
  if (!flag.starts_with("-f"))
    return flag.starts_with("-O") || is_among(flag, {"-pthread", "-ansi", "-trigraphs", "-undef"});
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

struct long_form {
  std::string_view name;
  std::string_view short_name;
  bool is_joined = false;  // to its value, in the short form
};

// Those with a value, which follows an = or is the next word. The last three are nvcc's.
constexpr auto long_forms = std::to_array<long_form>({{"--define-macro", "-D"},
                                                      {"--undefine-macro", "-U"},
                                                      {"--include-directory", "-I"},
                                                      {"--include-directory-after", "-idirafter"},
                                                      {"--include-prefix", "-iprefix"},
                                                      {"--include-with-prefix", "-iwithprefix"},
                                                      {"--include-with-prefix-after", "-iwithprefix"},
                                                      {"--include-with-prefix-before", "-iwithprefixbefore"},
                                                      {"--include", "-include"},
                                                      {"--imacros", "-imacros"},
                                                      {"--language", "-x"},
                                                      {"--output", "-o"},
                                                      {"--for-linker", "-Xlinker"},
                                                      {"--for-assembler", "-Xassembler"},
                                                      {"--std", "-std=", true},
                                                      {"--stdlib", "-stdlib=", true},
                                                      {"--machine", "-m", true},
                                                      {"--include-path", "-I"},
                                                      {"--pre-include", "-include"},
                                                      {"--system-include", "-isystem"}});

// For a long form that takes no further word. Any other word stays as it is.
std::string short_switch(const std::string& word) {
  if (word == "--no-standard-includes") return "-nostdinc";
  if (word == "--optimize") return "-O";
  if (word.starts_with("--optimize=")) return "-O" + word.substr(word.find('=') + 1);
  if (word.starts_with("--machine-")) return "-m" + word.substr(word.find('-', 2) + 1);
  if (is_among(word, {"--ansi", "--trigraphs", "--pthread"})) return word.substr(1);
  // GCC reads any other --name as -fname.
  if (word.starts_with("--") && bears_on_meaning("-f" + word.substr(2))) return "-f" + word.substr(2);
  return word;
}

flag_list in_short_forms(const flag_list& words) {
  flag_list all;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    const std::size_t equals = word.find('=');
    const auto* const form = std::ranges::find(long_forms, std::string_view(word).substr(0, equals), &long_form::name);
    if (form == long_forms.end() || (equals == std::string::npos && at + 1 == words.size())) {
      all.push_back(short_switch(word));
      continue;
    }
    all.emplace_back(form->short_name);
    if (!form->is_joined) all.emplace_back();
    all.back() += equals == std::string::npos ? words[++at] : word.substr(equals + 1);
  }
  return all;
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

sorted_flags sort_flags(const flag_list& given, int clang_version) {
  const flag_list words = in_short_forms(given);
  const name_list with_value{"-I",          "-D",        "-U",        "-isystem", "-iquote",      "-idirafter",
                             "-imacros",    "-isysroot", "--sysroot", "-iprefix", "-iwithprefix", "-iwithprefixbefore",
                             "-cxx-isystem"};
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
    } else if (is_standard(word)) {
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

bool is_cpp_source(const std::filesystem::path& file) {
  return is_among(file.extension().string(), {".cpp", ".cc", ".cxx", ".c++", ".C", ".cp", ".CPP", ".CC", ".CXX", ".C++",
                                              ".cppm", ".ccm", ".cxxm", ".c++m", ".ixx"});
}

bool is_cpp(const compile_command& command) {
  const flag_list words = in_short_forms(command.words);
  std::string language = "none";
  for (std::size_t at = 0; at < words.size(); ++at) {
    // A language holds for the files that follow it.
    if (words[at].ends_with(command.file.filename().string()) && language != "none") break;
    if (words[at] == "-x" && at + 1 < words.size()) {
      language = words[++at];
    } else if (is_among(words[at], {"-xc", "-xnone"}) || starts_with_any(words[at], {"-xc++", "-xcu", "-xhip"})) {
      // Not every such flag: Intel's -xHost names a CPU.
      language = words[at].substr(2);
    }
  }
  if (language != "none") return language.starts_with("c++");
  const std::string extension = command.file.extension();
  if (is_cpp_source(command.file) || is_among(extension, {".ii", ".hpp", ".hh", ".hxx", ".h++", ".H"})) return true;
  // A driver for C++ takes C's files as C++ too.
  const std::string driver = std::filesystem::path(compiler_of(command)).filename();
  const bool drives_cpp = driver.find("++") != std::string::npos || driver.find("cxx") != std::string::npos ||
                          driver.ends_with("CC") || driver.ends_with("icpc") || driver.ends_with("icpx");
  return drives_cpp && is_among(extension, {".c", ".h", ".i"});
}

flag_list marks_of_corbel(const flag_list& flags, const std::filesystem::path& folder) {
  flag_list searched;
  for (std::size_t at = 0; at < flags.size(); ++at) {
    for (const std::string_view flag : {"-I", "-iquote"}) {
      if (!flags[at].starts_with(flag)) continue;
      searched.push_back(flags[at] == flag && at + 1 < flags.size() ? flags[at + 1] : flags[at].substr(flag.size()));
    }
  }
  if (const char* const more = std::getenv("CPATH"); more != nullptr) {
    for (const std::string_view each : split(more, ':')) searched.emplace_back(each);
  }
  // One by one, since the project may have a folder named corbel too, or keep its own headers beside Corbel's folder.
  flag_list marks;
  for (const std::string& each : searched) {
    const std::filesystem::path headers = folder / each / "corbel";
    std::error_code unreadable;
    if (!std::filesystem::exists(headers / "corbel.hpp", unreadable)) continue;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             headers, std::filesystem::directory_options::skip_permission_denied, unreadable)) {
      if (entry.is_directory(unreadable)) continue;
      marks.push_back("--system-header-prefix=corbel/" + entry.path().lexically_relative(headers).string());
    }
  }
  return marks;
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
  // From GCC 16 on that is the default, so CMake asks for no standard.
  const std::string version = headers.parent_path().filename();
  if (rt::parse_count(version.substr(0, version.find('.'))).value_or(0) >= 16 &&
      std::ranges::none_of(flags, is_standard)) {
    flags.emplace_back("-std=gnu++20");
  }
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
  flag_list implied = implied_by(compiler_of(command));
  if (std::ranges::any_of(flags, is_standard)) std::erase_if(implied, is_standard);
  for (const flag_list* part : {&implied, &sorted.target, &sorted.optional}) {
    flags.insert(flags.end(), part->begin(), part->end());
  }
  return flags;
}

}  // namespace corbel::cli::lint
