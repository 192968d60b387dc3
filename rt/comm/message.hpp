// Messages: what locales say to each other, in one packet or in many.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "rt/comm/transport.hpp"

namespace corbel::rt::comm {

// The part of this layer that a message is for. Each has verbs of its own.
enum class message_kind : std::uint8_t { answer, call, access, batch, team, fabric };

// Names a request until its answer comes. Zero for a message that has no answer.
using ticket = std::uint64_t;

// Starts every packet.
struct message_header {
  std::uint32_t from;
  message_kind kind;
  std::uint8_t verb;
  std::uint16_t is_fragment;
  ticket request;
};

// Follows the header in each packet of a message that needs more than one.
struct fragment_header {
  std::uint64_t message;  // unique among its sender's
  std::uint64_t total;
  std::uint64_t offset;
};

constexpr std::size_t max_whole_bytes = max_packet_bytes - sizeof(message_header);
constexpr std::size_t max_fragment_bytes = max_whole_bytes - sizeof(fragment_header);

// A message that has arrived. Its bytes last until its handler returns.
struct message {
  message_header header;
  std::string_view payload;
  std::string* storage = nullptr;  // holds the payload, if that came in fragments
  bool too_large = false;          // there was no memory for the payload, which is then empty

  [[nodiscard]] int from() const noexcept { return static_cast<int>(header.from); }
  [[nodiscard]] std::string keep() const { return storage != nullptr ? std::move(*storage) : std::string(payload); }
};

}  // namespace corbel::rt::comm
