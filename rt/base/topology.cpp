// Reads the machine from hwloc and binds threads through it.
#include "rt/base/topology.hpp"

#include <fmt/core.h>
#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <set>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"

namespace corbel::rt {
namespace {

using bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

bitmap make_bitmap() noexcept { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

bitmap allowed_cpus(hwloc_topology_t handle) {
  bitmap allowed = make_bitmap();
  if (!allowed) throw std::bad_alloc();
  const hwloc_const_cpuset_t present = hwloc_topology_get_allowed_cpuset(handle);
  if (hwloc_get_cpubind(handle, allowed.get(), HWLOC_CPUBIND_THREAD) != 0 ||
      hwloc_bitmap_intersects(allowed.get(), present) == 0) {
    hwloc_bitmap_copy(allowed.get(), present);
  }
  return allowed;
}

// hwloc also tells kinds apart by small steps in top frequency, which alike cores of one chip have. Only a kind of
// another type, or a fifth slower, counts as slow here.
struct kind_traits {
  std::string type;
  double speed = 0;
};

kind_traits traits_of(hwloc_topology_t handle, int kind) {
  kind_traits traits;
  unsigned count = 0;
  hwloc_info_s* infos = nullptr;
  if (hwloc_cpukinds_get_info(handle, static_cast<unsigned>(kind), nullptr, nullptr, &count, &infos, 0) != 0) {
    return traits;
  }
  for (const hwloc_info_s& info : std::span(infos, count)) {
    const std::string_view name = info.name;
    if (name == "CoreType") traits.type = info.value;
    if (name == "LinuxCapacity" || (name == "FrequencyMaxMHz" && traits.speed == 0)) {
      traits.speed = std::strtod(info.value, nullptr);
    }
  }
  return traits;
}

// `hwloc_kinds` holds hwloc's kind of each core; its kinds go from slow to fast.
void rank_kinds(hwloc_topology_t handle, const std::vector<int>& hwloc_kinds, std::vector<core>& cores) {
  const std::set<int, std::greater<>> fastest_first(hwloc_kinds.begin(), hwloc_kinds.end());
  if (fastest_first.contains(-1)) return;
  unsigned rank = 0;
  kind_traits leader = traits_of(handle, *fastest_first.begin());
  for (const int kind : fastest_first) {
    const kind_traits traits = traits_of(handle, kind);
    if (traits.type != leader.type || traits.speed < 0.8 * leader.speed) {
      ++rank;
      leader = traits;
    }
    for (std::size_t i = 0; i < cores.size(); ++i) {
      if (hwloc_kinds[i] == kind) cores[i].kind = rank;
    }
  }
}

machine describe(hwloc_topology_t handle) {
  const bitmap allowed = allowed_cpus(handle);
  machine found;
  std::vector<int> hwloc_kinds;
  hwloc_obj_t last_core = nullptr;
  for (hwloc_obj_t cpu = nullptr; (cpu = hwloc_get_next_obj_by_type(handle, HWLOC_OBJ_PU, cpu)) != nullptr;) {
    if (hwloc_bitmap_isset(allowed.get(), cpu->os_index) == 0) continue;
    hwloc_obj* const its_core = hwloc_get_ancestor_obj_by_type(handle, HWLOC_OBJ_CORE, cpu);
    if (its_core == nullptr || its_core != last_core) {
      core& added = found.cores.emplace_back();
      added.numa_node = static_cast<unsigned>(std::max(0, hwloc_bitmap_first(cpu->nodeset)));
      for (hwloc_obj_t above = cpu->parent; above != nullptr; above = above->parent) {
        added.ancestors.insert(added.ancestors.begin(), above->gp_index);
      }
      hwloc_kinds.push_back(hwloc_cpukinds_get_by_cpuset(handle, cpu->cpuset, 0));
    }
    found.cores.back().cpus.push_back(cpu->os_index);
    last_core = its_core;
  }
  if (found.cores.empty()) throw failure(CORBEL_SYSTEM_ERROR, "hwloc finds no processor that this process may use");
  rank_kinds(handle, hwloc_kinds, found.cores);
  found.memory =
      static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
  return found;
}

}  // namespace

topology::topology() {
  if (hwloc_topology_init(&handle_) != 0) throw_errno("cannot start hwloc");
  try {
    // The x86 back end would visit every core in turn, and wait for each one that is busy.
    hwloc_topology_set_flags(handle_, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    if (hwloc_topology_load(handle_) != 0) throw_errno("hwloc cannot read the machine's topology");
    usable_ = describe(handle_);
  } catch (...) {
    hwloc_topology_destroy(handle_);
    throw;
  }
}

topology::~topology() { hwloc_topology_destroy(handle_); }

void topology::bind_this_thread(std::span<const unsigned> cpus) const noexcept {
  const bitmap wanted = make_bitmap();
  if (!wanted) return;
  for (const unsigned cpu : cpus) hwloc_bitmap_set(wanted.get(), cpu);
  if (hwloc_set_cpubind(handle_, wanted.get(), HWLOC_CPUBIND_THREAD) != 0) log_debug("a thread could not be bound");
}

std::string format_ranges(std::vector<unsigned> numbers) {
  std::ranges::sort(numbers);
  std::string text;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && numbers[last + 1] <= numbers[last] + 1) ++last;
    text += fmt::format("{}{}", text.empty() ? "" : ",", numbers[first]);
    if (numbers[last] != numbers[first]) text += fmt::format("-{}", numbers[last]);
  }
  return text;
}

}  // namespace corbel::rt
