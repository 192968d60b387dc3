// How a team's reductions describe a C++ operation to the C ABI.
#pragma once

#include <corbel/abi/team.h>

#include <bit>
#include <corbel/error.hpp>
#include <corbel/global_ptr.hpp>
#include <corbel/loop_state.hpp>
#include <cstddef>
#include <cstring>
#include <functional>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

// Zero unless it is one of the ABI's, which all commute on numbers.
template <class T, class Op>
constexpr corbel_op built_in_op() noexcept {
  if (!std::is_arithmetic_v<T>) return 0;
  if (is_op<Op, T, std::plus>) return CORBEL_ADD;
  if (is_op<Op, T, std::multiplies>) return CORBEL_MULTIPLY;
  if (std::is_same_v<Op, minimum>) return CORBEL_MIN;
  if (std::is_same_v<Op, maximum>) return CORBEL_MAX;
  if (is_op<Op, T, std::bit_and>) return CORBEL_AND;
  if (is_op<Op, T, std::bit_or>) return CORBEL_OR;
  return is_op<Op, T, std::bit_xor> ? CORBEL_XOR : 0;
}

template <class T>
T load_unaligned(const void* from) noexcept {
  room_for<T> bytes;
  std::memcpy(&bytes, from, sizeof(T));
  return std::bit_cast<T>(bytes);
}

// Elements are copied in and out, since T may need more alignment than the ABI gives.
template <class T, class Op>
corbel_status combine_elements(void* op, void* left, const void* right, std::size_t count) noexcept {
  return invoke_body([&] {
    for (std::size_t offset = 0; offset < count * sizeof(T); offset += sizeof(T)) {
      void* const into = static_cast<std::byte*>(left) + offset;
      const auto sum = static_cast<T>((*static_cast<const Op*>(op))(
          load_unaligned<T>(into), load_unaligned<T>(static_cast<const std::byte*>(right) + offset)));
      std::memcpy(into, &sum, sizeof(T));
    }
  });
}

// Valid while `op` is.
template <class T, class Op>
corbel_reduction reduction_by(Op& op) noexcept {
  static_assert(std::is_invocable_v<const Op&, T, T>,
                "corbel: a reduction's operation takes two elements and returns one, and must not be mutable.");
  constexpr corbel_op known = built_in_op<T, Op>();
  if constexpr (known != 0 && (sizeof(T) == 4 || sizeof(T) == 8)) {
    return {sizeof(corbel_reduction), atomic_type_of<T>(), known, nullptr, nullptr, 0, 0};
  } else {
    return {sizeof(corbel_reduction), 0, 0, &combine_elements<T, Op>, &op, sizeof(T), known != 0 ? 1 : 0};
  }
}

}  // namespace detail
}  // namespace v1
}  // namespace corbel
