// Waiting for another locale to change a word of this one's. <corbel/abi/atomic.h> has the contract.
#pragma once

#include <corbel/abi/atomic.h>

#include <chrono>
#include <concepts>
#include <corbel/detail/atomics.hpp>
#include <corbel/detail/timeout.hpp>
#include <corbel/error.hpp>
#include <corbel/site.hpp>
#include <optional>
#include <source_location>
#include <type_traits>

namespace corbel {
inline namespace v1 {

// The word is on the left.
enum class comparison : corbel_comparison {
  equal = CORBEL_EQUAL,
  not_equal = CORBEL_NOT_EQUAL,
  less = CORBEL_LESS,
  less_equal = CORBEL_LESS_EQUAL,
  greater = CORBEL_GREATER,
  greater_equal = CORBEL_GREATER_EQUAL
};

// Blocks the task until the word compares so, and returns the value that did.
template <std::integral T>
T wait_word(const T* word, comparison is, std::type_identity_t<T> value, site where = std::source_location::current()) {
  T seen;
  detail::check(corbel_wait_word(word, detail::atomic_type_of<T>(), static_cast<corbel_comparison>(is), &value,
                                 CORBEL_FOREVER, &seen, where.handle()));
  return seen;
}

// Nothing if the time ran out.
template <std::integral T, class Rep, class Period>
[[nodiscard]] std::optional<T> wait_word_for(const T* word, comparison is, std::type_identity_t<T> value,
                                             std::chrono::duration<Rep, Period> limit,
                                             site where = std::source_location::current()) {
  T seen;
  const corbel_status status = corbel_wait_word(word, detail::atomic_type_of<T>(), static_cast<corbel_comparison>(is),
                                                &value, detail::to_timeout(limit), &seen, where.handle());
  if (status == CORBEL_TIMED_OUT) return std::nullopt;
  detail::check(status);
  return seen;
}

}  // namespace v1
}  // namespace corbel
