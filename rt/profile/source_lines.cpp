// A build folder usually lies within the project, so one of the folders above an executable is where its names start.
#include "rt/profile/source_lines.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "rt/leakcheck/sources.hpp"
#include "rt/telemetry/frame_owner.hpp"

namespace corbel::rt::profile {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t lines_around = 2;

// Empty if there is none.
fs::path find_source(const std::string& file, const std::vector<fs::path>& folders) {
  std::error_code ignored;
  const auto found =
      std::ranges::find_if(folders, [&](const fs::path& each) { return fs::is_regular_file(each / file, ignored); });
  return found != folders.end() ? *found / file : fs::path();
}

}  // namespace

void add_source_lines(profile& into, const std::string& directory) {
  std::map<std::string, std::set<std::uint32_t>> named;
  std::vector<fs::path> folders{directory};
  for (const frame& each : into.frames) {
    if (each.is_runtime || telemetry::is_systems({.file = each.file, .module = each.module})) continue;
    named[each.file].insert(each.line);
    fs::path above = fs::path(each.module).parent_path();
    for (; above.has_relative_path(); above = above.parent_path()) {
      if (std::ranges::count(folders, above) == 0) folders.push_back(above);
    }
  }
  for (const statement& each : into.statements) named[each.file].insert(each.line);
  for (const variable& each : into.variables) named[each.file].insert(each.line);

  leakcheck::sources files(directory, leakcheck::sources::indentation::kept);
  for (const auto& [file, lines] : named) {
    const std::string path = find_source(file, folders);
    for (const std::uint32_t line : lines) {
      if (path.empty() || files.line(path, line).empty()) continue;
      for (std::uint32_t near = std::max(line, lines_around + 1) - lines_around; near <= line + lines_around; ++near) {
        into.sources[file][near] = files.line(path, near);
      }
    }
  }
}

}  // namespace corbel::rt::profile
