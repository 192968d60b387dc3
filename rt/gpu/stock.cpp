// Corbel keeps its own sum, since a driver may hand out more than its device has and fail only at the first use.
#include "rt/gpu/stock.hpp"

#include <algorithm>

namespace corbel::rt::gpu {

stock::stock(driver_device& of) : driver_(of) { spares_.reserve(2 * most_spares); }

stock::lot stock::take(std::size_t bytes, bool may_be_spare) {
  lot found = may_be_spare ? take_spare(bytes) : lot{};
  if (found.native != nullptr || bytes > driver_.traits().largest_block) return found;
  found = take_new(bytes);
  return found.native == nullptr && free_spares() ? take_new(bytes) : found;
}

stock::lot stock::take_spare(std::size_t bytes) noexcept {
  constexpr std::size_t slack = 4096;
  const std::lock_guard hold(mutex_);
  auto best = spares_.end();
  // Of equal ones the newest, which the caches are likeliest to hold.
  for (auto each = spares_.begin(); each != spares_.end(); ++each) {
    const bool fits = each->bytes >= bytes && each->bytes - bytes <= std::max(bytes / 2, slack);
    if (fits && (best == spares_.end() || each->bytes <= best->bytes)) best = each;
  }
  if (best == spares_.end()) return {};
  const lot found = *best;
  spares_.erase(best);
  spare_bytes_ -= found.bytes;
  in_use_ += found.bytes;
  return found;
}

stock::lot stock::take_new(std::size_t bytes) {
  {
    const std::lock_guard hold(mutex_);
    if (bytes > driver_.traits().memory - in_use_ - spare_bytes_) return {};
    in_use_ += bytes;
  }
  const auto undo = [&] {
    const std::lock_guard hold(mutex_);
    in_use_ -= bytes;
  };
  try {
    if (void* const native = driver_.allocate(bytes)) return {native, bytes};
  } catch (...) {
    undo();
    throw;
  }
  undo();
  return {};
}

void stock::give_back(lot taken, bool becomes_spare) noexcept {
  const std::uint64_t most_bytes = driver_.traits().memory / 4;
  std::unique_lock hold(mutex_);
  if (becomes_spare && taken.bytes <= most_bytes && spares_.size() < spares_.capacity()) {
    spares_.push_back(taken);
    spare_bytes_ += taken.bytes;
    in_use_ -= taken.bytes;
    hold.unlock();
    while (free_oldest_spare(most_bytes, most_spares)) {
    }
    return;
  }
  hold.unlock();
  driver_.deallocate(taken.native);
  hold.lock();
  in_use_ -= taken.bytes;
}

bool stock::free_oldest_spare(std::uint64_t kept_bytes, std::size_t kept_count) noexcept {
  std::unique_lock hold(mutex_);
  if (spare_bytes_ <= kept_bytes && spares_.size() <= kept_count) return false;
  const lot oldest = spares_.front();
  spares_.erase(spares_.begin());
  spare_bytes_ -= oldest.bytes;
  hold.unlock();
  driver_.deallocate(oldest.native);
  return true;
}

bool stock::free_spares() noexcept {
  bool had_any = false;
  while (free_oldest_spare(0, 0)) had_any = true;
  return had_any;
}

std::uint64_t stock::in_use() noexcept {
  const std::lock_guard hold(mutex_);
  return in_use_;
}

}  // namespace corbel::rt::gpu
