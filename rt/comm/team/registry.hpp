// Finding a locale's record for a handle that is the same on many locales, without a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"

namespace corbel::rt::comm::teams {

// An id that no other call gives on any locale: at least max_locales, and below 2^63.
inline std::uint64_t fresh_id() noexcept {
  static constinit std::atomic<std::uint64_t> made{0};
  // Relaxed: only the number matters.
  return (made.fetch_add(1, std::memory_order_relaxed) + 1) * max_locales + static_cast<std::uint64_t>(process.locale);
}

struct registered {
  // Zero while the record is spare. Finding the record acquires it, so whoever has found it may read it relaxed.
  std::atomic<std::uint64_t> id{0};
  registered* next = nullptr;  // fixed before others can see the record
};

// Records are used again but never freed, so a stale handle finds another id and never freed memory.
template <class Record>
class registry {
 public:
  [[nodiscard]] Record* find(std::uint64_t id) const noexcept { return id != 0 ? in_chain(chain_of(id), id) : nullptr; }

  // Unless there is a record with that id, has `fill` prepare one.
  template <class Fill>
  Record& add(std::uint64_t id, Fill fill) {
    const std::lock_guard hold(mutex_);
    if (Record* const known = find(id)) return *known;
    Record* record = in_chain(chain_of(id), 0);
    if (record == nullptr) {
      record = new Record;
      // Relaxed: only holders of the lock write it. Release: publishes `next`.
      record->next = chains_[chain_of(id)].load(std::memory_order_relaxed);
      chains_[chain_of(id)].store(record, std::memory_order_release);
    }
    fill(*record);
    sanitizer::release(record);
    // Release: publishes what `fill` wrote.
    record->id.store(id, std::memory_order_release);
    return *record;
  }

  // Calls `visit(id, record)` for each in use. It takes no lock, so only a record's atomics may be read.
  template <class Visit>
  void for_each(Visit visit) const {
    // Acquire, both times: as in `in_chain`.
    for (const std::atomic<registered*>& chain : chains_) {
      for (const registered* each = chain.load(std::memory_order_acquire); each != nullptr; each = each->next) {
        if (const std::uint64_t id = each->id.load(std::memory_order_acquire))
          visit(id, *static_cast<const Record*>(each));
      }
    }
  }

  void remove(Record& record) noexcept {
    const std::lock_guard hold(mutex_);
    // Relaxed: the lock orders it before the record's next use.
    record.id.store(0, std::memory_order_relaxed);
  }

 private:
  static constexpr unsigned chain_bits = 9;

  static constexpr std::size_t chain_of(std::uint64_t id) noexcept {
    return id * 0x9e3779b97f4a7c15 >> (64 - chain_bits);
  }

  [[nodiscard]] Record* in_chain(std::size_t chain, std::uint64_t id) const noexcept {
    // Acquire, both times: pairs with the releases in `add`.
    for (registered* each = chains_[chain].load(std::memory_order_acquire); each != nullptr; each = each->next) {
      if (each->id.load(std::memory_order_acquire) != id) continue;
      auto* const found = static_cast<Record*>(each);
      sanitizer::acquire(found);
      return found;
    }
    return nullptr;
  }

  std::array<std::atomic<registered*>, std::size_t{1} << chain_bits> chains_{};
  std::mutex mutex_;
};

}  // namespace corbel::rt::comm::teams
