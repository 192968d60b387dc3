// CUDA's devices come first, so that a host's discrete GPUs are numbered before one that is built into its CPU.
#include "rt/gpu/survey.hpp"

#include <corbel/abi/gpu.h>

#include <algorithm>

#include "rt/gpu/backend/backends.hpp"
#include "rt/gpu/backend/library.hpp"

namespace corbel::rt::gpu {
namespace {

void add_backend(survey& seen, int backend, device_list (*find)()) {
  try {
    for (auto& each : find()) seen.devices.push_back({std::move(each), {}});
  } catch (const nothing_found& reason) {
    seen.absent.push_back({backend, reason.what(), false});
  } catch (const failure& problem) {
    seen.absent.push_back({backend, problem.what(), true});
  }
}

}  // namespace

std::string_view why_unused(const device_traits& one, std::span<const device_traits> all, gpu_choice chosen) {
  if (one.is_cpu) {
    if (chosen != gpu_choice::opencl) return "it is a CPU, which only --gpus opencl takes";
    return std::ranges::all_of(all, &device_traits::is_cpu) ? "" : "it is a CPU, and there are GPUs";
  }
  const auto is_its_twin = [&](const device_traits& other) {
    if (other.backend != CORBEL_CUDA) return false;
    const bool has_addresses = !one.pci_address.empty() && !other.pci_address.empty();
    return has_addresses ? one.pci_address == other.pci_address : one.name == other.name;
  };
  return one.backend == CORBEL_OPENCL && std::ranges::any_of(all, is_its_twin) ? "CUDA has it too" : "";
}

survey survey_host(gpu_choice chosen) {
  survey seen;
  const bool takes_any = chosen == gpu_choice::automatic;
  if (takes_any || chosen == gpu_choice::cuda) add_backend(seen, CORBEL_CUDA, find_cuda_devices);
  if (takes_any || chosen == gpu_choice::opencl) add_backend(seen, CORBEL_OPENCL, find_opencl_devices);
  std::vector<device_traits> all;
  all.reserve(seen.devices.size());
  for (const survey::sighting& each : seen.devices) all.push_back(each.driver->traits());
  for (survey::sighting& each : seen.devices) each.unused_because = why_unused(each.driver->traits(), all, chosen);
  return seen;
}

std::string_view backend_name(int backend) noexcept { return backend == CORBEL_CUDA ? "CUDA" : "OpenCL"; }

}  // namespace corbel::rt::gpu
