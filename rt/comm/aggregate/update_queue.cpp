// Applying the updates that have waited longest.
#include "rt/comm/aggregate/update_queue.hpp"

#include <utility>

#include "rt/comm/access/watchers.hpp"
#include "rt/comm/aggregate/known_atomic.hpp"

namespace corbel::rt::comm {

[[gnu::flatten]] error_ptr update_queue::advance_to(std::size_t end) noexcept {
  for (std::size_t each = std::exchange(fetched_, pushed_); each != pushed_; ++each) {
    const update& next = updates_[each % capacity];
    __builtin_prefetch(next.shown->base + place_of(next.at), 1);
  }
  const std::size_t first = std::exchange(applied_, end);
  // Relaxed: a scope that ends at this very moment is not ordered with the updates anyway.
  if (generation_ != nullptr && generation_->load(std::memory_order_relaxed) != array_.generation) [[unlikely]]
    return first != end ? arrays.ended(array_, form_.site()) : nullptr;
  with_known_atomic(form_.type(), form_.op(), [&](auto type, auto op) {
    for (std::size_t each = first; each != end; ++each) {
      const update& next = updates_[each % capacity];
      // No compare-and-swap is queued, so the expected value is not read.
      apply_atomic(next.shown->base + place_of(next.at), type, op, &next.operand, &next.operand, nullptr);
      tell_watchers(*next.shown->owners_board, next.at);
    }
  });
  return nullptr;
}

}  // namespace corbel::rt::comm
