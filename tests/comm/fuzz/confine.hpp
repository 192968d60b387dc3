// A message with the job's key may rightly write to any address, run any function and ask for any amount of memory.
// These limits keep such effects harmless. Each applies after the runtime's own checks, and none looks at a length that
// the runtime could check.
#pragma once

#include <corbel/abi/gptr.h>

#include <atomic>
#include <cstddef>
#include <string_view>

#include "rt/comm/assembler.hpp"

namespace corbel::fuzz {

constexpr std::size_t playground_bytes = std::size_t{64} << 10U;
// While a packet is injected, a larger allocation fails.
constexpr std::size_t largest_allocation = std::size_t{48} << 10U;

// The memory that messages may touch. Each lies before an inaccessible page.
struct playgrounds {
  corbel_gptr in_heap;  // a whole segment
  corbel_gptr outside_heap;
};

playgrounds make_playgrounds();

enum class stage : unsigned char {
  free,
  learning,  // the functions that messages name now are harmless whatever their argument
  confined   // no other function runs, and only the playgrounds are this locale's memory
};
extern std::atomic<stage> present_stage;

// Unless it is null, each packet that arrives goes here instead of to `deliver`.
extern std::atomic<void (*)(rt::comm::assembler& in, std::string_view packet)> tap;

// The assembler's `add`, on a copy that has no spare bytes, so that AddressSanitizer sees a read past its end.
void deliver(rt::comm::assembler& in, std::string_view packet);

// Ends the job unless it holds.
void require(bool holds, std::string_view what);

// As if a transport had received it.
void inject(rt::comm::assembler& in, std::string_view packet);

}  // namespace corbel::fuzz
