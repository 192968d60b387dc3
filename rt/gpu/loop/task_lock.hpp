// Holding a mutex that blocks a task and not its worker.
#pragma once

#include <corbel/abi/sync.h>

#include <memory>

#include "rt/telemetry/sites.hpp"

namespace corbel::rt::gpu {

struct unlocker {
  void operator()(corbel_mutex* held) const noexcept { corbel_mutex_unlock(held); }
};
using task_lock = std::unique_ptr<corbel_mutex, unlocker>;

[[nodiscard]] inline task_lock lock(corbel_mutex& mutex, telemetry::site_id site) noexcept {
  corbel_mutex_lock(&mutex, CORBEL_FOREVER, telemetry::handle_of(site));
  return task_lock(&mutex);
}

}  // namespace corbel::rt::gpu
