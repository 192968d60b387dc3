// One aggregated put to memory that this process has mapped.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstring>

#include "rt/base/sanitizer.hpp"
#include "rt/comm/access/word.hpp"

namespace corbel::rt::comm {

// Unlike a single put it ends with no fence: there is one for each batch or flush.
inline void store_item(std::byte* target, const void* source, std::size_t bytes) noexcept {
  if (is_whole(target, bytes)) [[likely]] {
    sanitizer::release(target);
    // Release: whoever sees it also sees the earlier puts, so a flag can publish data.
    store_whole<std::memory_order_release>(target, source, bytes);
  } else {
    order_plain_accesses();
    std::memmove(target, source, bytes);
  }
}

}  // namespace corbel::rt::comm
