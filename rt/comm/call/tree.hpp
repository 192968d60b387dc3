// The tree down which a call spreads over a range of locales.
#pragma once

#include <cstdint>

#include "rt/comm/call/remote.hpp"

namespace corbel::rt::comm {

// The locales of the range are ranked from the caller, if it is one of them, and wrap around. A subtree is a run of
// ranks. Its first rank is its root, and the rest is cut into at most `fan_out` runs of nearly equal length.
//
//   0 <= begin <= end <= count, and 0 <= rotation < count
struct subtree {
  std::int32_t first_locale;
  std::int32_t count;
  std::int32_t rotation;
  std::int32_t begin;
  std::int32_t end;

  static constexpr subtree whole(int first_locale, int count, int caller) noexcept {
    const bool is_member = caller >= first_locale && caller - first_locale < count;
    return {first_locale, count, is_member ? caller - first_locale : 0, 0, count};
  }

  [[nodiscard]] constexpr bool is_valid(int locales) const noexcept {
    return first_locale >= 0 && count > 0 && count <= locales - first_locale && rotation >= 0 && rotation < count &&
           begin >= 0 && begin < end && end <= count;
  }

  [[nodiscard]] constexpr int root() const noexcept { return first_locale + (rotation + begin) % count; }
  [[nodiscard]] constexpr subtree without_root() const noexcept { return run(begin + 1, end); }

  // The runs into which all of these ranks are cut.
  [[nodiscard]] constexpr int parts() const noexcept { return end - begin < fan_out ? end - begin : fan_out; }
  [[nodiscard]] constexpr subtree part(int index) const noexcept {
    return run(begin + (end - begin) * index / parts(), begin + (end - begin) * (index + 1) / parts());
  }

 private:
  [[nodiscard]] constexpr subtree run(int from, int to) const noexcept {
    return {first_locale, count, rotation, from, to};
  }
};

}  // namespace corbel::rt::comm
