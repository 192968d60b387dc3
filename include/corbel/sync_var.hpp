// A variable that is full or empty, and makes tasks wait until it is the one that they need.
#pragma once

#include <corbel/sync.hpp>
#include <optional>
#include <utility>

namespace corbel {
inline namespace v1 {

template <class T>
class sync_var : detail::pinned {
 public:
  // Empty.
  sync_var() noexcept = default;
  // Full.
  explicit sync_var(T value) { write(std::move(value)); }

  // Waits until it is empty, and leaves it full.
  void write(T value, site where = std::source_location::current()) { store(CORBEL_EMPTY, value, where); }
  // Waits until it is full, and leaves it empty.
  T read(site where = std::source_location::current()) { return *take(CORBEL_FOREVER, where); }
  // Waits until it is full, and leaves it so.
  T peek(site where = std::source_location::current()) {
    const claim held(*this, CORBEL_FULL, CORBEL_FOREVER, where);
    return *value_;
  }

  // If the time runs out, `value` has not been moved from.
  template <class Value = T>
  bool write_for(Value&& value, detail::time_limit auto limit, site where = std::source_location::current()) {
    const claim held(*this, CORBEL_EMPTY, detail::to_timeout(limit), where);
    if (held) value_.emplace(std::forward<Value>(value));
    return static_cast<bool>(held);
  }
  std::optional<T> read_for(detail::time_limit auto limit, site where = std::source_location::current()) {
    return take(detail::to_timeout(limit), where);
  }

  // Leave it full, and empty, whatever it was.
  void overwrite(T value, site where = std::source_location::current()) {
    store(CORBEL_EMPTY | CORBEL_FULL, value, where);
  }
  void reset(site where = std::source_location::current()) noexcept {
    const claim held(*this, CORBEL_EMPTY | CORBEL_FULL, CORBEL_FOREVER, where);
    value_.reset();
  }

 private:
  // Leaves the state as the value then is, also if T throws.
  class claim : detail::pinned {
   public:
    claim(sync_var& of, int wanted, corbel_timeout timeout, site where) noexcept
        : of_(of), held_(corbel_full_empty_claim(&of.state_, wanted, timeout, where.handle()) != 0) {}
    ~claim() {
      if (held_) corbel_full_empty_release(&of_.state_, of_.value_ ? CORBEL_FULL : CORBEL_EMPTY);
    }
    explicit operator bool() const noexcept { return held_; }

   private:
    sync_var& of_;
    bool held_;
  };

  void store(int wanted, T& value, site where) {
    const claim held(*this, wanted, CORBEL_FOREVER, where);
    value_.emplace(std::move(value));
  }

  std::optional<T> take(corbel_timeout timeout, site where) {
    const claim held(*this, CORBEL_FULL, timeout, where);
    if (!held) return std::nullopt;
    std::optional<T> taken(std::move(value_));
    value_.reset();
    return taken;
  }

  corbel_full_empty state_{};
  std::optional<T> value_;
};

}  // namespace v1
}  // namespace corbel
