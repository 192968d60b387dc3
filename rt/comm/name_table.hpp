// Names for things that exist on every locale, and each locale's entries for them.
//
// The locale that creates a thing gives it one of its own slots, so no agreement is needed, and a generation that it
// never uses again. Entries are never freed. So a stale name always finds an entry, and finds another generation in it.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "rt/base/process.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

struct global_name {
  std::uint32_t creator;
  std::uint32_t slot;
  std::uint64_t generation;  // never 0
  std::uint64_t site_hash;   // finds where the thing was made when its entry has gone to another
};

// An Entry has an atomic `generation`, which is 0 while nothing is in it. A table has static storage, and is never
// destroyed, since what it names may have static storage too.
template <class Entry>
class name_table {
 public:
  // Null unless the thing lives. Acquire, on each step: it pairs with the store that published what it leads to.
  Entry* find(const global_name& name) noexcept {
    shelf* const entries = std::atomic_ref(shelves_[name.creator % max_locales]).load(std::memory_order_acquire);
    if (entries == nullptr || name.generation == 0) return nullptr;
    const std::size_t chunk = chunk_of(name.slot);
    Entry* const first = (*entries)[chunk].load(std::memory_order_acquire);
    if (first == nullptr) return nullptr;
    Entry& entry = first[name.slot - first_slot_of(chunk)];
    return entry.generation.load(std::memory_order_acquire) == name.generation ? &entry : nullptr;
  }

  // The entry for the name's slot, whatever is in it. Throws without memory.
  Entry& entry_for(const global_name& name) {
    // Loads are relaxed under the lock. Stores release, for `find`.
    const std::lock_guard hold(mutex_);
    const std::atomic_ref entries(shelves_[name.creator % max_locales]);
    if (entries.load(std::memory_order_relaxed) == nullptr) entries.store(new shelf{}, std::memory_order_release);
    const std::size_t index = chunk_of(name.slot);
    std::atomic<Entry*>& chunk = (*entries.load(std::memory_order_relaxed))[index];
    if (chunk.load(std::memory_order_relaxed) == nullptr) {
      chunk.store(new Entry[first_chunk << index], std::memory_order_release);
    }
    return chunk.load(std::memory_order_relaxed)[name.slot - first_slot_of(index)];
  }

  // On the creator. Throws without memory.
  global_name new_name(telemetry::site_id made_at) {
    const std::lock_guard hold(mutex_);
    if (vacant_ == nullptr) vacant_ = new std::vector<std::uint32_t>;
    if (vacant_->empty()) {
      // Room for every slot, so that giving one back never allocates.
      if (vacant_->capacity() <= used_) vacant_->reserve(2 * (std::size_t{used_} + 1));
      vacant_->push_back(used_++);
    }
    const std::uint32_t slot = vacant_->back();
    vacant_->pop_back();
    return {static_cast<std::uint32_t>(process.locale), slot, ++last_generation_, telemetry::site_of(made_at).hash};
  }

  // On the creator, once no locale has the thing.
  void give_back(const global_name& name) noexcept {
    const std::lock_guard hold(mutex_);
    vacant_->push_back(name.slot);
  }

 private:
  // One creator's entries, in chunks that double in size so that they never move.
  using shelf = std::array<std::atomic<Entry*>, 29>;
  static constexpr std::uint64_t first_chunk = 16;
  static std::size_t chunk_of(std::uint32_t slot) noexcept { return std::bit_width(slot / first_chunk + 1) - 1U; }
  static std::uint64_t first_slot_of(std::size_t chunk) noexcept { return (first_chunk << chunk) - first_chunk; }

  std::array<shelf*, max_locales> shelves_{};
  std::mutex mutex_;
  std::vector<std::uint32_t>* vacant_ = nullptr;
  std::uint32_t used_ = 0;
  std::uint64_t last_generation_ = 0;
};

}  // namespace corbel::rt::comm
