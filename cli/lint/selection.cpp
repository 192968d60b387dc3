// A file that the database lacks, such as a header, gets the command of the nearest one that it has.
#include "cli/lint/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/job_options.hpp"
#include "cli/lint/flags.hpp"
#include "cli/lint/words.hpp"
#include "rt/base/text.hpp"

namespace corbel::cli::lint {
namespace {

constexpr const char* how_to_make_one =
    "\n  CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON. Name its folder with -p.";

bool is_there(const std::filesystem::path& path) {
  std::error_code unreadable;
  return std::filesystem::exists(path, unreadable);
}

std::filesystem::path find_database(const std::string& build, std::span<const std::string> named) {
  if (!build.empty()) {
    const std::filesystem::path given = resolved(build);
    std::filesystem::path file = std::filesystem::is_directory(given) ? given / database_name : given;
    if (!is_there(file)) reject(file, 0, std::string("there is no such file") + how_to_make_one);
    return file;
  }
  for (const std::filesystem::path& start : {resolved(named.empty() ? "." : named.front()), resolved(".")}) {
    for (std::filesystem::path folder = start; folder.has_relative_path(); folder = folder.parent_path()) {
      for (const std::filesystem::path& file : {folder / database_name, folder / "build" / database_name}) {
        if (is_there(file)) return file;
      }
    }
  }
  return {};
}

// CMake keeps a target's objects in a folder that is named after it.
bool is_of_target(const compile_command& command, const std::string& target) {
  const std::string folder = "CMakeFiles/" + target + ".dir/";
  const auto output = std::ranges::find(command.words, "-o");
  return target.empty() || (command.words.end() - output > 1 && output[1].find(folder) != std::string::npos);
}

const compile_command& nearest_command(const std::vector<compile_command>& all, const std::filesystem::path& file) {
  const auto nearness = [&](const compile_command& other) {
    const auto parting = std::mismatch(file.begin(), file.end(), other.file.begin(), other.file.end()).first;
    return std::pair(std::distance(file.begin(), parting), other.file.stem() == file.stem());
  };
  return *std::ranges::max_element(all, {}, nearness);
}

}  // namespace

selection select_files(const arguments& typed, const std::filesystem::path& prefix) {
  const std::vector<std::string>& named = typed.files;
  const std::filesystem::path database = find_database(typed.build, named);
  const std::vector<compile_command> all =
      database.empty() ? std::vector<compile_command>{} : read_compile_commands(database);
  std::vector<compile_command> cpp = all;
  std::erase_if(cpp, [&](const compile_command& each) { return !is_cpp(each) || !is_of_target(each, typed.target); });
  if (cpp.empty() && !typed.target.empty() && !database.empty()) {
    reject(database, 0, fmt::format("it lists no C++ file of a target \"{}\"", rt::printable(typed.target)));
  }

  selection chosen;
  const auto add_within = [&](const std::filesystem::path& place) {
    const std::size_t before = chosen.entries.size();
    for (const compile_command& each : cpp) {
      if (is_within(each.file, place)) chosen.entries.push_back({each, each.file == place});
    }
    return chosen.entries.size() != before;
  };
  const auto require_database = [&] {
    if (database.empty()) throw usage_error(fmt::format("found no {}{}", database_name, how_to_make_one));
  };
  if (!typed.target.empty()) require_database();
  if (named.empty()) {
    require_database();
    if (!add_within("/")) reject(database, 0, "it lists no C++ file");
  }
  for (const std::string& name : named) {
    const std::filesystem::path file = resolved(name);
    if (name.empty() || !is_there(file)) reject(name, 0, "there is no such file or folder");
    if (add_within(file)) continue;
    if (std::filesystem::is_directory(file)) {
      require_database();
      reject(database, 0, "it lists no C++ file in " + rt::printable(name));
    }
    if (std::ranges::count(all, file, &compile_command::file) != 0) {
      reject(file, 0, typed.target.empty() ? "this is not compiled as C++" : "this is no C++ file of that target");
    }
    compile_command guess{file, resolved("."), {"c++", "-std=c++20", "-isystem", prefix / "include"}};
    std::string source = "-std=c++20 and Corbel's headers";
    if (!cpp.empty()) {
      guess = nearest_command(cpp, file);
      source = "the flags of " + short_name(std::exchange(guess.file, file));
    }
    chosen.remarks.push_back(
        rt::printable(fmt::format("no compile command for {}; using {}", short_name(file), source)));
    chosen.entries.push_back({std::move(guess), true});
  }
  return chosen;
}

}  // namespace corbel::cli::lint
