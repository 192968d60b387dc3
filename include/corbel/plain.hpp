// The capture check: which values mean the same on another locale when their bytes are copied there.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class T>
struct innermost {
  using type = T;
};
template <class T, std::size_t N>
struct innermost<std::array<T, N>> : innermost<T> {};

// std::bit_cast is no constant expression if its result holds a pointer, a reference or a union, however deep. That
// lets the compiler look inside a closure, which nothing else in the language can.
template <class T>
concept holds_no_address = std::is_trivially_copyable_v<T> && requires {
  typename std::bool_constant<(static_cast<void>(std::bit_cast<T>(std::array<unsigned char, sizeof(T)>{})), true)>;
};

// GCC 12 does not look inside arrays. That can be made up for only where the array's type is in view.
template <class T>
concept plain = holds_no_address<T> && holds_no_address<typename innermost<std::remove_cv_t<T>>::type>;

template <class T>
concept function_pointer = std::is_pointer_v<T> && std::is_function_v<std::remove_pointer_t<T>>;

template <class F>
constexpr void require_plain_closure() noexcept {
  static_assert(plain<F> || function_pointer<F>,
                "corbel: a closure that runs on another locale may capture plain values only, and only by value: no "
                "reference, this, pointer, span, string or container. Pass other values as arguments, through "
                "corbel::with(...), and name memory by a corbel::global_ptr or an array's ref(). A class of "
                "plain values is plain only if it is an aggregate or has a constexpr constructor.");
}

}  // namespace detail
}  // namespace v1
}  // namespace corbel
