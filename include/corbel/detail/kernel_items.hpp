// How the items of a loop are described to the runtime, and handed to a specialised kernel.
#pragma once

#include <corbel/abi/kernel.h>

#include <array>
#include <corbel/constant.hpp>
#include <corbel/detail/chunk_walk.hpp>
#include <cstddef>
#include <string_view>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class T>
constexpr auto signature_with() noexcept {
  return __PRETTY_FUNCTION__;
}

// The compiler's spelling of a type. GCC's signature ends in "[with T = NAME]", and Clang's in "[T = NAME]".
template <class T>
inline constexpr auto type_name = [] {
  constexpr std::string_view signature = detail::signature_with<T>();
  constexpr std::size_t first = signature.find("T = ") + 4;
  std::array<char, signature.size() - first> name{};
  signature.copy(name.data(), name.size() - 1, first);
  return name;
}();

template <class T>
constexpr corbel_kernel_item item_of(int role, std::size_t count = 0) noexcept {
  return {role, static_cast<int>(count), type_name<T>.data(), sizeof(T), 0};
}

// Each argument below is a copy, so that the original's address does not escape, and the general version beside it can
// still keep that in registers.

template <class T, int Role>
struct value_argument {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_array_v<T>,
                "corbel: a kernel takes views, numbers, pointers, plain structs, constant(...) and reduce_into(...). "
                "For a container, pass its data(), or constant(container) if it is small and seldom changes.");
  static constexpr corbel_kernel_item description = item_of<T>(Role);

  explicit value_argument(const T& given) noexcept : value(given) {}
  explicit value_argument(in_registers<const T>& held) noexcept : value(held.get()) {}
  void* address() noexcept { return std::addressof(value); }

  T value;
};

template <class T>
struct array_argument {
  static constexpr corbel_kernel_item description = item_of<T>(CORBEL_KERNEL_CONSTANT_ARRAY);

  explicit array_argument(const constant_array<T>& given) noexcept : values{given.data(), given.size()} {}
  explicit array_argument(in_registers<const constant_array<T>>& held) noexcept : array_argument(held.get()) {}
  void* address() noexcept { return &values; }

  corbel_constant_array values;
};

template <class View>
struct view_argument;
template <class T, std::size_t R, bool Strided>
struct view_argument<local_view<T, R, Strided>> {
  using view = local_view<T, R, Strided>;
  static constexpr corbel_kernel_item description =
      item_of<T>(Strided ? CORBEL_KERNEL_STRIDED_VIEW : CORBEL_KERNEL_VIEW, R);

  // Sets only what an access reads.
  [[gnu::always_inline]] static void copy_address(const view& from, corbel_view& to) noexcept {
    // A checked view refuses the element at zero, and is never given to a specialised kernel.
    if constexpr (!CORBEL_CHECK_VIEWS) to.base = const_cast<std::remove_const_t<T>*>(std::addressof(from(point<R>{})));
    for (std::size_t d = 0; d < (Strided ? R : R - 1); ++d) to.strides[d] = from.strides()[d] * index_t{sizeof(T)};
  }

  [[gnu::always_inline]] explicit view_argument(const view& given, std::int64_t advance = 0) noexcept {
    copy_address(given, to_c);
    to_c.advance = advance;
  }
  [[gnu::always_inline]] explicit view_argument(const moving_view<view>& held) noexcept
      : view_argument(held.view, held.advance) {}
  explicit view_argument(in_registers<const view>& held) noexcept : view_argument(held.get()) {}
  void* address() noexcept { return &to_c; }

  corbel_view to_c;
};

template <class T>
struct accumulator_argument {
  static_assert(std::is_trivially_copyable_v<T>, "corbel: a kernel reduces into a number or a plain struct.");
  static constexpr corbel_kernel_item description = item_of<T>(CORBEL_KERNEL_ACCUMULATOR, 1);

  explicit accumulator_argument(T& given) noexcept : value(given), home(given) {}
  explicit accumulator_argument(in_registers<T>& held) noexcept : accumulator_argument(held.get()) {}
  void* address() noexcept { return std::addressof(value); }
  void write_back() noexcept { home = value; }

  T value;
  T& home;
};

template <class T>
struct lanes_argument {
  static constexpr corbel_kernel_item description = item_of<T>(CORBEL_KERNEL_ACCUMULATOR, sum_lanes);

  explicit lanes_argument(lanes<T>& held) noexcept : sums(held.sums.data()) {}
  void* address() noexcept { return sums; }

  T* sums;
};

// The argument for an item of `with`, in a loop over a domain or in a local one.
template <class Item, bool OverDomain>
struct argument_for : std::type_identity<value_argument<Item, CORBEL_KERNEL_VALUE>> {};
template <class T, bool OverDomain>
struct argument_for<constant_value<T>, OverDomain> : std::type_identity<value_argument<T, CORBEL_KERNEL_CONSTANT>> {};
template <class T, bool OverDomain>
struct argument_for<constant_array<T>, OverDomain> : std::type_identity<array_argument<T>> {};
template <class Range, bool OverDomain>
struct argument_for<kept_constants<Range>, OverDomain>
    : std::type_identity<array_argument<std::ranges::range_value_t<Range>>> {};
template <class T, std::size_t R, bool Strided, bool OverDomain>
struct argument_for<local_view<T, R, Strided>, OverDomain>
    : std::type_identity<view_argument<local_view<T, R, Strided>>> {};
template <class Ref, int Intent, bool OverDomain>
struct argument_for<array_use<Ref, Intent>, OverDomain>
    : std::type_identity<view_argument<typename array_use<Ref, Intent>::view>> {};
template <class T, class Op, bool OverDomain>
struct argument_for<reduction<T, Op>, OverDomain>
    : std::conditional<OverDomain && std::is_same_v<typename with_lanes<reduction<T, Op>>::type, lane_sum<T>>,
                       lanes_argument<T>, accumulator_argument<T>> {};
template <class Make, bool OverDomain>
struct argument_for<task_state<Make>, OverDomain> {
  static_assert(!std::is_same_v<Make, Make>,
                "corbel: a kernel cannot have per_task state. Declare a local array in its body, which a constant can "
                "size, or use an ordinary lambda.");
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
