// The script is handed over in memory, so no file is left behind by a run that is interrupted.
#include "cli/lint/clang_query.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <functional>
#include <map>

#include "cli/job_options.hpp"
#include "cli/lint/words.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::lint {
namespace {

constexpr int oldest_version = 16;
constexpr std::chrono::seconds question_limit{120};
constexpr std::chrono::seconds file_limit{1800};

// The number that follows the first `label`, or 0.
int number_after(std::string_view label, std::string_view text) {
  int number = 0;
  if (const std::size_t at = text.find(label); at != std::string_view::npos) {
    std::from_chars(text.data() + at + label.size(), text.data() + text.size(), number);
  }
  return number;
}

int version_of(const std::string& program) {
  return number_after("version ", run_tool({program, "--version"}, question_limit).out);
}

// The plain name comes first, since that is the one which a module or an environment has chosen. Then the newest.
std::vector<std::string> installed_programs() {
  std::vector<std::string> programs;
  std::multimap<int, std::string, std::greater<>> numbered;
  const auto can_run = [](const std::filesystem::path& file) { return ::access(file.c_str(), X_OK) == 0; };
  const char* const path = std::getenv("PATH");
  std::error_code unreadable;
  for (const std::string_view name : split(path != nullptr ? path : "", ':')) {
    const std::filesystem::path folder = std::filesystem::current_path() / name;
    if (can_run(folder / "clang-query")) programs.push_back(folder / "clang-query");
    for (const auto& entry : std::filesystem::directory_iterator(folder, unreadable)) {
      const std::string file = entry.path().filename();
      if (file.starts_with("clang-query-") && can_run(entry))
        numbered.emplace(number_after("query-", file), entry.path());
    }
  }
  for (const auto& [version, program] : numbered) programs.push_back(program);
  return programs;
}

}  // namespace

clang_query::clang_query(const std::string& named) {
  // Files are parsed in other folders than this one.
  const std::string given = named.find('/') == std::string::npos ? named : std::filesystem::absolute(named).string();
  std::string passed_over;
  for (const std::string& program : named.empty() ? installed_programs() : std::vector{given}) {
    try {
      version_ = version_of(program);
    } catch (const rt::failure& problem) {
      passed_over += fmt::format("\n  {}", problem.what());
      continue;
    }
    program_ = program;
    if (version_ >= oldest_version) return;
    passed_over += fmt::format("\n  {} {}", rt::printable(program),
                               version_ == 0 ? "tells no version" : fmt::format("is version {}", version_));
  }
  throw usage_error(fmt::format(
      "lint needs clang-query {} or newer{}\n  Install one (on Debian, clang-tools-19), or name it with --clang-query.",
      oldest_version, passed_over.empty() ? ", and there is none on the PATH" : passed_over));
}

void clang_query::verify(const script& whole) const {
  const auto attempt = [&](std::size_t count) { return run(whole.text(count), "/dev/null", {}, {}); };
  tool_output refusal = attempt(whole.commands.size());
  if (refusal.status == 0) return;
  if (const tool_output bare = attempt(0); bare.status != 0) {
    throw usage_error(fmt::format("{} cannot parse an empty file\n{}", rt::printable(program_), bare.err));
  }
  // It stops at the first command that it refuses, and does not say which that is.
  std::size_t accepted = 0;
  std::size_t refused = whole.commands.size();
  while (refused - accepted > 1) {
    const std::size_t middle = accepted + (refused - accepted) / 2;
    tool_output printed = attempt(middle);
    (printed.status == 0 ? accepted : refused) = middle;
    if (printed.status != 0) refusal = std::move(printed);
  }
  // Each line reads "1:COLUMN: what", and the last is the innermost.
  const std::string both = refusal.err + refusal.out;
  const std::vector<std::string_view> lines = split(rt::trimmed(both), '\n');
  std::string_view reason = lines.empty() ? "clang-query ended without a word" : lines.back();
  const int column = reason.starts_with("1:") ? number_after("1:", reason) : 0;
  if (column != 0) reason = rt::trimmed(reason.substr(reason.find(':', 2) + 1));
  const statement& blamed = whole.commands[accepted].rest;
  reject(blamed.file.empty() ? std::filesystem::path(program_) : blamed.file,
         blamed.line_at(static_cast<std::size_t>(std::max(column - 1, 0))), rt::printable(reason));
}

bool clang_query::accepts(std::span<const std::string> flags) const {
  const tool_output printed = run("", "/dev/null", flags, {});
  return printed.status == 0 && !has_compiler_error(printed);
}

tool_output clang_query::run(std::string_view script_text, const std::filesystem::path& file,
                             std::span<const std::string> flags, const std::filesystem::path& folder) const {
  std::vector<std::string> words{program_, "-f", "/dev/stdin", file, "--"};
  words.insert(words.end(), flags.begin(), flags.end());
  // No warnings, not even those that Clang makes errors and GCC does not. Places are real ones, whatever #line says.
  words.insert(words.end(),
               {"-x", "c++", "-w", "-Wno-everything", "-fno-color-diagnostics", "-fdiagnostics-print-source-range-info",
                "-ftabstop=1", "-ferror-limit=5", "-Xclang", "-fno-diagnostics-use-presumed-location"});
  return run_tool(std::move(words), file_limit, script_text, folder);
}

bool has_compiler_error(const tool_output& printed) { return printed.err.find("error: ") != std::string::npos; }

}  // namespace corbel::cli::lint
