// What a transport does: it carries short messages, reliably but in any order, and gives access to peers' heaps.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "rt/base/thread.hpp"
#include "rt/boot/protocol.hpp"
#include "rt/mem/segment.hpp"
#include "rt/task/waiter.hpp"

namespace corbel::rt::comm {

constexpr std::size_t max_packet_bytes = 16 * 1024 - 8;

// Bytes that are sent as if they stood one after the other.
using pieces = std::span<const std::string_view>;

inline std::size_t size_of(pieces all) noexcept {
  std::size_t bytes = 0;
  for (const std::string_view piece : all) bytes += piece.size();
  return bytes;
}

inline void gather(pieces all, void* target) noexcept {
  auto* next = static_cast<char*>(target);
  for (const std::string_view piece : all) next += piece.copy(next, piece.size());
}

// What a transport calls in the layer above. Neither may block, and both may run on several threads at once.
struct listener {
  // The bytes are valid until it returns. It may send.
  void (*received)(std::string_view packet) noexcept;
  // A packet that was accepted will never arrive.
  void (*unreachable)(int peer, std::string_view why) noexcept;
};

// A read or write of a peer's registered segment.
struct transfer {
  bool writes;
  int peer;
  std::uint64_t key;
  std::uint64_t offset;
  void* local;
  std::size_t bytes;
  task::waiter done;            // signalled once the bytes have arrived, at whichever end
  const char* fault = nullptr;  // or once this says why they will not
};

// Any thread may make any call, unless it says otherwise. A peer is never this locale.
class transport {
 public:
  transport() = default;
  transport(const transport&) = delete;
  transport& operator=(const transport&) = delete;
  virtual ~transport() = default;

  // At the start, every locale's `address` is given to every `meet`, by locale.
  [[nodiscard]] virtual std::string address() const = 0;
  virtual void meet(std::span<const std::string> addresses) = 0;

  // Takes a copy of at most max_packet_bytes. False if there is no room now.
  virtual bool try_send(int peer, pieces packet) noexcept = 0;

  // Delivers some of what has arrived, and moves transfers on. True if it found anything.
  virtual bool poll() noexcept = 0;

  // For one thread. Returns when `poll` may find something, at `deadline`, or for no reason.
  virtual void sleep(clock::time_point deadline) noexcept = 0;
  // Ends the present sleep, or else the next.
  virtual void interrupt() noexcept = 0;

  // A new mapping of a peer's segment, or nothing if this transport cannot map it.
  virtual std::span<std::byte> map_segment(int /*peer*/, std::uint32_t /*id*/) { return {}; }

  // The key for transfers to one of this locale's segments, or nothing if this transport has no transfers.
  virtual std::optional<std::uint64_t> register_segment(const mem::segment& /*own*/) { return std::nullopt; }
  // False if there is no room now.
  virtual bool try_start(transfer& /*what*/) noexcept { return false; }

  // Gives back what the system lent. The object stays, and a late `poll` finds nothing.
  virtual void close() noexcept = 0;
  // As `close`, for the child of a fork, in which no other thread exists and locks may be held for ever.
  virtual void detach() noexcept = 0;
};

// Each throws a failure.
std::unique_ptr<transport> open_shm(const boot::identity& who, listener above);
std::unique_ptr<transport> open_ofi(const boot::identity& who, listener above);

}  // namespace corbel::rt::comm
