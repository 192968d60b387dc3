// Atomics on mapped memory that wait a little, while their cache lines are fetched.
//
// A locked instruction waits for its line alone, so random updates would otherwise miss the cache one at a time.
// A prefetch in turn waits for its page walk, and only those that stand close together overlap. So they go in bursts.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "rt/comm/access/windows.hpp"
#include "rt/comm/aggregate/arrays.hpp"
#include "rt/comm/aggregate/format.hpp"

namespace corbel::rt::comm {

// All that are in it have one form, want no result, and are on one array or on none.
//
//   applied_ <= fetched_ <= pushed_ <= fetched_ + burst, and fetched_ <= applied_ + burst
class update_queue {
 public:
  // `element` may be null, here and in `restart`.
  [[nodiscard]] bool is_for(run_form form, const array_element* element) const noexcept {
    if (element == nullptr) return form == form_ && generation_ == nullptr;
    return form == form_ && generation_ == element->generation && array_.generation == element->array->generation;
  }
  // It must be empty.
  void restart(run_form form, const array_element* element) noexcept {
    form_ = form;
    generation_ = element != nullptr ? element->generation : nullptr;
    if (element != nullptr) array_ = *element->array;
  }

  [[nodiscard]] bool is_empty() const noexcept { return pushed_ == applied_; }
  [[nodiscard]] bool is_full() const noexcept { return pushed_ - fetched_ == burst; }

  void push(const window& shown, corbel_gptr at, const void* operand, std::size_t bytes) noexcept {
    update& next = updates_[pushed_++ % capacity];
    next.shown = &shown;
    next.at = at;
    copy_item(&next.operand, operand, bytes);
  }

  // Both return an error if the array has gone, and then only drop the updates.
  error_ptr apply_some() noexcept { return advance_to(fetched_); }
  error_ptr apply_all() noexcept { return advance_to(pushed_); }

 private:
  static constexpr std::size_t burst = 32;
  static constexpr std::size_t capacity = 2 * burst;

  struct update {
    corbel_gptr at;
    const window* shown;
    std::uint64_t operand;
  };

  // Fetches the lines of all that have been pushed, and applies those before `end`.
  error_ptr advance_to(std::size_t end) noexcept;

  run_form form_;
  const std::atomic<std::uint64_t>* generation_ = nullptr;
  global_name array_{};
  std::size_t pushed_ = 0;
  std::size_t fetched_ = 0;
  std::size_t applied_ = 0;
  std::array<update, capacity> updates_{};
};

}  // namespace corbel::rt::comm
