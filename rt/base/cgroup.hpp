// The limits that control groups, version 1 or 2, put on this process.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace corbel::rt {

// The tightest limits of the process's group and all its ancestors.
struct cgroup_limits {
  std::optional<double> cpus;  // the quota, in cores' worth of time
  std::optional<std::uint64_t> memory;
};

// `root` is put before every path, so that tests can supply a tree of their own.
cgroup_limits read_cgroup_limits(const std::string& root = "");

}  // namespace corbel::rt
