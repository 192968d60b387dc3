// Both are read here, since the JSON parser is slow to compile.
#include "cli/lint/project.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/lint/words.hpp"
#include "rt/base/spelling.hpp"
#include "rt/base/text.hpp"
#include "rt/base/text_file.hpp"

namespace corbel::cli::lint {
namespace {

using nlohmann::json;

constexpr int config_version = 1;

json read_json(const std::filesystem::path& file, std::uint64_t most_bytes,
               const json::parser_callback_t& watch = nullptr) {
  const std::string text = rt::read_text_file(file, most_bytes);
  try {
    return json::parse(text, watch, /*allow_exceptions=*/true, /*ignore_comments=*/true);
  } catch (const json::exception& problem) {
    // What follows the library's own number for the error has the line and the column.
    const std::string_view what = problem.what();
    reject(file, 0, "this is not JSON: " + rt::printable(what.substr(what.find("] ") + 2)));
  }
}

std::vector<std::string> texts_of(const json& value, const std::string& key, const std::filesystem::path& file) {
  // The library copies and prints by recursion, and a value may be nested without bound.
  const json one = value.is_string() ? json::array({value}) : json();
  const json& list = value.is_string() ? one : value;
  if (!list.is_array() || !std::ranges::all_of(list, &json::is_string)) {
    reject(file, 0, fmt::format(R"("{}" must be a list of strings, as in "{}": ["one", "two"])", key, key));
  }
  std::vector<std::string> texts;
  for (const json& each : list) texts.emplace_back(rt::trimmed(each.get_ref<const std::string&>()));
  if (std::ranges::any_of(texts, &std::string::empty)) reject(file, 0, fmt::format("\"{}\" has an empty string", key));
  return texts;
}

// They go into a script, and one that cannot be a function's name would silently match nothing.
std::vector<std::string> function_names(const json& value, const std::string& key, const std::filesystem::path& file) {
  std::vector<std::string> names = texts_of(value, key, file);
  for (const std::string& name : names) {
    std::string rest = name.starts_with("::") ? name.substr(2) : name;
    for (std::size_t at = rest.find("::"); at != std::string::npos; at = rest.find("::")) rest.replace(at, 2, 1, '_');
    const auto is_letter = [](unsigned char each) { return std::isalnum(each) != 0 || each == '_' || each > 127; };
    if (name.ends_with(':') || !std::ranges::all_of(rest, is_letter)) {
      reject(file, 0,
             fmt::format("\"{}\" in \"{}\" is not a function's name\n  Write it without arguments, as in RAJA::forall.",
                         rt::printable(name), key));
    }
  }
  return names;
}

std::vector<std::filesystem::path> paths_of(const json& value, const std::string& key,
                                            const std::filesystem::path& file) {
  std::vector<std::filesystem::path> paths;
  for (const std::string& text : texts_of(value, key, file)) {
    if (text.find_first_of("*?\\") != std::string::npos) {
      reject(file, 0,
             fmt::format("\"{}\" in \"{}\" is not a plain path\n  Name a file or a folder, with / and no wildcard.",
                         rt::printable(text), key));
    }
    paths.push_back(resolved(file.parent_path() / text));
  }
  return paths;
}

}  // namespace

bool config::excludes(const std::filesystem::path& source) const {
  return std::ranges::any_of(excluded, [&](const std::filesystem::path& each) { return is_within(source, each); });
}

config read_config(const std::filesystem::path& file) {
  std::set<std::string> keys;
  const json whole =
      read_json(file, rt::most_typed_file_bytes, [&](int depth, json::parse_event_t event, const json& key) {
        if (event == json::parse_event_t::key && depth == 1 && !keys.insert(key.get<std::string>()).second) {
          reject(file, 0, rt::printable(key.dump()) + " is given twice\n  Join the two lists.");
        }
        return true;
      });
  if (!whole.is_object()) reject(file, 0, R"(this must be an object, such as {"loops": ["RAJA::forall"]})");
  if (whole.contains("version") && whole["version"] != config_version) {
    reject(file, 0,
           fmt::format("its version is {}, and this Corbel reads version {}, as a number",
                       whole["version"].is_primitive() ? rt::printable(whole["version"].dump()) : "no number",
                       config_version));
  }
  config read;
  read.file = file;
  for (const auto& [key, value] : whole.items()) {
    if (key == "rule_folders") {
      read.rule_folders = paths_of(value, key, file);
    } else if (key == "loops") {
      read.loops = function_names(value, key, file);
    } else if (key == "gpu_loops") {
      read.gpu_loops = function_names(value, key, file);
    } else if (key == "disable") {
      read.disabled = texts_of(value, key, file);
    } else if (key == "exclude") {
      read.excluded = paths_of(value, key, file);
    } else if (key != "version") {
      constexpr auto known =
          std::to_array<std::string_view>({"version", "rule_folders", "loops", "gpu_loops", "disable", "exclude"});
      reject(file, 0,
             fmt::format("there is no setting \"{}\"{}\n  There are version, rule_folders, loops, gpu_loops, "
                         "disable and exclude.",
                         rt::printable(key), rt::did_you_mean(key, known)));
    }
  }
  return read;
}

std::vector<compile_command> read_compile_commands(const std::filesystem::path& file) {
  const json whole = read_json(file, rt::most_saved_file_bytes);
  if (!whole.is_array()) reject(file, 0, "this must be a list of compile commands");
  std::vector<compile_command> commands;
  for (const json& entry : whole) {
    const auto lacks = [&](std::string_view what) {
      reject(file, 0, fmt::format("entry {} needs {}", commands.size() + 1, what));
    };
    const auto has_text = [&](const char* key) { return entry.contains(key) && entry[key].is_string(); };
    if (!has_text("file") || !has_text("directory")) lacks(R"(a "file" and a "directory")");
    compile_command command;
    command.folder = resolved(file.parent_path() / entry["directory"].get<std::string>());
    command.file = resolved(command.folder / entry["file"].get<std::string>());
    if (entry.contains("arguments")) {
      const json& words = entry["arguments"];
      if (words.is_array() && std::ranges::all_of(words, &json::is_string)) words.get_to(command.words);
    } else if (has_text("command")) {
      command.words = shell_words(entry["command"].get_ref<const std::string&>());
    }
    if (command.words.empty()) lacks(R"(a "command" string, or "arguments" as a list of strings)");
    commands.push_back(std::move(command));
  }
  return commands;
}

std::filesystem::path nearest_config(const std::filesystem::path& folder) {
  for (std::filesystem::path at = folder;; at = at.parent_path()) {
    std::error_code unreadable;
    if (std::filesystem::exists(std::filesystem::symlink_status(at / config_name, unreadable))) return at / config_name;
    if (!at.has_relative_path()) return {};
  }
}

}  // namespace corbel::cli::lint
