// The janitor: a thread that gives retained memory back to the system, and sleeps for good once there is none.
#pragma once

#include <cstdint>

namespace corbel::rt::mem::janitor {

// A program that never has this much to give back never gets the thread.
constexpr std::uint64_t worth_waking_for = std::uint64_t{512} << 10U;

// Call after adding to a depot or to the ledger's unpurged bytes. One load if the janitor is awake.
void wake() noexcept;

// Ends the thread. It is not started again.
void stop() noexcept;

}  // namespace corbel::rt::mem::janitor
