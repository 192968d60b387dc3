// The devices that a process can see, and which of them `--gpus` takes.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rt/base/options.hpp"
#include "rt/gpu/backend/driver.hpp"

namespace corbel::rt::gpu {

struct survey {
  struct sighting {
    std::unique_ptr<driver_device> driver;  // not open
    std::string_view unused_because;        // empty if it is taken
  };
  // A back end that was asked, and has no device.
  struct absence {
    int backend;
    std::string why;
    bool is_broken;  // rather than not installed, or without hardware
  };
  std::vector<sighting> devices;
  std::vector<absence> absent;
};

// Loads the drivers that the choice needs.
survey survey_host(gpu_choice chosen);

// Why the choice leaves out one of all the devices that were found, or empty if it takes it.
std::string_view why_unused(const device_traits& one, std::span<const device_traits> all, gpu_choice chosen);

// "CUDA" or "OpenCL".
std::string_view backend_name(int backend) noexcept;

}  // namespace corbel::rt::gpu
