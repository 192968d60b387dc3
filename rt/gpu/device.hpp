// This locale's GPUs, their blocks and their streams: the C ABI's lowest level, for the rest of rt/gpu. Each call
// throws a failure, unless it says otherwise.
#pragma once

#include <corbel/abi/gpu.h>
#include <corbel/abi/sync.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>

#include "rt/gpu/backend/driver.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::gpu {

using telemetry::site_id;
struct device;
struct launch_space;
class stock;

}  // namespace corbel::rt::gpu

struct corbel_gpu_block_s {
  corbel::rt::gpu::device& owner;
  void* native;
  std::size_t bytes;  // that were asked for
  corbel::rt::gpu::site_id site;
};

struct corbel_gpu_stream_s {
  corbel::rt::gpu::device& owner;
  std::unique_ptr<corbel::rt::gpu::driver_stream> queue;
  // What launches keep from one to the next. `launching` is held while it is made or used.
  corbel_mutex launching{};
  std::shared_ptr<corbel::rt::gpu::launch_space> space = nullptr;
};

namespace corbel::rt::gpu {

using block = corbel_gpu_block_s;
using stream = corbel_gpu_stream_s;

// Open, and never destroyed.
struct device {
  int number;
  std::unique_ptr<driver_device> driver;
  std::unique_ptr<stream> main_stream;
  std::shared_ptr<stock> memory = nullptr;
};

// The first call loads the drivers, and blocks.
std::span<device* const> devices();
device& device_at(int number);

struct block_deleter {
  void operator()(block* owned) const noexcept;
};
using owned_block = std::unique_ptr<block, block_deleter>;

enum class block_use : std::uint8_t {
  lasting,    // counted to its site
  temporary,  // the same, but it comes from the device's spares and goes back there, so its work must have ended by
              // then
  runtimes    // not counted
};
owned_block allocate(device& on, std::size_t bytes, site_id site, block_use use);

// Checks and counts it, as corbel_gpu_start_copy. `is_awaited` is as for the driver.
void start_copy(stream& on, const corbel_gpu_copy_layout& what, site_id site, bool is_awaited);

void synchronize(stream& on, site_id site);
// The same for a stream whose latest work is this copy, so that a profile shows the wait as the copy's.
void await_copy(stream& on, site_id site, site_id variable, telemetry::operation op);

// Runs `work` on a spare thread while the task blocks, and passes on what it throws.
void on_spare_thread(const std::function<void()>& work, site_id site);

}  // namespace corbel::rt::gpu
