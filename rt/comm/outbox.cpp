// A message that fits one packet and finds room goes at once. Any other is queued, and pollers send it bit by bit.
#include "rt/comm/outbox.hpp"

#include <algorithm>
#include <array>
#include <cassert>
#include <string>
#include <utility>

#include "rt/base/bytes.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/shortage.hpp"
#include "rt/task/waiter.hpp"

namespace corbel::rt::comm {
namespace {

// For each peer, so that one large message keeps no poller for long.
constexpr int packets_per_flush = 32;

void let_go(std::shared_ptr<const void>& owner) noexcept {
  if (owner) sanitizer::release(owner.get());
  owner.reset();
}

}  // namespace

// On the stack of a sender that waits, or else on the heap.
struct outbox::parcel {
  parcel(envelope where, pieces all) noexcept : to(where), total(size_of(all)) {
    std::ranges::copy(all, payload.begin());
  }

  envelope to;
  std::array<std::string_view, max_pieces> payload;
  std::uint64_t total;
  std::uint64_t sent = 0;
  std::uint64_t number = 0;
  parcel* next = nullptr;
  task::waiter* sender = nullptr;
  std::string copy;
  std::shared_ptr<const void> owner;
};

outbox::outbox(const ways& all, int locale, int locales)
    : ways_(all), locale_(static_cast<std::uint32_t>(locale)), queues_(static_cast<std::size_t>(locales)) {
  waiting_.reserve(queues_.size());
}

void outbox::send(envelope to, pieces payload, telemetry::site_id site) noexcept {
  if (try_whole(to, payload)) return;
  task::waiter gone("room to send a message", site);
  parcel late(to, payload);
  late.sender = &gone;
  enqueue(late);
  gone.wait();
}

void outbox::post(envelope to, pieces payload, std::shared_ptr<const void> owner) noexcept {
  if (try_whole(to, payload)) return let_go(owner);
  constexpr std::string_view problem = "there is no memory to send a message";
  auto late = insist(problem, [&] { return std::make_unique<parcel>(to, payload); });
  const pieces copied = owner ? payload.first(1) : payload;
  insist(problem, [&] { late->copy.resize(size_of(copied)); });
  gather(copied, late->copy.data());
  std::fill_n(late->payload.begin(), copied.size(), std::string_view());
  late->payload[0] = late->copy;
  late->owner = std::move(owner);
  enqueue(*late.release());
}

bool outbox::try_whole(envelope to, pieces payload) noexcept {
  assert(payload.size() <= max_pieces);
  // Whatever a peer does because of this message may come back here, by a path that ThreadSanitizer cannot see.
  sanitizer::release_always(&ways_);
  if (size_of(payload) > max_whole_bytes) return false;
  const message_header header{locale_, to.kind, to.verb, 0, to.request};
  return ways_.to(to.peer).try_send(to.peer, {bytes_of(header), payload});
}

bool outbox::try_next_packet(parcel& next) noexcept {
  const bool split = next.total > max_whole_bytes;
  const message_header header{locale_, next.to.kind, next.to.verb, static_cast<std::uint16_t>(split), next.to.request};
  const fragment_header place{next.number, next.total, next.sent};
  std::array<std::string_view, 1 + max_pieces> rest{split ? bytes_of(place) : ""};

  const std::uint64_t bytes = split ? std::min<std::uint64_t>(next.total - next.sent, max_fragment_bytes) : next.total;
  std::uint64_t to_skip = next.sent;
  std::uint64_t to_take = bytes;
  for (std::size_t index = 0; index < max_pieces; ++index) {
    const std::uint64_t skipped = std::min<std::uint64_t>(to_skip, next.payload[index].size());
    rest[1 + index] = next.payload[index].substr(skipped, to_take);
    to_skip -= skipped;
    to_take -= rest[1 + index].size();
  }
  if (!ways_.to(next.to.peer).try_send(next.to.peer, {bytes_of(header), rest})) return false;
  next.sent += bytes;
  return true;
}

void outbox::enqueue(parcel& late) noexcept {
  bool was_idle = false;
  transport& way = ways_.to(late.to.peer);
  {
    const std::lock_guard hold(mutex_);
    const auto peer = static_cast<std::size_t>(late.to.peer);
    queue& line = queues_[peer];
    late.number = ++parcels_made_;
    was_idle = waiting_.empty();
    if (line.first == nullptr) waiting_.push_back(peer);
    (line.first == nullptr ? line.first : line.last->next) = &late;
    line.last = &late;
    // Relaxed: the interruption publishes it to the progress thread.
    has_backlog_.store(true, std::memory_order_relaxed);
  }
  if (was_idle) way.interrupt();
}

bool outbox::flush_backlog() noexcept {
  const std::unique_lock hold(mutex_, std::try_to_lock);
  if (!hold) return false;
  bool moved = false;
  for (const std::size_t peer : waiting_) {
    queue& line = queues_[peer];
    for (int packets = 0; packets < packets_per_flush && line.first != nullptr; ++packets) {
      if (!try_next_packet(*line.first)) break;
      moved = true;
      if (line.first->sent != line.first->total) continue;
      parcel* const done = std::exchange(line.first, line.first->next);
      if (done->sender != nullptr) {
        done->sender->signal();
      } else {
        let_go(done->owner);
        delete done;
      }
    }
  }
  std::erase_if(waiting_, [&](std::size_t peer) { return queues_[peer].first == nullptr; });
  // The transport hands out its room in this order, so each peer gets its turn at the front.
  if (moved && !waiting_.empty()) std::rotate(waiting_.begin(), waiting_.begin() + 1, waiting_.end());
  // Relaxed: written under the lock only.
  has_backlog_.store(!waiting_.empty(), std::memory_order_relaxed);
  return moved;
}

}  // namespace corbel::rt::comm
