// The tree down which a call spreads over a range of locales. It enters each host once.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "rt/base/hosts.hpp"
#include "rt/comm/call/remote.hpp"

namespace corbel::rt::comm {

// The locales of the range are ranked host by host, from the caller's host and within that from the caller. A subtree
// is a run of ranks, and its first is its root.
//
//   0 <= begin <= end <= count
struct subtree {
  std::int32_t first_locale;
  std::int32_t count;
  std::int32_t caller;  // need not be in the range
  std::int32_t begin;
  std::int32_t end;

  static constexpr subtree whole(int first_locale, int count, int caller) noexcept {
    return {first_locale, count, caller, 0, count};
  }

  [[nodiscard]] constexpr bool is_valid(int locales) const noexcept {
    return first_locale >= 0 && count > 0 && count <= locales - first_locale && caller >= 0 && caller < locales &&
           begin >= 0 && begin < end && end <= count;
  }
  [[nodiscard]] constexpr subtree run(int from, int to) const noexcept {
    return {first_locale, count, caller, from, to};
  }
};

// Whom one locale sends to.
class children {
 public:
  struct child {
    int locale;
    subtree targets;
  };

  // `sender` is the root of `targets`, or is outside the range and calls all of it.
  children(const host_map& layout, const subtree& targets, int sender);

  [[nodiscard]] bool sender_is_root() const noexcept { return sender_is_root_; }
  [[nodiscard]] std::span<const child> all() const noexcept { return std::span(children_).first(count_); }

 private:
  std::array<child, fan_out> children_{};
  std::size_t count_ = 0;
  bool sender_is_root_;
};

}  // namespace corbel::rt::comm
