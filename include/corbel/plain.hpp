// The capture check: which values mean the same on another locale when their bytes are copied there.
#pragma once

#include <array>
#include <bit>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

// std::bit_cast is no constant expression if its result holds a pointer, a reference or a union, however deep. That
// lets the compiler look inside a closure, which nothing else in the language can.
template <class T>
concept plain = std::is_trivially_copyable_v<T> && requires {
  typename std::bool_constant<(static_cast<void>(std::bit_cast<T>(std::array<unsigned char, sizeof(T)>{})), true)>;
};

template <class T>
concept function_pointer = std::is_pointer_v<T> && std::is_function_v<std::remove_pointer_t<T>>;

template <class F>
constexpr void require_plain_closure() noexcept {
  static_assert(plain<F> || function_pointer<F>,
                "corbel: a closure that runs on another locale may capture plain values only, and only by value: no "
                "reference, this, pointer, span, string or container. Pass other values as arguments, through "
                "corbel::with(...), and name memory by a corbel::global_ptr or an array's ref().");
}

}  // namespace detail
}  // namespace v1
}  // namespace corbel
