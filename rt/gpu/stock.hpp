// One device's memory: how much of it this locale has taken, and the spare blocks that loops use again.
#pragma once

#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "rt/gpu/backend/driver.hpp"

namespace corbel::rt::gpu {

// in_use + the spares' bytes <= the device's memory, and the spares have at most a quarter of that.
class stock {
 public:
  struct lot {
    void* native = nullptr;
    std::size_t bytes = 0;
  };

  explicit stock(driver_device& of);

  // At least that many bytes; or null if there is no room, even without the spares.
  lot take(std::size_t bytes, bool may_be_spare);
  // No work may still use a block that becomes a spare.
  void give_back(lot taken, bool becomes_spare) noexcept;

  // False if there were none.
  bool free_spares() noexcept;
  [[nodiscard]] std::uint64_t in_use() noexcept;

 private:
  static constexpr std::size_t most_spares = 256;

  lot take_spare(std::size_t bytes) noexcept;
  lot take_new(std::size_t bytes);
  bool free_oldest_spare(std::uint64_t kept_bytes, std::size_t kept_count) noexcept;

  driver_device& driver_;
  // Never held while the driver is called, which may block the task.
  std::mutex mutex_;
  std::uint64_t in_use_ = 0;
  std::uint64_t spare_bytes_ = 0;
  std::vector<lot> spares_;  // the oldest first
};

}  // namespace corbel::rt::gpu
