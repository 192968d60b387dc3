// Finding the record of the unwind tables that describes an address.
#pragma once

#include <cstdint>

namespace corbel::rt::telemetry {

// The compiler's own search also knows code that was registered at run time. Once there is any, it takes a lock, which
// the code that a signal has interrupted may hold.
enum class may_lock : bool { no, yes };

struct unwind_record {
  const std::uint8_t* start = nullptr;  // null if there is none
  std::uintptr_t function = 0;
};

// That of the last function that starts at or before the address, which may have ended before it.
unwind_record find_unwind_record(std::uintptr_t address, may_lock locking) noexcept;

}  // namespace corbel::rt::telemetry
