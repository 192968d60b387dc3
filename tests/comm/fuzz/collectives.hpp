// The fuzzer's part for teams. Both calls are made on every locale.
#pragma once

#include <cstdint>

namespace corbel::fuzz {

// A handler only files a team's message, and the member's task reads it. So these are damaged while a member waits.
void damage_collectives(std::uint64_t rounds, std::uint64_t seed);

// Has each verb of the teams sent to locale 0, which records.
void meet_in_every_way();

}  // namespace corbel::fuzz
