// The ownership tables: what this locale knows of its local arrays, and of every other array of the job.
#pragma once

#include <corbel/abi/array.h>

#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "rt/array/finder.hpp"
#include "rt/array/layout.hpp"
#include "rt/comm/name_table.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::array {

using telemetry::site_id;

// What a corbel_array holds. That of a local array has this bit in its generation.
using array_name = comm::global_name;
constexpr std::uint64_t local_bit = std::uint64_t{1} << 63U;
// While an array is resident on GPUs, its records have this bit too. So its own name finds nothing, and no access needs
// a test of its own to refuse elements that may be stale.
constexpr std::uint64_t resident_bit = std::uint64_t{1} << 62U;

inline array_name name_of(const corbel_array& handle) noexcept { return std::bit_cast<array_name>(handle); }
inline corbel_array handle_of(const array_name& name) noexcept { return std::bit_cast<corbel_array>(name); }
inline bool is_local(const array_name& name) noexcept { return (name.generation & local_bit) != 0; }
inline bool was_made_here(const array_name& name) noexcept {
  return name.creator == static_cast<std::uint32_t>(process.locale);
}
inline bool is_foreign(const array_name& name) noexcept { return is_local(name) && !was_made_here(name); }

struct array_record {
  std::atomic<std::uint64_t> generation{0};    // 0 while no array is here
  mutable std::atomic<std::int32_t> users{0};  // loops and transfers
  std::atomic<site_id> first_user{telemetry::unknown_site};

  // Constant while the array lives.
  site_id site = telemetry::unknown_site;  // where it was made, with its name
  std::size_t element_bytes = 0;
  const corbel_object_type* objects = nullptr;  // null if the elements are plain
  std::byte* part = nullptr;                    // this locale's elements, all built; null if there is none
  std::size_t part_bytes = 0;
};

struct local_record : array_record {
  std::size_t rank = 0;
  by_dimension<corbel_range> indices{};  // last >= first

  // The slot's own, from array to array.
  std::uint32_t slot = 0;
  std::uint64_t generations = 0;
  local_record* next_spare = nullptr;
};

struct halo_state;

// What this locale knows of an array's exposure. Readers go by the first step and writers wait for the second, so no
// write can reach a reader that has not been told. An array without a halo starts at the end.
enum class exposure : std::uint8_t { none, begun, complete };

struct spread_record : array_record {
  layout indices{};  // without strides
  corbel_object_type own_objects{};
  std::vector<corbel_gptr> parts;         // by locale
  std::vector<std::size_t> cell_offsets;  // bytes into the owner's part, in row-major order; empty if all are zero
  element_finder finder;
  std::shared_ptr<halo_state> halo;
  std::atomic<exposure> exposed{exposure::complete};
};

[[gnu::visibility("hidden")]] extern constinit comm::name_table<local_record> local_arrays;
[[gnu::visibility("hidden")]] extern constinit comm::name_table<spread_record> spread_arrays;

// Null unless the array lives and this locale has a record of it.
inline array_record* find_array(const array_name& name) noexcept {
  return is_local(name) ? static_cast<array_record*>(local_arrays.find(name)) : spread_arrays.find(name);
}

inline array_name resident_name(array_name name) noexcept {
  name.generation |= resident_bit;
  return name;
}

// For a call that touches no element, and so may be given a resident array.
inline array_name name_in_force(const corbel_array& handle) noexcept {
  const array_name resident = resident_name(name_of(handle));
  return find_array(resident) != nullptr ? resident : name_of(handle);
}

// For a name that `find_array` did not find, and that is not foreign.
[[noreturn, gnu::cold]] void throw_not_alive(const array_name& name, site_id used_at);

// `array "grid"`.
std::string describe_array(site_id made_at);

// A failure whose message goes on with where the array was made and used, and then the remedy if there is one.
failure misuse_of(const array_record& array, site_id used_at, corbel_status status, std::string_view problem,
                  std::string_view remedy = {});

}  // namespace corbel::rt::array
