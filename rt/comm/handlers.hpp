// What a locale does with each kind of message.
//
// A handler runs on whichever thread polls, beside other handlers and beside tasks. It never blocks, runs the program's
// code only inside a handler_section, and sends with outbox::post alone. It checks every length, index and verb. If it
// throws, the request is refused with that error.
#pragma once

#include "rt/comm/message.hpp"

namespace corbel::rt::comm {

// True while this thread is inside one of these.
extern constinit thread_local bool is_handling_message;

void handle_call(const message& arrived);
void handle_access(const message& arrived);
void handle_batch(const message& arrived);
void handle_team(const message& arrived);
void handle_fabric(const message& arrived);

}  // namespace corbel::rt::comm
