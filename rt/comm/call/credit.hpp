// Flow control for calls that become tasks. Without it, a locale whose workers are busy would queue all that came.
//
// A sender may have one window of bytes at each peer that the peer has not started. The peer gives credit back as it
// starts them, not as they end: so tasks that wait for each other can be any number, and never deadlock on credit.
#pragma once

#include <cstddef>

#include "rt/comm/message.hpp"
#include "rt/telemetry/sites.hpp"

namespace corbel::rt::comm {

void open_credit();

// Blocks the task while the window is full. One message may overdraw it, so any size gets through.
void take_credit(int peer, std::size_t message_bytes, telemetry::site_id site) noexcept;

// For each message that took credit, once it has started or was refused. Never blocks.
void return_credit(int peer, std::size_t message_bytes) noexcept;

void handle_credit(const message& arrived);

}  // namespace corbel::rt::comm
