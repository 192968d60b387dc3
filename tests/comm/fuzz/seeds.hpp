// The messages that locale 0 has really received, which the fuzzer damages.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rt/comm/message.hpp"
#include "tests/comm/fuzz/confine.hpp"

namespace corbel::fuzz {

// The packets of one message.
using input = std::vector<std::string>;
// One list for each kind and verb; none is empty.
using corpus = std::vector<std::vector<input>>;

// A tap.
void record(rt::comm::assembler& in, std::string_view packet);
bool is_recorded(rt::comm::message_kind kind, std::uint8_t verb);
// Once nothing is recorded any more.
corpus take_seeds();

// Asks the handlers which kinds and verbs they know, so one that is added without a workload fails the fuzzer.
void require_every_verb_in(const corpus& seeds);

}  // namespace corbel::fuzz
