// The messages by which a locale has another access its own memory.
#pragma once

#include <corbel/abi/gptr.h>
#include <corbel/abi/number.h>

#include <cstddef>
#include <cstdint>

#include "rt/comm/message.hpp"

namespace corbel::rt::comm {

enum class access_verb : std::uint8_t {
  //                request                                                answer
  put,           // corbel_gptr, data
  get,           // corbel_gptr, the bytes as a uint64_t                   data
  atomic,        // atomic_order                                           the old value
  put_signal,    // atomic_order, corbel_gptr, data
  put_strided,   // corbel_gptr, section::describe, data
  get_strided,   // corbel_gptr, section::describe                         data
  put_indexed,   // corbel_gptr, index_list::describe, data
  get_indexed,   // corbel_gptr, index_list::describe                      data
  wake_watchers  // a bucket as a uint32_t                                 (none is sent)
};

// A value of four bytes is in the first four of its field.
struct atomic_order {
  corbel_gptr target;
  corbel_type type;
  corbel_op op;
  std::uint64_t operand;
  std::uint64_t expected;
};

// The most data and indices in one message. With all that describes them they fit one packet, so the owner assembles
// nothing, and holds no more of a long transfer than the packets in its inbox.
constexpr std::size_t chunk_bytes = 15 * 1024;
constexpr std::size_t most_description_bytes = 512;
static_assert(chunk_bytes + most_description_bytes <= max_whole_bytes);

}  // namespace corbel::rt::comm
