// Access to this locale's memory on another's behalf. The kernel tries an address outside the heap, so a bad one is an
// error for the locale that used it, and no crash of the one that owns it. Each call throws a failure for that.
#pragma once

#include <corbel/abi/gptr.h>

#include <cstddef>

#include "rt/comm/access/section.hpp"

namespace corbel::rt::comm {

// The address of an aligned word that this CPU may then use.
std::byte* checked_word(corbel_gptr at, std::size_t bytes, bool writes);

void write_own(corbel_gptr target, const char* source, std::size_t bytes);
void read_own(char* target, corbel_gptr source, std::size_t bytes);

// For a section or an index_list whose remote side starts at `start`. A write leaves `packed` as it is.
template <class Layout>
void copy_own_runs(corbel_gptr start, const Layout& layout, run_range runs, char* packed, bool writes);

}  // namespace corbel::rt::comm
