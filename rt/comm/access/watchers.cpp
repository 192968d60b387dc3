// The buckets of watchers.
#include "rt/comm/access/watchers.hpp"

#include <array>
#include <bit>
#include <mutex>

#include "rt/base/bytes.hpp"
#include "rt/base/spin_lock.hpp"
#include "rt/comm/access/atomic_word.hpp"
#include "rt/comm/access/wire.hpp"
#include "rt/comm/address.hpp"
#include "rt/comm/network.hpp"

namespace corbel::rt::comm {
namespace {

struct watch_bucket {
  spin_lock lock;
  watcher* newest = nullptr;
};

constinit std::array<watch_bucket, watch_buckets> buckets_of_watchers;

// By place, since locales map a segment at different addresses. The two halves of 8 bytes share a bucket.
std::size_t bucket_of(corbel_gptr word) noexcept {
  static_assert(std::has_single_bit(watch_buckets));
  return (place_of(word) / 8 * 0x9e3779b97f4a7c15) >> (64 - std::countr_zero(watch_buckets));
}

struct bucket_bit {
  bucket_bit(notice_board& board, std::size_t bucket) noexcept
      : word(board.watched_buckets[bucket / 64]), mask(std::uint64_t{1} << bucket % 64) {}

  // Sequentially consistent: see the header.
  [[nodiscard]] bool is_set() const noexcept { return (word.load() & mask) != 0; }
  void set() const noexcept { word.fetch_or(mask); }
  // True for the one caller that has changed it.
  bool clear() const noexcept { return (word.fetch_and(~mask) & mask) != 0; }

  std::atomic<std::uint64_t>& word;
  std::uint64_t mask;
};

notice_board& own_board() noexcept { return *board_of(process.locale); }

}  // namespace

void tell_watchers(corbel_gptr word) noexcept {
  if (const notice_board* const board = board_of(static_cast<int>(locale_of(word)))) tell_watchers(*board, word);
}

void wake_watchers_of(corbel_gptr word) noexcept {
  const auto owner = static_cast<int>(locale_of(word));
  notice_board* const board = board_of(owner);
  if (board == nullptr) return;
  // A pointer from corbel_gptr_on may name a word of the heap by its address.
  if (segment_id_of(word) == outside_heap) word = to_global(reinterpret_cast<const void*>(place_of(word)));
  const auto bucket = static_cast<std::uint32_t>(bucket_of(word));
  const bucket_bit watched(*board, bucket);
  if (!watched.is_set()) return;
  if (owner == process.locale) return wake_watchers_in(bucket);
  if (!watched.clear()) return;
  net().out.post({owner, message_kind::access, static_cast<std::uint8_t>(access_verb::wake_watchers)},
                 std::array{bytes_of(bucket)});
}

void wake_watchers_in(std::size_t bucket) noexcept {
  const std::lock_guard hold(buckets_of_watchers[bucket].lock);
  watcher* each = buckets_of_watchers[bucket].newest;
  if (each != nullptr) bucket_bit(own_board(), bucket).set();
  // A watcher takes the lock before it goes, so it is still there after its signal.
  for (; each != nullptr; each = each->next_) {
    each->met_by_ = each->awaited_.read_key();
    if (!each->awaited_.is_met_by(each->met_by_)) continue;
    each->is_met_ = true;
    each->unlink();
    each->woken_.signal();
  }
}

word_condition::word_condition(const void* word, corbel_type type, corbel_comparison comparison,
                               const void* value) noexcept
    : word_(static_cast<std::byte*>(const_cast<void*>(word))),
      is_wide_(size_of(type) == 8),
      is_signed_(type == CORBEL_INT32 || type == CORBEL_INT64),
      accepted_(std::array<std::uint8_t, 6>{0b010, 0b101, 0b001, 0b011, 0b100,
                                            0b110}[static_cast<std::size_t>(comparison - CORBEL_EQUAL)]) {
  value_key_ = (is_wide_ ? value_at<std::uint64_t>(value) : value_at<std::uint32_t>(value)) ^ sign_bit();
}

std::uint64_t word_condition::sign_bit() const noexcept {
  return is_signed_ ? std::uint64_t{1} << (is_wide_ ? 63U : 31U) : 0;
}

std::uint64_t word_condition::read_key() const noexcept {
  // Sequentially consistent: see the header.
  return (is_wide_ ? word_at<std::uint64_t>(word_).load() : word_at<std::uint32_t>(word_).load()) ^ sign_bit();
}

bool word_condition::is_met_by(std::uint64_t key) const noexcept {
  const int order = static_cast<int>(key >= value_key_) + static_cast<int>(key > value_key_);
  return (accepted_ >> order & 1) != 0;
}

void word_condition::store_value(std::uint64_t key, void* value) const noexcept {
  const std::uint64_t wide = key ^ sign_bit();
  const auto narrow = static_cast<std::uint32_t>(wide);
  is_wide_ ? std::memcpy(value, &wide, sizeof wide) : std::memcpy(value, &narrow, sizeof narrow);
}

watcher::watcher(const word_condition& awaited, telemetry::site_id site) noexcept
    : awaited_(awaited), bucket_(bucket_of(to_global(awaited.word()))), woken_("a word to change", site) {
  watch_bucket& home = buckets_of_watchers[bucket_];
  const std::lock_guard hold(home.lock);
  next_ = home.newest;
  if (next_ != nullptr) next_->link_ = &next_;
  link_ = &home.newest;
  home.newest = this;
  bucket_bit(own_board(), bucket_).set();
  own_board().word_watchers.fetch_add(1);
}

// Leaves `next_` as it is, for a walk that is under way.
void watcher::unlink() noexcept {
  *link_ = next_;
  if (next_ != nullptr) next_->link_ = link_;
  link_ = nullptr;
  if (buckets_of_watchers[bucket_].newest == nullptr) bucket_bit(own_board(), bucket_).clear();
  // Relaxed: a count that is too high for a while only costs a writer a look at the bits.
  own_board().word_watchers.fetch_sub(1, std::memory_order_relaxed);
}

void watcher::wake() noexcept {
  const std::lock_guard hold(buckets_of_watchers[bucket_].lock);
  if (link_ == nullptr) return;
  unlink();
  woken_.signal();
}

std::uint64_t watcher::leave() noexcept {
  const std::lock_guard hold(buckets_of_watchers[bucket_].lock);
  if (link_ != nullptr) unlink();
  return is_met_ ? met_by_ : awaited_.read_key();
}

}  // namespace corbel::rt::comm
