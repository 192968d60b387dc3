// The transport within a host, and the memory that it lets locales share.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "rt/base/cpu.hpp"
#include "rt/boot/protocol.hpp"
#include "rt/comm/transport.hpp"

namespace corbel::rt::comm {

// Throws a failure. Once in a process.
std::unique_ptr<transport> open_shm(const boot::identity& who, listener above);

// A new mapping of a near peer's segment, or nothing if that cannot be shared.
// This and `board_of` may block the task at their first use of a peer, so the caller holds no lock.
std::span<std::byte> map_peer_segment(int peer, std::uint32_t id);

// What a locale tells the near ones without a message. It starts as zeros.
struct notice_board {
  alignas(cache_line) std::atomic<std::uint32_t> word_watchers;
  alignas(cache_line) std::array<std::atomic<std::uint64_t>, 16> watched_buckets;
};

// For a near locale, this one included. Null if the peer is gone, which ends the job.
notice_board* board_of(int locale) noexcept;

}  // namespace corbel::rt::comm
