// The host's side of a reduction.
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <cstring>
#include <limits>
#include <type_traits>

namespace corbel::rt::gpu {

// Calls `use` with a zero of that type.
template <class Use>
void with_number(corbel_type type, Use use) {
  switch (type) {
    case CORBEL_INT32:
      return use(std::int32_t{});
    case CORBEL_UINT32:
      return use(std::uint32_t{});
    case CORBEL_INT64:
      return use(std::int64_t{});
    case CORBEL_UINT64:
      return use(std::uint64_t{});
    case CORBEL_FLOAT32:
      return use(float{});
    default:
      return use(double{});
  }
}

inline void store_identity(const corbel_gpu_reduction& into) noexcept {
  with_number(into.type, [&]<class T>(T identity) {
    using limits = std::numeric_limits<T>;
    if (into.op == CORBEL_MIN) identity = limits::has_infinity ? limits::infinity() : limits::max();
    if (into.op == CORBEL_MAX) identity = limits::has_infinity ? -limits::infinity() : limits::lowest();
    std::memcpy(into.result, &identity, sizeof identity);
  });
}

inline void fold(const corbel_gpu_reduction& into, const void* partial) noexcept {
  with_number(into.type, [&]<class T>(T total) {
    T next;
    std::memcpy(&total, into.result, sizeof total);
    std::memcpy(&next, partial, sizeof next);
    if (into.op != CORBEL_ADD) {
      if (into.op == CORBEL_MIN ? next < total : total < next) total = next;
    } else if constexpr (std::is_integral_v<T>) {
      __builtin_add_overflow(total, next, &total);
    } else {
      total += next;
    }
    std::memcpy(into.result, &total, sizeof total);
  });
}

}  // namespace corbel::rt::gpu
