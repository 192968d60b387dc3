// Atomic operations by this CPU, on a word that it has mapped. All are sequentially consistent, as the ABI promises.
#pragma once

#include <corbel/abi/number.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "rt/base/sanitizer.hpp"
#include "rt/comm/access/word.hpp"

namespace corbel::rt::comm {

// Zero for an unknown type.
constexpr std::size_t size_of(corbel_type type) noexcept {
  if (type == CORBEL_INT64 || type == CORBEL_UINT64 || type == CORBEL_FLOAT64) return 8;
  return type == CORBEL_INT32 || type == CORBEL_UINT32 || type == CORBEL_FLOAT32 ? 4 : 0;
}

constexpr bool is_atomic_on(corbel_op op, corbel_type type) noexcept {
  if (size_of(type) == 0 || op < CORBEL_ADD || op > CORBEL_COMPARE_SWAP || op == CORBEL_MULTIPLY) return false;
  const bool bitwise = op == CORBEL_AND || op == CORBEL_OR || op == CORBEL_XOR;
  return !bitwise || (type != CORBEL_FLOAT32 && type != CORBEL_FLOAT64);
}

// Returns the old value.
template <class T>
T apply_to(std::atomic_ref<T> word, corbel_op op, const void* operand, const void* expected) noexcept {
  if (op == CORBEL_LOAD) return word.load();
  const T given = value_at<T>(operand);
  if (op == CORBEL_ADD) return word.fetch_add(given);
  if (op == CORBEL_STORE) return word.exchange(given);
  if constexpr (std::is_integral_v<T>) {
    if (op == CORBEL_AND) return word.fetch_and(given);
    if (op == CORBEL_OR) return word.fetch_or(given);
    if (op == CORBEL_XOR) return word.fetch_xor(given);
  }
  T seen = op == CORBEL_COMPARE_SWAP ? value_at<T>(expected) : word.load();
  if (op == CORBEL_COMPARE_SWAP) {
    word.compare_exchange_strong(seen, given);
  } else {
    while ((op == CORBEL_MIN ? given < seen : seen < given) && !word.compare_exchange_weak(seen, given)) {
    }
  }
  return seen;
}

// `is_atomic_on(op, type)` holds, and `target` is aligned for the type. `before` may be null. `operand` is read unless
// it is a load, and `expected` only by a compare-and-swap.
inline void apply_atomic(std::byte* target, corbel_type type, corbel_op op, const void* operand, const void* expected,
                         void* before) noexcept {
  const auto as = [&]<class T>(std::type_identity<T> /*type*/) {
    const T old = apply_to(word_at<T>(target), op, operand, expected);
    if (before != nullptr) std::memcpy(before, &old, sizeof old);
  };
  sanitizer::release(target);
  switch (type) {
    case CORBEL_INT64:
      as(std::type_identity<std::int64_t>());
      break;
    case CORBEL_UINT64:
      as(std::type_identity<std::uint64_t>());
      break;
    case CORBEL_INT32:
      as(std::type_identity<std::int32_t>());
      break;
    case CORBEL_UINT32:
      as(std::type_identity<std::uint32_t>());
      break;
    case CORBEL_FLOAT64:
      as(std::type_identity<double>());
      break;
    default:
      as(std::type_identity<float>());
  }
  sanitizer::acquire(target);
}

}  // namespace corbel::rt::comm
