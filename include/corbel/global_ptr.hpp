// A pointer to any locale's memory.
#pragma once

#include <corbel/abi/comm.h>

#include <array>
#include <bit>
#include <compare>
#include <concepts>
#include <corbel/error.hpp>
#include <corbel/site.hpp>
#include <cstddef>
#include <source_location>
#include <span>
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

// Room for a T, which need not have a default constructor. Clang's analyzer takes a scalar that was cast from an array
// for uninitialised, so a scalar is its own room.
template <class T>
using room_for = std::conditional_t<std::is_scalar_v<T>, T, std::array<unsigned char, sizeof(T)>>;

template <class T>
constexpr void require_byte_copyable() noexcept {
  static_assert(std::is_trivially_copyable_v<T>,
                "corbel: get and put copy bytes, so the type must be trivially copyable. Send other values through "
                "corbel::on and corbel::with(...).");
}

}  // namespace detail

// A plain value that owns nothing. It has no `*` or `->`, so each access is a call that shows in the source. Those
// calls are described in <corbel/abi/comm.h>, and throw a corbel::error where it gives a status.
template <class T>
class global_ptr {
  static_assert(!std::is_void_v<T>, "corbel: a global_ptr needs the type of its elements. Cast the pointer first.");

 public:
  using element_type = T;
  using value_type = std::remove_cv_t<T>;

  constexpr global_ptr() noexcept = default;
  constexpr global_ptr(std::nullptr_t) noexcept {}
  explicit global_ptr(T* address) noexcept : handle_(corbel_to_global(address)) {}
  constexpr explicit global_ptr(corbel_gptr from) noexcept : handle_(from) {}

  template <class U>
    requires(std::same_as<T, const U> && !std::same_as<T, U>)
  constexpr global_ptr(global_ptr<U> writable) noexcept : handle_(writable.handle()) {}

  [[nodiscard]] constexpr corbel_gptr handle() const noexcept { return handle_; }
  [[nodiscard]] int locale() const noexcept { return corbel_gptr_locale(handle_); }
  // Null unless this locale owns the memory.
  [[nodiscard]] T* local() const noexcept { return static_cast<T*>(corbel_gptr_local(handle_)); }
  explicit operator bool() const noexcept { return *this != global_ptr(); }

  [[nodiscard]] value_type get(site where = std::source_location::current()) const {
    detail::require_byte_copyable<T>();
    detail::room_for<value_type> bytes;
    detail::check(corbel_get(&bytes, handle_, sizeof(T), where.handle()));
    return std::bit_cast<value_type>(bytes);
  }
  void get(std::span<value_type> into, site where = std::source_location::current()) const {
    detail::require_byte_copyable<T>();
    detail::check(corbel_get(into.data(), handle_, into.size_bytes(), where.handle()));
  }

  void put(const value_type& value, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    put(std::span<const value_type>(&value, 1), where);
  }
  void put(std::span<const value_type> values, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    detail::require_byte_copyable<T>();
    detail::check(corbel_put(handle_, values.data(), values.size_bytes(), where.handle()));
  }

  // Without this, an array of bool would be taken for one value.
  template <std::size_t Count>
  void put(const value_type (&values)[Count], site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    put(std::span<const value_type>(values), where);
  }

  // Returns the old value.
  value_type fetch_add(const value_type& operand, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    value_type before;
    detail::check(corbel_fetch_add(handle_, detail::atomic_type_of<T>(), &operand, &before, where.handle()));
    return before;
  }

  template <std::integral Count>
  global_ptr& operator+=(Count count) noexcept {
    handle_ = corbel_gptr_add(handle_, static_cast<std::ptrdiff_t>(count) * static_cast<std::ptrdiff_t>(sizeof(T)));
    return *this;
  }
  template <std::integral Count>
  global_ptr& operator-=(Count count) noexcept {
    return *this += -static_cast<std::ptrdiff_t>(count);
  }
  global_ptr& operator++() noexcept { return *this += 1; }
  global_ptr& operator--() noexcept { return *this -= 1; }
  global_ptr operator++(int) noexcept { return (*this += 1) - 1; }
  global_ptr operator--(int) noexcept { return (*this -= 1) + 1; }

  friend global_ptr operator+(global_ptr from, std::integral auto count) noexcept { return from += count; }
  friend global_ptr operator+(std::integral auto count, global_ptr from) noexcept { return from += count; }
  friend global_ptr operator-(global_ptr from, std::integral auto count) noexcept { return from -= count; }

  friend bool operator==(global_ptr left, global_ptr right) noexcept { return std::is_eq(left <=> right); }
  friend std::strong_ordering operator<=>(global_ptr left, global_ptr right) noexcept {
    return corbel_gptr_compare(left.handle_, right.handle_) <=> 0;
  }

 private:
  corbel_gptr handle_{};
};

// Any address of this locale will do. Memory from corbel::allocate is the fastest to reach.
template <class T>
[[nodiscard]] global_ptr<T> to_global(T* address) noexcept {
  return global_ptr<T>(address);
}

}  // namespace v1
}  // namespace corbel
