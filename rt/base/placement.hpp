// Which cores a locale gets, and where each of its workers runs.
#pragma once

#include <cstdint>
#include <vector>

#include "rt/base/cgroup.hpp"
#include "rt/base/topology.hpp"

namespace corbel::rt {

struct placement_request {
  // The host's locales that have the very same cpuset divide it. One that was bound to its own keeps it whole.
  int locale_in_cpuset = 0;
  int locales_in_cpuset = 1;
  int workers = 0;  // 0: one for each core, within the CPU quota
  cgroup_limits limits;
  int locales_bound_elsewhere = 0;  // the rest of the host's, which share the memory and the quota
  bool cpusets_overlap = false;     // one of those may run on a CPU of this cpuset
};

struct worker_place {
  std::vector<unsigned> cpus;
  unsigned numa_node = 0;
  std::vector<int> victims;  // every other worker, nearest first
};

struct placement {
  std::vector<unsigned> cpus;         // of the whole locale
  std::vector<worker_place> workers;  // never empty
  bool oversubscribed = false;        // the host's workers outnumber its cores or its quota, so spinning only hurts
  bool mixed_speeds = false;          // some of the workers are on slower cores than others
  std::uint64_t memory = 0;           // this locale's share of what the host can give to heaps
};

placement place(const machine& host, const placement_request& request);

}  // namespace corbel::rt
