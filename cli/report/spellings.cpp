// Matching the files of frames to those of sites.
#include "cli/report/spellings.hpp"

#include <map>
#include <set>

#include "rt/telemetry/frame_owner.hpp"

namespace corbel::cli::report {
namespace {

// "src/a.cpp", from "../../src/a.cpp" or "/src/a.cpp".
std::string_view without_way_up(std::string_view path) {
  while (path.starts_with('/') || path.starts_with("./") || path.starts_with("../")) {
    path.remove_prefix(path.find('/') + 1);
  }
  return path;
}

bool may_be_one_file(std::string_view a, std::string_view b) {
  a = without_way_up(a);
  b = without_way_up(b);
  if (a.size() < b.size()) std::swap(a, b);
  return a == b || (a.ends_with(b) && a[a.size() - b.size() - 1] == '/');
}

// Empty unless there is just one.
std::string_view only_match(std::string_view file, const std::set<std::string>& among) {
  std::string_view found;
  for (const std::string& each : among) {
    if (!may_be_one_file(file, each)) continue;
    if (!found.empty()) return {};
    found = each;
  }
  return found;
}

}  // namespace

void unify_spellings(rt::profile::profile& taken) {
  struct spellings {
    std::set<std::string> of_frames;
    std::set<std::string> of_sites;
  };
  std::map<std::string, spellings> by_base_name;
  const auto note = [&](const auto& rows, std::set<std::string> spellings::* kind) {
    for (const auto& each : rows) {
      if (!each.file.empty()) (by_base_name[std::string(rt::telemetry::file_name(each.file))].*kind).insert(each.file);
    }
  };
  note(taken.frames, &spellings::of_frames);
  note(taken.variables, &spellings::of_sites);
  note(taken.statements, &spellings::of_sites);
  note(taken.by_site, &spellings::of_sites);

  std::map<std::string_view, std::string_view> respelt;
  for (const auto& [base_name, known] : by_base_name) {
    for (const std::string& file : known.of_frames) {
      const std::string_view site = only_match(file, known.of_sites);
      if (site.empty() || site == file || only_match(site, known.of_frames) != file) continue;
      respelt[file] = site;
      if (auto lines = taken.sources.extract(file)) taken.sources[std::string(site)].merge(lines.mapped());
    }
  }
  for (rt::profile::frame& each : taken.frames) {
    if (const auto found = respelt.find(each.file); found != respelt.end()) each.file = found->second;
  }
}

}  // namespace corbel::cli::report
