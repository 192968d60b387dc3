// What a locale does with each kind of message.
//
// A handler runs on whichever thread polls, beside other handlers and beside tasks. It never blocks, runs none of the
// program's code, and sends with outbox::post alone. If it throws, the request is refused with that error.
#pragma once

#include "rt/comm/message.hpp"

namespace corbel::rt::comm {

void handle_spawn(const message& arrived);
void handle_put(const message& arrived);
void handle_get(const message& arrived);
void handle_fetch_add(const message& arrived);
void handle_describe_segment(const message& arrived);
void handle_barrier(const message& arrived);

}  // namespace corbel::rt::comm
