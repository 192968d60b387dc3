// A queue between tasks, first in, first out, for any number of senders and receivers.
#pragma once

#include <corbel/sync.hpp>
#include <cstdint>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

namespace corbel {
inline namespace v1 {

template <class T>
class channel : detail::pinned {
 public:
  // It holds any number of values.
  channel() = default;
  // Senders wait while it holds that many.
  explicit channel(std::integral auto capacity)
      : capacity_(detail::checked_count(static_cast<std::int64_t>(capacity), 1,
                                        "a channel's capacity is from 1 to 2^63 - 1. For no limit, give none.")) {}

  // Each returns false if the channel is closed, or stayed full; `value` has then not been moved from.
  template <class Value = T>
  bool send(Value&& value, site where = std::source_location::current()) {
    return send_for(std::forward<Value>(value), std::chrono::hours::max(), where);
  }
  template <class Value = T>
  bool try_send(Value&& value) {
    return send_for(std::forward<Value>(value), std::chrono::hours::zero());
  }
  template <class Value = T>
  bool send_for(Value&& value, detail::time_limit auto limit, site where = std::source_location::current()) {
    std::unique_lock hold(mutex_);
    if (!has_room_.wait_for(hold, limit, [&] { return closed_ || values_.size() < capacity_; }, where) || closed_)
      return false;
    pass_on_if_it_throws(has_room_, [&] { values_.emplace_back(std::forward<Value>(value)); });
    has_value_.notify_one();
    return true;
  }

  // Each returns nothing if the channel is closed and drained, or stayed empty.
  std::optional<T> receive(site where = std::source_location::current()) {
    return receive_for(std::chrono::hours::max(), where);
  }
  std::optional<T> try_receive() { return receive_for(std::chrono::hours::zero()); }
  std::optional<T> receive_for(detail::time_limit auto limit, site where = std::source_location::current()) {
    std::optional<T> oldest;
    std::unique_lock hold(mutex_);
    has_value_.wait_for(hold, limit, [&] { return closed_ || !values_.empty(); }, where);
    if (values_.empty()) return oldest;
    pass_on_if_it_throws(has_value_, [&] { oldest.emplace(std::move(values_.front())); });
    values_.pop_front();
    has_room_.notify_one();
    return oldest;
  }

  // Wakes all who wait. What was sent before can still be received.
  void close() noexcept {
    const std::lock_guard hold(mutex_);
    closed_ = true;
    has_value_.notify_all();
    has_room_.notify_all();
  }

 private:
  // A task that was woken and then fails to use its turn must not leave the next one asleep.
  template <class Step>
  static void pass_on_if_it_throws(condition_variable& turn, Step step) {
    try {
      step();
    } catch (...) {
      turn.notify_one();
      throw;
    }
  }

  mutex mutex_;
  condition_variable has_value_;
  condition_variable has_room_;
  std::deque<T> values_;
  std::uint64_t capacity_ = UINT64_MAX;
  bool closed_ = false;
};

}  // namespace v1
}  // namespace corbel
