// Reads the machine from hwloc and binds threads to parts of it.
#include "rt/base/topology.hpp"

#include <fmt/core.h>
#include <hwloc.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <set>

#include "rt/base/bytes.hpp"
#include "rt/base/error.hpp"
#include "rt/base/log.hpp"

namespace corbel::rt {
namespace {

// Room for 8,192 CPUs, the most that Linux can be built for.
using cpu_mask = std::array<cpu_set_t, 8>;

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

using hwloc_handle = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

// hwloc's plugins find devices, which placement does not need, and take twice as long to load as all the rest takes.
// Only a variable keeps them out. It goes into a copy of the environment, since setenv would move the program's own
// under its threads; the copy is kept, for a thread that is still reading it. A value of the user's comes first and
// wins.
hwloc_handle start_hwloc() {
  static auto& copy = *new std::vector<char*>;
  static char no_plugins[] = "HWLOC_PLUGINS_PATH=";
  char** const original = environ;
  copy.clear();
  for (char** entry = original; entry != nullptr && *entry != nullptr; ++entry) copy.push_back(*entry);
  copy.insert(copy.end(), {no_plugins, nullptr});

  hwloc_topology_t handle = nullptr;
  environ = copy.data();
  const int result = hwloc_topology_init(&handle);
  environ = original;
  if (result != 0) throw_errno("cannot start hwloc");
  return {handle, hwloc_topology_destroy};
}

std::string hwloc_variables() {
  std::string all;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::string_view(*entry).starts_with("HWLOC_")) all.append(*entry).push_back('\n');
  }
  return all;
}

template <class T>
void pack_list(byte_writer& writer, const std::vector<T>& items) {
  writer.text({reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T)});
}

template <class T>
void unpack_list(byte_reader& reader, std::vector<T>& items) {
  for (byte_reader list(reader.text()); !list.rest().empty();) items.push_back(list.value<T>());
}

}  // namespace

// The handle is not kept: while one lives, hwloc loads no plugins for another, which the program's MPI may need.
topology::topology() {
  const hwloc_handle handle = start_hwloc();
  // The x86 back end would visit every core in turn, and wait for each one that is busy.
  hwloc_topology_set_flags(handle.get(), HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(handle.get()) != 0) throw_errno("hwloc cannot read the machine's topology");
  usable_ = describe(handle.get());
  is_real_ = hwloc_topology_is_thissystem(handle.get()) != 0;
}

topology::topology(std::string_view packed) {
  byte_reader reader(packed);
  if (packed.empty() || reader.text() != hwloc_variables()) {
    *this = topology();
    return;
  }
  is_real_ = reader.value<char>() != 0;
  usable_.memory = reader.value<std::uint64_t>();
  while (!reader.rest().empty()) {
    core& each = usable_.cores.emplace_back();
    each.numa_node = reader.value<unsigned>();
    each.kind = reader.value<unsigned>();
    unpack_list(reader, each.cpus);
    unpack_list(reader, each.ancestors);
  }
  const auto is_sound = [&](const core& each) { return !each.cpus.empty() && each.kind < usable_.cores.size(); };
  if (usable_.cores.empty() || !std::ranges::all_of(usable_.cores, is_sound))
    throw failure(CORBEL_BAD_ARGUMENT, "locale 0's description of the machine is damaged");
}

std::string topology::pack() const {
  byte_writer writer;
  writer.text(hwloc_variables()).value<char>(is_real_ ? 1 : 0).value(usable_.memory);
  for (const core& each : usable_.cores) {
    writer.value(each.numa_node).value(each.kind);
    pack_list(writer, each.cpus);
    pack_list(writer, each.ancestors);
  }
  return writer.take();
}

void topology::bind_this_thread(std::span<const unsigned> cpus) const noexcept {
  if (!is_real_ || cpus.empty()) return;
  cpu_mask wanted{};
  for (const unsigned cpu : cpus) CPU_SET_S(cpu, sizeof wanted, wanted.data());
  if (::sched_setaffinity(0, sizeof wanted, wanted.data()) != 0) log_debug("a thread could not be bound");
}

void topology::move_this_thread(std::span<const unsigned> cpus) const noexcept {
  cpu_mask allowed{};
  if (!is_real_ || ::sched_getaffinity(0, sizeof allowed, allowed.data()) != 0) return;
  cpu_mask wanted{};
  for (const unsigned cpu : cpus) CPU_SET_S(cpu, sizeof wanted, wanted.data());
  CPU_AND_S(sizeof wanted, wanted.data(), wanted.data(), allowed.data());
  // The kernel refuses an empty set, and returns only once the thread has moved.
  if (::sched_setaffinity(0, sizeof wanted, wanted.data()) == 0) ::sched_setaffinity(0, sizeof allowed, allowed.data());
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
