// Shares a machine out among locales, and a locale's share among its workers.
#include "rt/base/placement.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "rt/base/process.hpp"

namespace corbel::rt {
namespace {

// Part `index` of `count` near-equal runs of `items`. With more parts than items, neighbouring parts share one item.
template <class T>
std::span<const T> part_of(std::span<const T> items, std::size_t index, std::size_t count) {
  const std::size_t first = items.size() * index / count;
  const std::size_t last = items.size() * (index + 1) / count;
  return items.subspan(first, std::max<std::size_t>(last - first, 1));
}

std::vector<std::span<const core>> by_numa_node(std::span<const core> cores) {
  std::vector<std::span<const core>> nodes;
  while (!cores.empty()) {
    const auto end =
        std::ranges::find_if(cores, [&](const core& each) { return each.numa_node != cores[0].numa_node; });
    nodes.push_back(cores.first(static_cast<std::size_t>(end - cores.begin())));
    cores = cores.subspan(nodes.back().size());
  }
  return nodes;
}

// A locale gets whole NUMA nodes or a part of one, never parts of two.
std::span<const core> cores_of_locale(std::span<const core> cores, std::size_t locale, std::size_t locales) {
  // No locale can have a core to itself, so the kernel balances them better than a fixed split would.
  if (locales > cores.size()) return cores;

  const std::vector<std::span<const core>> nodes = by_numa_node(cores);
  if (locales <= nodes.size()) {
    const auto mine = part_of(std::span(nodes), locale, locales);
    return {mine.front().begin(), mine.back().end()};
  }
  // Each node takes one locale, and each further locale goes where it will have the most cores.
  std::vector<std::size_t> tenants(nodes.size(), 1);
  for (std::size_t placed = nodes.size(); placed < locales; ++placed) {
    std::size_t best = 0;
    for (std::size_t node = 1; node < nodes.size(); ++node) {
      if (nodes[node].size() * (tenants[best] + 1) > nodes[best].size() * (tenants[node] + 1)) best = node;
    }
    ++tenants[best];
  }
  std::size_t node = 0;
  for (; locale >= tenants[node]; ++node) locale -= tenants[node];
  return part_of(nodes[node], locale, tenants[node]);
}

std::vector<unsigned> cpus_of(std::span<const core> cores) {
  std::vector<unsigned> cpus;
  for (const core& each : cores) cpus.insert(cpus.end(), each.cpus.begin(), each.cpus.end());
  return cpus;
}

// Each worker's cores. Every fast core gets a worker before a slower one does.
std::vector<std::vector<core>> homes_of(std::span<const core> cores, std::size_t workers) {
  std::vector<std::vector<core>> homes;
  const auto share = [&](std::span<const core> among, std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
      const std::span<const core> part = part_of(among, index, count);
      homes.emplace_back(part.begin(), part.end());
    }
  };
  if (workers >= cores.size()) share(cores, workers);
  for (unsigned kind = 0; homes.size() < workers; ++kind) {
    std::vector<core> alike;
    std::ranges::copy_if(cores, std::back_inserter(alike), [&](const core& each) { return each.kind == kind; });
    share(alike, std::min(alike.size(), workers - homes.size()));
  }
  return homes;
}

std::vector<int> victims_of(std::size_t thief, const std::vector<std::vector<core>>& homes) {
  const std::vector<std::uint64_t>& mine = homes[thief][0].ancestors;
  // By distance, then by steps from the thief, so that thieves do not all pick the same of several equally near
  // workers.
  std::vector<std::pair<std::ptrdiff_t, std::size_t>> order;
  for (std::size_t step = 1; step < homes.size(); ++step) {
    const std::vector<std::uint64_t>& theirs = homes[(thief + step) % homes.size()][0].ancestors;
    order.emplace_back(mine.end() - std::ranges::mismatch(mine, theirs).in1, step);
  }
  std::ranges::sort(order);
  std::vector<int> victims;
  victims.reserve(order.size());
  for (const auto& [distance, step] : order) victims.push_back(static_cast<int>((thief + step) % homes.size()));
  return victims;
}

}  // namespace

placement place(const machine& host, const placement_request& request) {
  const auto locales = static_cast<std::size_t>(request.locales_in_cpuset);
  const std::size_t on_host = locales + static_cast<std::size_t>(request.locales_bound_elsewhere);
  const auto mine = cores_of_locale(host.cores, static_cast<std::size_t>(request.locale_in_cpuset), locales);

  std::size_t fair_share = locales > host.cores.size() ? 0 : mine.size();
  std::size_t can_run = locales > host.cores.size() ? 0 : cpus_of(mine).size();
  if (request.limits.cpus) {
    const auto quota = static_cast<std::size_t>(std::ceil(*request.limits.cpus)) / on_host;
    fair_share = std::min(fair_share, quota);
    can_run = std::min(can_run, quota);
  }
  const std::size_t workers = request.workers > 0 ? static_cast<std::size_t>(request.workers)
                                                  : std::clamp<std::size_t>(fair_share, 1, max_workers);

  placement placed;
  placed.cpus = cpus_of(mine);
  placed.oversubscribed = workers > can_run || request.cpusets_overlap;
  // A tenth is left for what is not in a heap: code, stacks, malloc, and the kernel's own tables.
  placed.memory = std::min(host.memory, request.limits.memory.value_or(host.memory)) / 10 * 9 / on_host;

  const std::vector<std::vector<core>> homes = homes_of(mine, workers);
  for (std::size_t worker = 0; worker < workers; ++worker) {
    const std::vector<core>& home = homes[worker];
    placed.mixed_speeds |= home[0].kind != homes[0][0].kind;
    placed.workers.push_back(
        {locales > host.cores.size() ? placed.cpus : cpus_of(home), home[0].numa_node, victims_of(worker, homes)});
  }
  return placed;
}

}  // namespace corbel::rt
