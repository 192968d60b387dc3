// The ownership table: what this locale knows of every array of the job.
#pragma once

#include <corbel/abi/array.h>

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "rt/array/distribution.hpp"
#include "rt/comm/name_table.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::array {

using telemetry::site_id;

// What a corbel_array holds.
using array_name = comm::global_name;

inline array_name name_of(const corbel_array& handle) noexcept { return std::bit_cast<array_name>(handle); }

struct array_entry {
  std::atomic<std::uint64_t> generation{0};  // 0 while no array is here
  std::atomic<std::int64_t> running_loops{0};

  // Constant while the array lives.
  distribution layout{};
  std::size_t element_bytes = 0;
  site_id site = telemetry::unknown_site;  // where it was made, with its name
  std::byte* part = nullptr;               // this locale's elements; null if it owns none
  std::vector<corbel_gptr> parts;          // every locale's
};

[[gnu::visibility("hidden")]] extern constinit comm::name_table<array_entry> arrays;

// Null unless the array lives.
inline array_entry* find_array(const array_name& name) noexcept { return arrays.find(name); }

// For a name that `find_array` did not find.
corbel_status fail_not_alive(const array_name& name, site_id used_at) noexcept;

// `array "grid"`.
std::string describe_array(site_id made_at);

}  // namespace corbel::rt::array
