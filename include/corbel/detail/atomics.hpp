// The atomics of a global_ptr and of an array_ref. <corbel/abi/atomic.h> has the contracts.
#pragma once

#include <corbel/abi/atomic.h>

#include <corbel/error.hpp>
#include <corbel/site.hpp>
#include <corbel/transfer.hpp>
#include <source_location>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class T>
constexpr corbel_type atomic_type_of() noexcept {
  static_assert(std::is_arithmetic_v<T> && (sizeof(T) == 4 || sizeof(T) == 8),
                "corbel: atomics work on integers and floats of 32 or 64 bits. Use such a type, or get and put.");
  if (std::is_unsigned_v<T>) return sizeof(T) == 4 ? CORBEL_UINT32 : CORBEL_UINT64;
  if (std::is_integral_v<T>) return sizeof(T) == 4 ? CORBEL_INT32 : CORBEL_INT64;
  return sizeof(T) == 4 ? CORBEL_FLOAT32 : CORBEL_FLOAT64;
}

// `At` is what picks the word: nothing for a pointer, a position for an array. `Self::atomic` makes the C call.
template <class Self, class T, class... At>
class atomics {
  using word = std::remove_cv_t<T>;

 public:
  // These block, and return the old value.
  [[nodiscard]] word load(At... at, site where = std::source_location::current()) const {
    return fetch<CORBEL_LOAD>(at..., nullptr, nullptr, where);
  }
  word exchange(At... at, word value, site where = std::source_location::current()) const {
    return fetch<CORBEL_STORE>(at..., &value, nullptr, where);
  }
  word compare_swap(At... at, word expected, word desired, site where = std::source_location::current()) const {
    return fetch<CORBEL_COMPARE_SWAP>(at..., &desired, &expected, where);
  }
  word fetch_add(At... at, word operand, site where = std::source_location::current()) const {
    return fetch<CORBEL_ADD>(at..., &operand, nullptr, where);
  }
  word fetch_min(At... at, word operand, site where = std::source_location::current()) const {
    return fetch<CORBEL_MIN>(at..., &operand, nullptr, where);
  }
  word fetch_max(At... at, word operand, site where = std::source_location::current()) const {
    return fetch<CORBEL_MAX>(at..., &operand, nullptr, where);
  }
  word fetch_and(At... at, word operand, site where = std::source_location::current()) const {
    return fetch<CORBEL_AND>(at..., &operand, nullptr, where);
  }
  word fetch_or(At... at, word operand, site where = std::source_location::current()) const {
    return fetch<CORBEL_OR>(at..., &operand, nullptr, where);
  }
  word fetch_xor(At... at, word operand, site where = std::source_location::current()) const {
    return fetch<CORBEL_XOR>(at..., &operand, nullptr, where);
  }

  // These block, and have no result.
  void store(At... at, word operand, site where = std::source_location::current()) const {
    store(blocking_t{}, at..., operand, where);
  }
  void add(At... at, word operand, site where = std::source_location::current()) const {
    add(blocking_t{}, at..., operand, where);
  }
  void min(At... at, word operand, site where = std::source_location::current()) const {
    min(blocking_t{}, at..., operand, where);
  }
  void max(At... at, word operand, site where = std::source_location::current()) const {
    max(blocking_t{}, at..., operand, where);
  }
  void bit_and(At... at, word operand, site where = std::source_location::current()) const {
    bit_and(blocking_t{}, at..., operand, where);
  }
  void bit_or(At... at, word operand, site where = std::source_location::current()) const {
    bit_or(blocking_t{}, at..., operand, where);
  }
  void bit_xor(At... at, word operand, site where = std::source_location::current()) const {
    bit_xor(blocking_t{}, at..., operand, where);
  }

  // The same, `nonblocking` or `unordered`.
  auto store(completion auto how, At... at, word operand, site where = std::source_location::current()) const {
    return apply<CORBEL_STORE>(how, at..., &operand, nullptr, nullptr, where);
  }
  auto add(completion auto how, At... at, word operand, site where = std::source_location::current()) const {
    return apply<CORBEL_ADD>(how, at..., &operand, nullptr, nullptr, where);
  }
  auto min(completion auto how, At... at, word operand, site where = std::source_location::current()) const {
    return apply<CORBEL_MIN>(how, at..., &operand, nullptr, nullptr, where);
  }
  auto max(completion auto how, At... at, word operand, site where = std::source_location::current()) const {
    return apply<CORBEL_MAX>(how, at..., &operand, nullptr, nullptr, where);
  }
  auto bit_and(completion auto how, At... at, word operand, site where = std::source_location::current()) const {
    return apply<CORBEL_AND>(how, at..., &operand, nullptr, nullptr, where);
  }
  auto bit_or(completion auto how, At... at, word operand, site where = std::source_location::current()) const {
    return apply<CORBEL_OR>(how, at..., &operand, nullptr, nullptr, where);
  }
  auto bit_xor(completion auto how, At... at, word operand, site where = std::source_location::current()) const {
    return apply<CORBEL_XOR>(how, at..., &operand, nullptr, nullptr, where);
  }
  auto compare_swap(completion auto how, At... at, word expected, word desired,
                    site where = std::source_location::current()) const {
    return apply<CORBEL_COMPARE_SWAP>(how, at..., &desired, &expected, nullptr, where);
  }

  // `before` holds the old value once the operation is complete.
  auto load(completion auto how, At... at, word& before, site where = std::source_location::current()) const {
    return apply<CORBEL_LOAD>(how, at..., nullptr, nullptr, &before, where);
  }
  auto exchange(completion auto how, At... at, word value, word& before,
                site where = std::source_location::current()) const {
    return apply<CORBEL_STORE>(how, at..., &value, nullptr, &before, where);
  }
  auto compare_swap(completion auto how, At... at, word expected, word desired, word& before,
                    site where = std::source_location::current()) const {
    return apply<CORBEL_COMPARE_SWAP>(how, at..., &desired, &expected, &before, where);
  }
  auto fetch_add(completion auto how, At... at, word operand, word& before,
                 site where = std::source_location::current()) const {
    return apply<CORBEL_ADD>(how, at..., &operand, nullptr, &before, where);
  }
  auto fetch_min(completion auto how, At... at, word operand, word& before,
                 site where = std::source_location::current()) const {
    return apply<CORBEL_MIN>(how, at..., &operand, nullptr, &before, where);
  }
  auto fetch_max(completion auto how, At... at, word operand, word& before,
                 site where = std::source_location::current()) const {
    return apply<CORBEL_MAX>(how, at..., &operand, nullptr, &before, where);
  }
  auto fetch_and(completion auto how, At... at, word operand, word& before,
                 site where = std::source_location::current()) const {
    return apply<CORBEL_AND>(how, at..., &operand, nullptr, &before, where);
  }
  auto fetch_or(completion auto how, At... at, word operand, word& before,
                site where = std::source_location::current()) const {
    return apply<CORBEL_OR>(how, at..., &operand, nullptr, &before, where);
  }
  auto fetch_xor(completion auto how, At... at, word operand, word& before,
                 site where = std::source_location::current()) const {
    return apply<CORBEL_XOR>(how, at..., &operand, nullptr, &before, where);
  }

 private:
  friend Self;
  constexpr atomics() noexcept = default;

  template <corbel_op Op>
  auto apply(completion auto how, At... at, const word* operand, const word* expected, word* before, site where) const {
    static_assert(Op == CORBEL_LOAD || !std::is_const_v<T>, "corbel: a const element can only be loaded.");
    static_assert(std::is_integral_v<T> || (Op != CORBEL_AND && Op != CORBEL_OR && Op != CORBEL_XOR),
                  "corbel: and, or and xor work on integers. Use reinterpret_pointer_cast to reach a float's bits.");
    return start(how, [&](corbel_transfer* chosen) {
      return static_cast<const Self&>(*this).atomic(at..., atomic_type_of<T>(), Op, operand, expected, before, chosen,
                                                    where);
    });
  }

  template <corbel_op Op>
  word fetch(At... at, const word* operand, const word* expected, site where) const {
    word before;
    apply<Op>(blocking_t{}, at..., operand, expected, &before, where);
    return before;
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
