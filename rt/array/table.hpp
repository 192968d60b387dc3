// The ownership table: what this locale knows of every array of the job.
//
// The locale that creates an array gives it one of its own slots, so no agreement is needed, and a generation that it
// never uses again. Entries are never freed. So a stale name always finds an entry, and finds another generation in it.
#pragma once

#include <corbel/abi/array.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "rt/array/distribution.hpp"
#include "rt/base/process.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::array {

using telemetry::site_id;

// What a corbel_array holds.
struct array_name {
  std::uint32_t creator;
  std::uint32_t slot;
  std::uint64_t generation;  // never 0
  std::uint64_t site_hash;   // finds the array's name and line when its entry has gone to another
};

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

// One creator's entries, in chunks that double in size so that they never move.
struct shelf {
  static constexpr std::uint64_t first_chunk = 16;
  std::array<std::atomic<array_entry*>, 29> chunks{};

  static std::size_t chunk_of(std::uint32_t slot) noexcept { return std::bit_width(slot / first_chunk + 1) - 1U; }
  static std::uint64_t first_slot_of(std::size_t chunk) noexcept { return (first_chunk << chunk) - first_chunk; }
};

extern constinit std::array<std::atomic<shelf*>, max_locales> shelves;

// Null unless the array lives. Acquire, on each step: it pairs with the store that published what it leads to.
inline array_entry* find_array(const array_name& name) noexcept {
  const shelf* const entries = shelves[name.creator % max_locales].load(std::memory_order_acquire);
  if (entries == nullptr || name.generation == 0) return nullptr;
  const std::size_t chunk = shelf::chunk_of(name.slot);
  array_entry* const first = entries->chunks[chunk].load(std::memory_order_acquire);
  if (first == nullptr) return nullptr;
  array_entry& entry = first[name.slot - shelf::first_slot_of(chunk)];
  return entry.generation.load(std::memory_order_acquire) == name.generation ? &entry : nullptr;
}

// The entry for the name's slot, whatever is in it. Throws without memory.
array_entry& entry_for(const array_name& name);

// On the creator. A slot is given back once no locale has the array.
array_name new_name(site_id made_at);
void give_back_slot(const array_name& name) noexcept;

// For a name that `find_array` did not find.
corbel_status fail_not_alive(const array_name& name, site_id used_at) noexcept;

// `array "grid"`.
std::string describe_array(site_id made_at);

}  // namespace corbel::rt::array
