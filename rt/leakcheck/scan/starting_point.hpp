// What the scanning thread itself still holds.
#pragma once

#include <array>
#include <cstdint>

namespace corbel::rt::leakcheck {

// The state of the frame that asked for the scan. The frames that serve it lie over those of functions that have
// returned, such as main, and their unused words would keep those functions' lost blocks reachable.
struct starting_point {
  std::uintptr_t sp = 0;
  std::array<std::uintptr_t, 19> registers{};  // those that a call preserves
  bool is_exiting = false;
};

// The outermost caller of `exit`, if there is one. Otherwise the caller of the function at `entry`. Its `sp` is 0
// on a processor whose registers are not known here.
starting_point find_starting_point(const void* entry, const void* exit) noexcept;

}  // namespace corbel::rt::leakcheck
