// Every locale works this out for itself from the same facts, so ties are broken by number alone.
#include "rt/gpu/sharing.hpp"

#include <hwloc.h>
#include <hwloc/linux.h>

#include <algorithm>
#include <memory>
#include <new>
#include <tuple>

namespace corbel::rt::gpu {
namespace {

double nearness(const cpu_list& device, const cpu_list& locale) {
  const auto near =
      std::ranges::count_if(locale, [&](unsigned cpu) { return std::ranges::binary_search(device, cpu); });
  return locale.empty() ? 0 : static_cast<double>(near) / static_cast<double>(locale.size());
}

// Gives each of `items` one of the `takers`, which are no more than those.
template <class Nearness>
std::vector<std::size_t> deal_evenly(std::size_t items, std::size_t takers, const Nearness& nearness_of) {
  std::vector<std::tuple<double, std::size_t, std::size_t>> pairs;
  for (std::size_t item = 0; item < items; ++item) {
    for (std::size_t taker = 0; taker < takers; ++taker) pairs.emplace_back(-nearness_of(item, taker), taker, item);
  }
  std::ranges::sort(pairs);
  std::vector<std::size_t> taker_of(items, takers);
  std::vector<std::size_t> taken(takers);
  const std::size_t share = items / takers;
  std::size_t extras = items % takers;
  // Among equally near pairs, all get their share before any gets an extra one, which another may be nearer to.
  for (auto first = pairs.begin(); first != pairs.end();) {
    const auto last =
        std::find_if(first, pairs.end(), [&](const auto& each) { return std::get<0>(each) > std::get<0>(*first); });
    for (const std::size_t limit : {share, share + 1}) {
      for (auto each = first; each != last; ++each) {
        const auto [distance, taker, item] = *each;
        if (taker_of[item] != takers || taken[taker] >= limit || (taken[taker] == share && extras == 0)) continue;
        if (taken[taker]++ == share) --extras;
        taker_of[item] = taker;
      }
    }
    first = last;
  }
  return taker_of;
}

}  // namespace

cpu_list cpus_near(const std::string& pci_address) {
  if (pci_address.empty()) return {};
  const std::unique_ptr<hwloc_bitmap_s, void (*)(hwloc_bitmap_t)> near(hwloc_bitmap_alloc(), hwloc_bitmap_free);
  if (near == nullptr) throw std::bad_alloc();
  const std::string path = "/sys/bus/pci/devices/" + pci_address + "/local_cpus";
  if (hwloc_linux_read_path_as_cpumask(path.c_str(), near.get()) != 0 || hwloc_bitmap_weight(near.get()) < 0) return {};
  cpu_list cpus;
  for (int cpu = -1; (cpu = hwloc_bitmap_next(near.get(), cpu)) >= 0;) cpus.push_back(static_cast<unsigned>(cpu));
  return cpus;
}

std::vector<std::vector<std::size_t>> share_out(std::span<const cpu_list> devices, std::span<const cpu_list> locales) {
  std::vector<std::vector<std::size_t>> shares(locales.size());
  if (devices.empty() || locales.empty()) return shares;
  if (devices.size() >= locales.size()) {
    const auto owners = deal_evenly(devices.size(), locales.size(), [&](std::size_t device, std::size_t locale) {
      return nearness(devices[device], locales[locale]);
    });
    for (std::size_t device = 0; device < devices.size(); ++device) shares[owners[device]].push_back(device);
  } else {
    const auto chosen = deal_evenly(locales.size(), devices.size(), [&](std::size_t locale, std::size_t device) {
      return nearness(devices[device], locales[locale]);
    });
    for (std::size_t locale = 0; locale < locales.size(); ++locale) shares[locale] = {chosen[locale]};
  }
  return shares;
}

}  // namespace corbel::rt::gpu
