// The built-in operations, as loops that the compiler turns into vector code.
#include "rt/comm/team/combiner.hpp"

#include <cstdint>
#include <functional>
#include <type_traits>

namespace corbel::rt::comm::teams {
namespace {

struct lesser {
  template <class T>
  T operator()(T left, T right) const noexcept {
    return right < left ? right : left;
  }
};

struct greater {
  template <class T>
  T operator()(T left, T right) const noexcept {
    return left < right ? right : left;
  }
};

template <class T, class Op>
corbel_status combine_as(void* /*context*/, void* __restrict left, const void* __restrict right,
                         std::size_t count) noexcept {
  T* const into = static_cast<T*>(left);
  const T* const from = static_cast<const T*>(right);
  for (std::size_t index = 0; index < count; ++index) into[index] = static_cast<T>(Op()(into[index], from[index]));
  return CORBEL_OK;
}

// Signed integers wrap around, so all but their comparisons are done on `Bits`.
template <class T, class Bits>
corbel_combine_fn built_in_for(corbel_op op) noexcept {
  if (op == CORBEL_ADD) return combine_as<Bits, std::plus<>>;
  if (op == CORBEL_MULTIPLY) return combine_as<Bits, std::multiplies<>>;
  if (op == CORBEL_MIN) return combine_as<T, lesser>;
  if (op == CORBEL_MAX) return combine_as<T, greater>;
  if constexpr (std::is_integral_v<T>) {
    if (op == CORBEL_AND) return combine_as<Bits, std::bit_and<>>;
    if (op == CORBEL_OR) return combine_as<Bits, std::bit_or<>>;
    if (op == CORBEL_XOR) return combine_as<Bits, std::bit_xor<>>;
  }
  return nullptr;
}

}  // namespace

corbel_combine_fn built_in(corbel_type type, corbel_op op) noexcept {
  switch (type) {
    case CORBEL_INT32:
      return built_in_for<std::int32_t, std::uint32_t>(op);
    case CORBEL_INT64:
      return built_in_for<std::int64_t, std::uint64_t>(op);
    case CORBEL_UINT32:
      return built_in_for<std::uint32_t, std::uint32_t>(op);
    case CORBEL_UINT64:
      return built_in_for<std::uint64_t, std::uint64_t>(op);
    case CORBEL_FLOAT32:
      return built_in_for<float, float>(op);
    case CORBEL_FLOAT64:
      return built_in_for<double, double>(op);
    default:
      return nullptr;
  }
}

corbel_status overlay_bytes(void* context, void* left, const void* right, std::size_t count) noexcept {
  return combine_as<std::uint8_t, std::bit_or<>>(context, left, right, count);
}

}  // namespace corbel::rt::comm::teams
