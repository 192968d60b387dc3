// Which of a host's devices each of its locales gets.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace corbel::rt::gpu {

// Ascending, by the OS's numbers. Empty if it is not known.
using cpu_list = std::vector<unsigned>;

// The CPUs that are near the device at this PCI address.
cpu_list cpus_near(const std::string& pci_address);

// For each locale, its devices in ascending order. With at least as many devices as locales each device goes to one
// locale, and otherwise each locale gets one device. Counts differ by one at most, and within that the nearest pairs
// are made first: those in which the most of the locale's CPUs are near the device.
std::vector<std::vector<std::size_t>> share_out(std::span<const cpu_list> devices, std::span<const cpu_list> locales);

}  // namespace corbel::rt::gpu
