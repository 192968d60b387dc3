// The ledger: how much the heap holds of what jemalloc gives out, against the locale's limit. Only slow paths come
// here.
#pragma once

#include <cstddef>
#include <cstdint>

namespace corbel::rt::mem::ledger {

struct amount {
  std::uint64_t bytes = 0;   // of blocks, live or cached
  std::uint64_t charge = 0;  // the same with their part of the side table: what counts against the limit
};

amount of_blocks(std::size_t size_class, std::size_t count) noexcept;
amount of_direct(std::size_t bytes, std::size_t alignment) noexcept;

void set_limit(std::uint64_t bytes) noexcept;
std::uint64_t limit() noexcept;

// Adds `wanted` if that keeps the charge within the limit plus `allowance`. If freed pages could then take resident
// memory past the limit, discards them first. Follow with `confirm` once jemalloc has given it, or else `cancel`.
constexpr std::uint64_t unlimited = UINT64_MAX;
bool reserve(amount wanted, std::uint64_t allowance = 0) noexcept;
void confirm() noexcept;
void cancel(amount reserved) noexcept;

// For blocks that have gone back to jemalloc.
void release(amount freed) noexcept;

std::uint64_t held() noexcept;
std::uint64_t charged() noexcept;
std::uint64_t peak() noexcept;

// Discards every freed page.
void purge() noexcept;

// Asks jemalloc, which takes some tens of microseconds, for the bytes of freed pages that are still resident.
std::uint64_t measure_dirty() noexcept;

// Sends the gauges to the telemetry page.
void publish(std::uint64_t retained) noexcept;

}  // namespace corbel::rt::mem::ledger
