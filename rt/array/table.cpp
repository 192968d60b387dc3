// Growing the ownership table, and handing out its slots.
#include "rt/array/table.hpp"

#include <fmt/core.h>

#include <mutex>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::array {
namespace {

struct slot_pool {
  std::mutex mutex;  // also for growing the table
  std::vector<std::uint32_t> vacant;
  std::uint32_t used = 0;
  std::uint64_t last_generation = 0;
};

// Never destroyed: an array with static storage may end after it would be.
slot_pool& slots = *new slot_pool;

}  // namespace

constinit std::array<std::atomic<shelf*>, max_locales> shelves{};

array_entry& entry_for(const array_name& name) {
  // Loads are relaxed under the lock. Stores release, for find_array.
  const std::lock_guard hold(slots.mutex);
  std::atomic<shelf*>& entries = shelves[name.creator % max_locales];
  if (entries.load(std::memory_order_relaxed) == nullptr) entries.store(new shelf, std::memory_order_release);
  const std::size_t index = shelf::chunk_of(name.slot);
  std::atomic<array_entry*>& chunk = entries.load(std::memory_order_relaxed)->chunks[index];
  if (chunk.load(std::memory_order_relaxed) == nullptr) {
    chunk.store(new array_entry[shelf::first_chunk << index], std::memory_order_release);
  }
  return chunk.load(std::memory_order_relaxed)[name.slot - shelf::first_slot_of(index)];
}

array_name new_name(site_id made_at) {
  slot_pool& pool = slots;
  const std::lock_guard hold(pool.mutex);
  if (pool.vacant.empty()) {
    // Room for every slot, so that giving one back never allocates.
    if (pool.vacant.capacity() <= pool.used) pool.vacant.reserve(2 * (std::size_t{pool.used} + 1));
    pool.vacant.push_back(pool.used++);
  }
  const std::uint32_t slot = pool.vacant.back();
  pool.vacant.pop_back();
  return {static_cast<std::uint32_t>(process.locale), slot, ++pool.last_generation, telemetry::site_of(made_at).hash};
}

void give_back_slot(const array_name& name) noexcept {
  const std::lock_guard hold(slots.mutex);
  slots.vacant.push_back(name.slot);
}

std::string describe_array(site_id made_at) {
  return fmt::format("array \"{}\"", printable(telemetry::site_of(made_at).name));
}

corbel_status fail_not_alive(const array_name& name, site_id used_at) noexcept {
  return guarded([&] {
    if (name.generation == 0) {
      return fail(CORBEL_BAD_ARGUMENT, fmt::format("an array that was moved from, or a ref to no array, was used at {}",
                                                   telemetry::describe_site(used_at)));
    }
    const site_id made_at = telemetry::find_site(name.site_hash).value_or(telemetry::other_sites);
    return fail(
        CORBEL_USE_AFTER_SCOPE,
        fmt::format("{} was used after its scope ended\n  created at {}, used at {}\n"
                    "  A ref or slice does not keep an array alive. Join the task before the array's scope ends.",
                    describe_array(made_at), telemetry::describe_site(made_at), telemetry::describe_site(used_at)));
  });
}

}  // namespace corbel::rt::array
