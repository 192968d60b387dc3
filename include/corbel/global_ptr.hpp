// A pointer to any locale's memory.
#pragma once

#include <corbel/abi/atomic.h>
#include <corbel/abi/comm.h>

#include <array>
#include <bit>
#include <compare>
#include <concepts>
#include <corbel/detail/atomics.hpp>
#include <corbel/error.hpp>
#include <corbel/site.hpp>
#include <corbel/strides.hpp>
#include <corbel/transfer.hpp>
#include <cstddef>
#include <cstdint>
#include <source_location>
#include <span>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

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

inline void require_one_for_each(std::size_t indices, std::size_t elements) {
  if (indices != elements) throw_error(CORBEL_BAD_ARGUMENT, "an indexed get or put needs as many elements as indices");
}

struct signal {
  corbel_gptr word;
  corbel_op op;
  std::uint64_t value;
};

}  // namespace detail

// A plain value that owns nothing. It has no `*` or `->`, so each access is a call that shows in the source. Those
// calls are described in <corbel/abi/comm.h> and <corbel/abi/atomic.h>, and throw a corbel::error where those give a
// status. A call blocks, unless its first argument is `nonblocking` or `unordered`.
template <class T>
class global_ptr : public detail::atomics<global_ptr<T>, T> {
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

  template <detail::completion How>
  auto get(How how, std::span<value_type> into, site where = std::source_location::current()) const {
    detail::require_byte_copyable<T>();
    return detail::start(how, [&](corbel_transfer* chosen) {
      return corbel_start_get(into.data(), handle_, into.size_bytes(), chosen, where.handle());
    });
  }
  template <detail::completion How>
  auto get(How how, value_type& into, site where = std::source_location::current()) const {
    return get(how, std::span<value_type>(&into, 1), where);
  }

  template <detail::completion How>
  auto put(How how, std::span<const value_type> values, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    detail::require_byte_copyable<T>();
    return detail::start(how, [&](corbel_transfer* chosen) {
      return corbel_start_put(handle_, values.data(), values.size_bytes(), chosen, where.handle());
    });
  }
  // There is no such form for `nonblocking`, whose source must outlive the call.
  void put(unordered_t how, const value_type& value, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    put(how, std::span<const value_type>(&value, 1), where);
  }

  // `into` and `from` point to the element whose indices are all zero.
  void get_strided(value_type* into, strides shape, site where = std::source_location::current()) const {
    get_strided(detail::blocking_t{}, into, shape, where);
  }
  template <detail::completion How>
  auto get_strided(How how, value_type* into, strides shape, site where = std::source_location::current()) const {
    detail::require_byte_copyable<T>();
    return detail::start(how, [&](corbel_transfer* chosen) {
      const detail::strides_in_bytes scaled(shape, sizeof(T));
      return corbel_get_strided(into, handle_, sizeof(T), scaled.rank, scaled.dimensions.data(), chosen,
                                where.handle());
    });
  }
  void put_strided(const value_type* from, strides shape, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    put_strided(detail::blocking_t{}, from, shape, where);
  }
  template <detail::completion How>
  auto put_strided(How how, const value_type* from, strides shape, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    detail::require_byte_copyable<T>();
    return detail::start(how, [&](corbel_transfer* chosen) {
      const detail::strides_in_bytes scaled(shape, sizeof(T));
      return corbel_put_strided(handle_, from, sizeof(T), scaled.rank, scaled.dimensions.data(), chosen,
                                where.handle());
    });
  }

  // `into[i]` or `values[i]` stands for the element at `*this + indices[i]`.
  void get_indexed(std::span<const std::int64_t> indices, std::span<value_type> into,
                   site where = std::source_location::current()) const {
    get_indexed(detail::blocking_t{}, indices, into, where);
  }
  template <detail::completion How>
  auto get_indexed(How how, std::span<const std::int64_t> indices, std::span<value_type> into,
                   site where = std::source_location::current()) const {
    detail::require_byte_copyable<T>();
    detail::require_one_for_each(indices.size(), into.size());
    return detail::start(how, [&](corbel_transfer* chosen) {
      return corbel_get_indexed(into.data(), handle_, sizeof(T), indices.data(), indices.size(), sizeof(T), chosen,
                                where.handle());
    });
  }
  void put_indexed(std::span<const std::int64_t> indices, std::span<const value_type> values,
                   site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    put_indexed(detail::blocking_t{}, indices, values, where);
  }
  template <detail::completion How>
  auto put_indexed(How how, std::span<const std::int64_t> indices, std::span<const value_type> values,
                   site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    detail::require_byte_copyable<T>();
    detail::require_one_for_each(indices.size(), values.size());
    return detail::start(how, [&](corbel_transfer* chosen) {
      return corbel_put_indexed(handle_, values.data(), sizeof(T), indices.data(), indices.size(), sizeof(T), chosen,
                                where.handle());
    });
  }

  // Puts `values`, and then gives the signal.
  void put_signal(std::span<const value_type> values, detail::signal then,
                  site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    put_signal(detail::blocking_t{}, values, then, where);
  }
  template <detail::completion How>
  auto put_signal(How how, std::span<const value_type> values, detail::signal then,
                  site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    detail::require_byte_copyable<T>();
    return detail::start(how, [&](corbel_transfer* chosen) {
      return corbel_put_signal(handle_, values.data(), values.size_bytes(), then.word, then.op, then.value, chosen,
                               where.handle());
    });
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
  friend std::ptrdiff_t operator-(global_ptr to, global_ptr from) noexcept {
    return corbel_gptr_distance(from.handle_, to.handle_) / static_cast<std::ptrdiff_t>(sizeof(T));
  }

  friend bool operator==(global_ptr left, global_ptr right) noexcept { return std::is_eq(left <=> right); }
  friend std::strong_ordering operator<=>(global_ptr left, global_ptr right) noexcept {
    return corbel_gptr_compare(left.handle_, right.handle_) <=> 0;
  }

 private:
  friend detail::atomics<global_ptr, T>;

  corbel_status atomic(corbel_type type, corbel_op op, const void* operand, const void* expected, void* before,
                       corbel_transfer* how, site where) const noexcept {
    if (op == CORBEL_ADD && how == CORBEL_BLOCKING)
      return corbel_fetch_add(handle_, type, operand, before, where.handle());
    return corbel_atomic(handle_, type, op, operand, expected, before, how, where.handle());
  }

  corbel_gptr handle_{};
};

// Any address of this locale will do. Memory from corbel::allocate is the fastest to reach.
template <class T>
[[nodiscard]] global_ptr<T> to_global(T* address) noexcept {
  return global_ptr<T>(address);
}

// The same byte, as another type. Like reinterpret_cast it does not adjust for a base class, and keeps const.
template <class U, class T>
  requires(std::is_const_v<U> || !std::is_const_v<T>)
[[nodiscard]] constexpr global_ptr<U> reinterpret_pointer_cast(global_ptr<T> from) noexcept {
  return global_ptr<U>(from.handle());
}

template <class U, class T>
  requires std::same_as<std::remove_cv_t<U>, std::remove_cv_t<T>>
[[nodiscard]] constexpr global_ptr<U> const_pointer_cast(global_ptr<T> from) noexcept {
  return global_ptr<U>(from.handle());
}

// What `put_signal` does once its data is visible. The word is on the same locale as the data.
[[nodiscard]] constexpr detail::signal signal_set(global_ptr<std::uint64_t> word, std::uint64_t value) noexcept {
  return {word.handle(), CORBEL_STORE, value};
}
[[nodiscard]] constexpr detail::signal signal_add(global_ptr<std::uint64_t> word, std::uint64_t amount = 1) noexcept {
  return {word.handle(), CORBEL_ADD, amount};
}

}  // namespace v1
}  // namespace corbel
