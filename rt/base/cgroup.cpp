// Finds the process's groups through /proc/self/cgroup and /proc/self/mountinfo.
#include "rt/base/cgroup.hpp"

#include <algorithm>
#include <string_view>
#include <vector>

#include "rt/base/file.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt {
namespace {

bool lists(std::string_view commas, std::string_view word) {
  const std::vector<std::string_view> words = split(commas, ',');
  return std::ranges::find(words, word) != words.end();
}

// The process's group in the hierarchy of `controller`. Version 2 has one hierarchy, whose controller is "".
std::optional<std::string_view> group_of(std::string_view memberships, std::string_view controller) {
  for (const std::string_view line : split(memberships, '\n')) {
    const std::vector<std::string_view> fields = split(line, ':');
    if (fields.size() < 3) continue;
    if (controller.empty() ? fields[1].empty() : lists(fields[1], controller)) {
      return line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  return std::nullopt;
}

// The folders of the process's group and of each ancestor that is visible.
std::vector<std::string> folders_of(std::string_view mounts, std::string_view memberships,
                                    std::string_view controller) {
  std::vector<std::string> folders;
  const std::optional<std::string_view> group = group_of(memberships, controller);
  if (!group) return folders;
  for (const std::string_view line : split(mounts, '\n')) {
    // ID PARENT DEVICE ROOT MOUNT-POINT OPTIONS [TAG...] - TYPE SOURCE CONTROLLERS
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    if (controller.empty() ? type != "cgroup2" : type != "cgroup" || !lists(fields.back(), controller)) continue;
    // In a container the mount shows only the part of the hierarchy from ROOT down.
    const std::string_view mount_root = fields[3] == "/" ? "" : fields[3];
    std::string_view below = group->starts_with(mount_root) ? group->substr(mount_root.size()) : "";
    for (; below.size() > 1 && below.front() == '/'; below = below.substr(0, below.rfind('/'))) {
      folders.push_back(std::string(fields[4]).append(below));
    }
    folders.emplace_back(fields[4]);
  }
  return folders;
}

template <class T>
void tighten(std::optional<T>& limit, T found) {
  limit = std::min(limit.value_or(found), found);
}

// Without a limit a file holds "max" or -1, which is no count, or a number close to 2^63.
void tighten_memory(cgroup_limits& limits, std::string_view text) {
  const std::optional<std::uint64_t> bytes = parse_count(text);
  if (bytes && *bytes < std::uint64_t{1} << 62U) tighten(limits.memory, *bytes);
}

void tighten_cpus(cgroup_limits& limits, std::string_view quota_text, std::string_view period_text) {
  const std::uint64_t quota = parse_count(quota_text).value_or(0);
  const std::uint64_t period = parse_count(period_text).value_or(0);
  if (quota > 0 && period > 0) tighten(limits.cpus, static_cast<double>(quota) / static_cast<double>(period));
}

}  // namespace

cgroup_limits read_cgroup_limits(const std::string& root) {
  const auto read = [&](const std::string& path) { return read_file(root + path).value_or(""); };
  const std::string mounts = read("/proc/self/mountinfo");
  const std::string memberships = read("/proc/self/cgroup");

  cgroup_limits limits;
  for (const std::string& folder : folders_of(mounts, memberships, "")) {
    tighten_memory(limits, read(folder + "/memory.max"));
    const std::string cpu = read(folder + "/cpu.max");
    const std::vector<std::string_view> fields = split(cpu, ' ');
    if (fields.size() == 2) tighten_cpus(limits, fields[0], fields[1]);
  }
  for (const std::string& folder : folders_of(mounts, memberships, "memory")) {
    tighten_memory(limits, read(folder + "/memory.limit_in_bytes"));
  }
  for (const std::string& folder : folders_of(mounts, memberships, "cpu")) {
    tighten_cpus(limits, read(folder + "/cpu.cfs_quota_us"), read(folder + "/cpu.cfs_period_us"));
  }
  return limits;
}

}  // namespace corbel::rt
