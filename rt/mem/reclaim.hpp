// Getting free blocks out of the caches and back to jemalloc, where any size can reuse their pages.
#pragma once

#include <cstdint>

#include "rt/mem/depot.hpp"
#include "rt/mem/ledger.hpp"

namespace corbel::rt::mem {

void drain(depot& spare) noexcept;

// Drains what no thread has needed since the call before, and returns its bytes. For the janitor.
std::uint64_t drain_unneeded() noexcept;

// Before `bytes` are taken from jemalloc: if they would raise the peak while the depots hold much, drains some.
void drain_before_growth(std::uint64_t bytes) noexcept;

// Drains all that the calling thread can reach, which leaves only other threads' stacks.
void drain_all() noexcept;

std::uint64_t bytes_in_depots() noexcept;
ledger::amount amount_in_stacks() noexcept;

// Free memory that has not gone back to the system, given the dirty pages of the arenas.
std::uint64_t retained_bytes(std::uint64_t dirty) noexcept;

}  // namespace corbel::rt::mem
