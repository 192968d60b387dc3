// Tasks that are parked until a word changes, and how a writer on this host finds them.
//
// Words fall into buckets. A locale's notice board has the number of its watchers, and a bit for each bucket that has
// some. A watcher enters its bucket, sets both, and then reads its word; a writer writes the word, and then reads both.
// All of that is sequentially consistent, so the watcher sees the write or the writer sees the watcher.
//
// A writer on another locale clears the bit and sends a message, for which the owner sets the bit again and then reads
// the bucket's words. So one message is under way for each bucket at most, and it covers the writes that found no bit.
#pragma once

#include <corbel/abi/atomic.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "rt/comm/shm/shm.hpp"
#include "rt/task/waiter.hpp"

namespace corbel::rt::comm {

constexpr std::size_t watch_buckets = 64 * std::tuple_size_v<decltype(notice_board::watched_buckets)>;

[[gnu::cold]] void wake_watchers_of(corbel_gptr word) noexcept;
void wake_watchers_in(std::size_t bucket) noexcept;

// After this CPU has written the word with sequential consistency, or with a full fence since. Never blocks, so a
// handler may call it. `board` is the owner's.
inline void tell_watchers(const notice_board& board, corbel_gptr word) noexcept {
  if (board.word_watchers.load(std::memory_order_seq_cst) != 0) [[unlikely]]
    wake_watchers_of(word);
}
void tell_watchers(corbel_gptr word) noexcept;

// What a task waits for. Values are kept as keys, whose unsigned order is that of the word's type.
class word_condition {
 public:
  // The type is an integer, the comparison is known, and the word is aligned.
  word_condition(const void* word, corbel_type type, corbel_comparison comparison, const void* value) noexcept;

  [[nodiscard]] const void* word() const noexcept { return word_; }
  [[nodiscard]] std::uint64_t read_key() const noexcept;
  [[nodiscard]] bool is_met_by(std::uint64_t key) const noexcept;
  void store_value(std::uint64_t key, void* value) const noexcept;

 private:
  [[nodiscard]] std::uint64_t sign_bit() const noexcept;

  std::byte* word_;
  std::uint64_t value_key_ = 0;
  bool is_wide_;
  bool is_signed_;
  std::uint8_t accepted_;  // bit 0: below the value; 1: equal to it; 2: above it
};

// One task's stay in a bucket, on that task's stack.
class watcher {
 public:
  watcher(const word_condition& awaited, telemetry::site_id site) noexcept;
  watcher(const watcher&) = delete;
  watcher& operator=(const watcher&) = delete;
  ~watcher() { leave(); }

  // False if the deadline came before `wake`, or before a writer found the condition met.
  bool park_until(clock::time_point deadline) noexcept { return woken_.park_until(deadline); }
  // From any thread. Does nothing the second time.
  void wake() noexcept;

  // Leaves the bucket. Returns the key with which a writer found the condition met, or else the word's present one.
  std::uint64_t leave() noexcept;

 private:
  friend void wake_watchers_in(std::size_t bucket) noexcept;
  void unlink() noexcept;

  const word_condition& awaited_;
  std::size_t bucket_;
  task::waiter woken_;

  // Guarded by the bucket's lock. Whoever takes the watcher out of the bucket may signal it, and holds the lock for
  // that.
  watcher* next_ = nullptr;
  watcher** link_ = nullptr;  // what points here; null once it is out
  bool is_met_ = false;
  std::uint64_t met_by_ = 0;
};

}  // namespace corbel::rt::comm
