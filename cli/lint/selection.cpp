// A file that the database lacks, such as a header, gets the command of the nearest one that it has.
#include "cli/lint/selection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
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

bool is_source(const std::filesystem::path& file) {
  const std::filesystem::path extension = file.extension();
  return is_cpp_source(file) || extension == ".c" || extension == ".cu" || extension == ".hip";
}

// Hidden folders and build trees hold none of the project's own.
std::set<std::filesystem::path> sources_in(const std::filesystem::path& folder) {
  std::set<std::filesystem::path> sources;
  std::error_code unreadable;
  std::filesystem::recursive_directory_iterator walk(folder, std::filesystem::directory_options::skip_permission_denied,
                                                     unreadable);
  for (const std::filesystem::directory_entry& entry : walk) {
    const std::string name = entry.path().filename();
    if (name.starts_with('.') || name == "CMakeFiles" || is_there(entry.path() / "CMakeCache.txt")) {
      walk.disable_recursion_pending();
    } else if (is_source(entry.path()) && entry.is_regular_file(unreadable)) {
      sources.insert(resolved(entry.path()));
    }
  }
  return sources;
}

// For a named folder: the files elsewhere that include its sources, and the sources that nothing compiles.
void add_rest_of(const std::filesystem::path& folder, const std::vector<compile_command>& all,
                 const std::string& target, selection& chosen) {
  std::set<std::filesystem::path> rest = sources_in(folder);
  for (const compile_command& each : all) rest.erase(each.file);
  if (rest.empty()) return;
  std::set<std::filesystem::path> lacking = rest;
  for (const compile_command& each : all) {
    const std::vector<std::filesystem::path> parts = included_sources(each);
    for (const std::filesystem::path& part : parts) lacking.erase(part);
    const bool has_some = std::ranges::any_of(parts, [&](const auto& part) { return rest.contains(part); });
    if (!has_some || !is_of_target(each, target)) continue;
    if (is_cpp(each)) {
      chosen.entries.push_back({each, false});
    } else {
      chosen.not_cpp.insert(each.file);
    }
  }
  // What is in no target is not in that one.
  if (target.empty()) chosen.without_command.merge(lacking);
}

}  // namespace

std::vector<std::filesystem::path> included_sources(const compile_command& command) {
  std::vector<std::filesystem::path> sources;
  std::ifstream text(command.file);
  for (std::string line; std::getline(text, line);) {
    const std::string_view directive = rt::trimmed(line);
    if (!directive.starts_with('#') || !rt::trimmed(directive.substr(1)).starts_with("include")) continue;
    const std::size_t open = directive.find_first_of("\"<");
    if (open == std::string_view::npos) continue;
    const std::filesystem::path name = directive.substr(open + 1, directive.find_first_of("\">", open + 1) - open - 1);
    if (!is_source(name)) continue;
    // CMake writes whole paths, and Meson paths from the build's folder.
    const std::filesystem::path beside = command.file.parent_path() / name;
    sources.push_back(resolved(is_there(beside) ? beside : command.folder / name));
  }
  return sources;
}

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
    for (const compile_command& each : all) {
      if (is_within(each.file, place) && is_of_target(each, typed.target) && !is_cpp(each))
        chosen.not_cpp.insert(each.file);
    }
    if (!named.empty() && !all.empty() && std::filesystem::is_directory(place))
      add_rest_of(place, all, typed.target, chosen);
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
    compile_command guess{file, resolved("."), {"c++", "-std=c++20"}};
    // Named, /usr/include would come before the C++ library's headers, whose #include_next then finds nothing.
    if (prefix != "/usr") guess.words.insert(guess.words.end(), {"-isystem", prefix / "include"});
    std::string source = "-std=c++20 and Corbel's headers";
    if (!cpp.empty()) {
      guess = nearest_command(cpp, file);
      source = "the flags of " + short_name(std::exchange(guess.file, file));
    }
    chosen.remarks.push_back(fmt::format("no compile command for {}; using {}", short_name(file), source));
    chosen.entries.push_back({std::move(guess), true});
  }
  for (const selection::entry& each : chosen.entries) {
    chosen.not_cpp.erase(each.command.file);
    chosen.without_command.erase(each.command.file);
  }
  return chosen;
}

}  // namespace corbel::cli::lint
