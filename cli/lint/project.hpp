// The two JSON files that describe a project: its .corbel-lint.json and its compile_commands.json.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace corbel::cli::lint {

constexpr const char* config_name = ".corbel-lint.json";
constexpr const char* database_name = "compile_commands.json";

// Its paths are resolved.
struct config {
  std::filesystem::path file;  // empty for a project that has none
  std::vector<std::filesystem::path> rule_folders;
  std::vector<std::string> loops;
  std::vector<std::string> gpu_loops;
  std::vector<std::string> disabled;
  std::vector<std::filesystem::path> excluded;

  [[nodiscard]] bool excludes(const std::filesystem::path& source) const;
};

struct compile_command {
  std::filesystem::path file;  // resolved
  std::filesystem::path folder;
  std::vector<std::string> words;
};

// Each throws a usage_error that names the file and the fault.
config read_config(const std::filesystem::path& file);
std::vector<compile_command> read_compile_commands(const std::filesystem::path& file);

// The config in that folder or the nearest above it, or an empty path.
std::filesystem::path nearest_config(const std::filesystem::path& folder);

}  // namespace corbel::cli::lint
