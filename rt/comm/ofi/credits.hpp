// Flow control between the two ends. A provider that gets a message for which no buffer is posted may keep it in memory
// of its own, without limit; so a locale sends only as far as its peer has confirmed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "rt/comm/transport.hpp"

namespace corbel::rt::comm {

// An audit's question or answer has an `audit_note` in place of a packet, and neither costs nor carries credit.
enum class wire_kind : std::uint16_t { traffic, question, answer };

// Precedes each packet. With nothing after it, it only returns credit, and costs none.
struct wire_header {
  std::uint64_t key;
  std::uint32_t from;
  std::uint16_t credit;  // packets from the receiver that the sender has dealt with, since it last said so
  wire_kind kind;
};

constexpr std::size_t max_wire_bytes = sizeof(wire_header) + max_packet_bytes;

// How many packets may be on their way from one locale to another. It shrinks as the job grows, so that what all
// together can send to one stays the same up to 512 locales.
constexpr std::uint32_t credit_window(int locales) noexcept {
  return static_cast<std::uint32_t>(std::clamp(4096 / locales, 8, 64));
}

// One locale's account with one peer:
//   own `left` + packets on their way + the peer's `owed` + credit on its way back == window.
// Credit goes back with any packet, or by itself once half the window is owed. A sender that has none left therefore
// gets some as soon as the peer has dealt with what is on its way.
struct credit_account {
  std::uint32_t left = 0;
  std::uint32_t owed = 0;
};

}  // namespace corbel::rt::comm
