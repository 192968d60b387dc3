// The way from a packet to its handler.
#pragma once

#include <string_view>

#include "rt/comm/assembler.hpp"
#include "rt/comm/message.hpp"

namespace corbel::rt::comm {

// Runs the message's handler. If that throws, a request is refused; for any other message the exception comes out.
void dispatch(const message& arrived);

// What a transport does with each packet. A message that cannot be handled or refused is dropped, with a warning.
void take_packet(assembler& in, std::string_view packet) noexcept;

}  // namespace corbel::rt::comm
