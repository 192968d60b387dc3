// Real operations, whose packets are the fuzzer's seeds.
#pragma once

#include "tests/comm/fuzz/confine.hpp"

namespace corbel::fuzz {

// On every locale, with its own. Returns when each can ask for the others'.
void share_playgrounds(playgrounds own);

// Makes each kind of request of `locale` once, and returns how many failed or had a wrong result. Those that are
// `large` need many packets.
int make_requests(int locale, bool large);

// On every locale: one of them ends a wait of locale 0.
void wake_a_watcher();

// One round trip to each other locale, so that no backlog grows.
void keep_pace();

}  // namespace corbel::fuzz
