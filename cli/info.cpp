// The sections of `corbel info`.
#include "cli/info.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "rt/base/error.hpp"
#include "rt/base/placement.hpp"
#include "rt/base/text.hpp"
#include "rt/comm/ofi/providers.hpp"
#include "rt/gpu/sharing.hpp"
#include "rt/gpu/survey.hpp"
#include "rt/telemetry/run_dir.hpp"

namespace corbel::cli {
namespace {

std::string row(std::string_view label, std::string_view value) { return fmt::format("  {:<16} {}\n", label, value); }

struct core_group {
  std::size_t cores = 0;
  std::vector<unsigned> cpus;

  void add(const rt::core& added) {
    ++cores;
    cpus.insert(cpus.end(), added.cpus.begin(), added.cpus.end());
  }
  [[nodiscard]] std::string text() const {
    return fmt::format("{}, CPUs {}", rt::format_count(cores, "core"), rt::format_ranges(cpus));
  }
};

std::string machine_section(const rt::machine& host, const rt::cgroup_limits& limits) {
  core_group all;
  std::map<unsigned, core_group> nodes;
  std::map<unsigned, core_group> kinds;
  for (const rt::core& each : host.cores) {
    all.add(each);
    nodes[each.numa_node].add(each);
    kinds[each.kind].add(each);
  }
  std::string text = "Machine\n" + row("cpuset", all.text());
  for (const auto& [node, group] : nodes) text += row(fmt::format("NUMA node {}", node), group.text());
  if (kinds.size() > 1) {
    for (const auto& [kind, group] : kinds) {
      const char* const slower = kind == kinds.rbegin()->first ? "slow cores" : "medium cores";
      text += row(kind == 0 ? "fast cores" : slower, group.text());
    }
  }
  text += row("memory", rt::format_size(host.memory));
  text += row("cgroup CPU quota", limits.cpus ? fmt::format("{:g} cores", *limits.cpus) : "none");
  return text + row("cgroup memory", limits.memory ? rt::format_size(*limits.memory) : "no limit");
}

std::string placement_section(const rt::machine& host, const rt::cgroup_limits& limits, const job_options& job) {
  std::string text =
      fmt::format("Placement of {}\n", rt::format_count(static_cast<std::uint64_t>(job.locales), "locale"));
  // Locales that outnumber the cores all get the same, and thousands of them would take minutes to list.
  const bool are_alike = static_cast<std::size_t>(job.locales) > host.cores.size();
  for (int locale = 0; locale < (are_alike ? 1 : job.locales); ++locale) {
    const rt::placement placed = rt::place(host, {locale, job.locales, job.in_force.workers, limits});
    const std::uint64_t heap = job.in_force.memory_limit != 0 ? job.in_force.memory_limit : placed.memory;
    text += row(are_alike ? "each locale" : fmt::format("locale {}", locale),
                fmt::format("{}, CPUs {}, heap up to {}{}", rt::format_count(placed.workers.size(), "worker"),
                            rt::format_ranges(placed.cpus), rt::format_size(heap),
                            placed.oversubscribed ? ", oversubscribed" : ""));
    for (std::size_t worker = 0; worker < placed.workers.size(); ++worker) {
      const rt::worker_place& place = placed.workers[worker];
      text += row(fmt::format("  worker {}", worker),
                  fmt::format("CPUs {}, NUMA node {}", rt::format_ranges(place.cpus), place.numa_node));
    }
  }
  return text;
}

std::string providers_section(const job_options& job) {
  std::string text = "Providers, best first\n";
  for (const auto& each : rt::comm::survey_providers(job.in_force.provider)) text += row(each.name, each.verdict);
  return text;
}

// For each of the devices that are taken, in their order.
std::vector<std::vector<unsigned>> locales_of_gpus(const rt::gpu::survey& seen, const rt::machine& host,
                                                   const rt::cgroup_limits& limits, const job_options& job) {
  std::vector<rt::gpu::cpu_list> near;
  for (const auto& each : seen.devices) {
    if (each.unused_because.empty()) near.push_back(rt::gpu::cpus_near(each.driver->traits().pci_address));
  }
  std::vector<rt::gpu::cpu_list> cpus;
  for (int locale = 0; locale < job.locales && !near.empty(); ++locale) {
    cpus.push_back(rt::place(host, {locale, job.locales, 1, limits}).cpus);
  }
  std::vector<std::vector<unsigned>> users(near.size());
  for (unsigned locale = 0; const auto& share : rt::gpu::share_out(near, cpus)) {
    for (const std::size_t device : share) users[device].push_back(locale);
    ++locale;
  }
  return users;
}

std::string gpus_section(const rt::machine& host, const rt::cgroup_limits& limits, const job_options& job) {
  std::string text = "GPUs\n";
  if (job.in_force.gpus == rt::gpu_choice::off) return text + row("none", "--gpus is off");
  const rt::gpu::survey seen = rt::gpu::survey_host(job.in_force.gpus);
  const auto users = locales_of_gpus(seen, host, limits, job);
  for (auto next = users.begin(); const auto& each : seen.devices) {
    const rt::gpu::device_traits& traits = each.driver->traits();
    std::string use = fmt::format("not used: {}", each.unused_because);
    if (each.unused_because.empty()) {
      use = fmt::format("for locale{} {}", next->size() == 1 ? "" : "s", rt::format_ranges(*next));
      ++next;
    }
    text += row(fmt::format("{} {}", rt::gpu::backend_name(traits.backend), traits.ordinal),
                fmt::format("{}, {}, {}", rt::printable(traits.name), rt::format_size(traits.memory), use));
  }
  for (const auto& each : seen.absent)
    text += row(rt::gpu::backend_name(each.backend), "none: " + rt::printable(each.why));
  return text;
}

std::string source_of(const char* option, const job_options& job) {
  if (std::ranges::find(job.flags, option, &rt::setting::name) != job.flags.end()) return "command line";
  const std::string variable = rt::variable_of(option);
  const char* const value = std::getenv(variable.c_str());
  return value != nullptr && *value != '\0' ? variable : "default";
}

std::string options_section(const job_options& job) {
  std::string text = "Options\n";
  for (const rt::option_spec& spec : rt::option_specs()) {
    const std::string value = rt::printable(spec.show(job.in_force));
    text += row(spec.name, fmt::format("{} ({})", value.empty() ? "none" : value, source_of(spec.name, job)));
  }
  return text;
}

std::string run_directory_or_problem() {
  try {
    return rt::printable(rt::telemetry::run_directory());
  } catch (const rt::failure& problem) {
    return fmt::format("unusable: {}", problem.what());
  }
}

}  // namespace

std::string describe_host(const job_options& job) {
  const rt::topology topology;
  const rt::cgroup_limits limits = rt::read_cgroup_limits();
  return fmt::format("Corbel {}\n{}\n{}\n{}\n{}\n{}\n{}", CORBEL_VERSION_TEXT,
                     row("run directory", run_directory_or_problem()), machine_section(topology.usable(), limits),
                     placement_section(topology.usable(), limits, job), gpus_section(topology.usable(), limits, job),
                     providers_section(job), options_section(job));
}

}  // namespace corbel::cli
