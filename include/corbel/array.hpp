// A distributed array: its one owner, the refs that name it, and the view of a locale's own part.
#pragma once

#include <corbel/abi/array.h>

#include <array>
#include <bit>
#include <corbel/domain.hpp>
#include <corbel/global_ptr.hpp>
#include <corbel/site.hpp>
#include <cstddef>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace corbel {
inline namespace v1 {

// Says what is done with an array. `in(a)` is an item of a loop's `with`, and `r.local(in)` is a view.
template <int Kind>
struct intent;

// The elements that one locale owns. It never communicates and checks nothing: stay inside `indices()`, and let it go
// before the array's scope ends.
template <class T, std::size_t R = 1>
class local_view {
 public:
  explicit local_view(const corbel_view& from_c) noexcept
      : base_(static_cast<T*>(from_c.base)), indices_(from_c.indices.first, from_c.indices.last) {}

  T& operator()(index_t index) const noexcept { return base_[index]; }
  [[nodiscard]] range indices() const noexcept { return indices_; }

 private:
  T* base_;  // where element 0 would be
  range indices_;
};

namespace detail {

// An element's position: a point, or at rank 1 an integer.
struct position {
  constexpr position(std::integral auto only) noexcept : index(static_cast<index_t>(only)) {}
  constexpr position(point<1> at) noexcept : index(at[0]) {}

  index_t index;
};

// What an array and its refs have in common. Each call throws a corbel::error for an index outside the array, or
// after the array's scope has ended.
template <class T, std::size_t R>
class array_access {
 public:
  using element_type = T;
  using value_type = std::remove_const_t<T>;

  [[nodiscard]] constexpr const corbel_array& handle() const noexcept { return handle_; }

  [[nodiscard]] corbel::domain<R> domain(site where = std::source_location::current()) const {
    corbel_domain found;
    check(corbel_array_domain(handle_, &found, where.handle()));
    return corbel::domain<R>(found);
  }

  [[nodiscard]] value_type get(position at, site where = std::source_location::current()) const {
    room_for<value_type> bytes;
    check(corbel_array_get(&bytes, &handle_, &at.index, 1, where.handle()));
    return std::bit_cast<value_type>(bytes);
  }
  // One transfer for each locale that owns some of the elements.
  void get(position first, std::span<value_type> into, site where = std::source_location::current()) const {
    check(corbel_array_get(into.data(), &handle_, &first.index, into.size(), where.handle()));
  }

 protected:
  constexpr array_access() noexcept = default;
  constexpr explicit array_access(const corbel_array& named) noexcept : handle_(named) {}

  void write(index_t first, std::span<const value_type> values, site where) const {
    check(corbel_array_put(&handle_, &first, values.data(), values.size(), where.handle()));
  }

  template <int Kind>
  auto view(site where) const {
    corbel_view found;
    check(corbel_array_view(handle_, Kind, &found, where.handle()));
    return local_view<std::conditional_t<Kind == CORBEL_IN, const T, T>, R>(found);
  }

  corbel_array handle_{};
};

}  // namespace detail

// Names an array without keeping it alive. A plain value, so a closure that travels may capture it.
template <class T, std::size_t R = 1>
class array_ref : public detail::array_access<T, R>, public detail::atomics<array_ref<T, R>, T, detail::position> {
  using base = detail::array_access<T, R>;
  using value = std::remove_const_t<T>;

 public:
  constexpr array_ref() noexcept = default;
  constexpr explicit array_ref(const corbel_array& from_c) noexcept : base(from_c) {}
  template <class U>
    requires(std::is_same_v<T, const U> && !std::is_same_v<T, U>)
  constexpr array_ref(array_ref<U, R> writable) noexcept : base(writable.handle()) {}

  [[nodiscard]] constexpr array_ref ref() const noexcept { return *this; }

  void put(detail::position at, const value& element, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    this->write(at.index, {&element, 1}, where);
  }
  void put(detail::position first, std::span<const value> elements, site where = std::source_location::current()) const
    requires(!std::is_const_v<T>)
  {
    this->write(first.index, elements, where);
  }

  template <int Kind>
    requires(Kind == CORBEL_IN || !std::is_const_v<T>)
  [[nodiscard]] auto local(intent<Kind> /*use*/, site where = std::source_location::current()) const {
    return this->template view<Kind>(where);
  }

 private:
  friend detail::atomics<array_ref, T, detail::position>;

  corbel_status atomic(detail::position at, corbel_type type, corbel_op op, const void* operand, const void* expected,
                       void* before, corbel_transfer* how, site where) const noexcept {
    return corbel_array_atomic(&this->handle_, &at.index, type, op, operand, expected, before, how, where.handle());
  }
};

// The one owner. It is moved and returned, never copied, and is freed on every locale when its scope ends.
template <class T, std::size_t R = 1>
class array : public detail::array_access<T, R> {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_const_v<T>,
                "corbel: an array's elements must be trivially copyable, and not const");
  using base = detail::array_access<T, R>;

 public:
  // Filled with zero bytes. The name shows in reports and errors.
  array(const corbel::domain<R>& indices, const std::string& name, site where = std::source_location::current())
      : array(where.named(name.c_str()), indices, nullptr) {}
  array(const corbel::domain<R>& indices, const std::string& name, const T& fill,
        site where = std::source_location::current())
      : array(where.named(name.c_str()), indices, &fill) {}

  array(array&& other) noexcept : base(std::exchange(other.handle_, {})), made_at_(other.made_at_) {}
  array& operator=(array&& other) noexcept {
    array replaced(std::move(other));
    std::swap(this->handle_, replaced.handle_);
    std::swap(made_at_, replaced.made_at_);
    return *this;
  }
  // It can only fail once the job has stopped or lost a locale, when there is nothing left to free.
  ~array() {
    if (this->handle_.opaque[1] != 0) corbel_array_destroy(this->handle_, made_at_.handle());
  }

  [[nodiscard]] array_ref<T, R> ref() noexcept { return array_ref<T, R>(this->handle_); }
  [[nodiscard]] array_ref<const T, R> ref() const noexcept { return array_ref<const T, R>(this->handle_); }

  // As on a ref, which has the other atomics too.
  void put(detail::position at, const T& element, site where = std::source_location::current()) {
    ref().put(at, element, where);
  }
  void put(detail::position first, std::span<const T> elements, site where = std::source_location::current()) {
    ref().put(first, elements, where);
  }
  T fetch_add(detail::position at, const T& operand, site where = std::source_location::current()) {
    return ref().fetch_add(at, operand, where);
  }

 private:
  array(site named, const corbel::domain<R>& indices, const T* fill) : made_at_(named) {
    detail::check(corbel_array_create(&this->handle_, indices.handle(), sizeof(T), fill, named.handle()));
  }

  site made_at_;
};

namespace detail {

// An array in a loop's `with`. T is const for `in`.
template <class T, std::size_t R>
struct array_use {
  corbel_array_use use;
};

template <class Array>
concept array_or_ref = requires(Array& items) { items.ref().handle(); };

}  // namespace detail

template <int Kind>
struct intent {
  template <detail::array_or_ref Array>
  [[nodiscard]] auto operator()(Array&& items) const noexcept {
    return use_of(items.ref());
  }

 private:
  template <class T, std::size_t R>
  static auto use_of(array_ref<T, R> items) noexcept {
    static_assert(Kind == CORBEL_IN || !std::is_const_v<T>, "corbel: a const array cannot be written. Use corbel::in.");
    return detail::array_use<std::conditional_t<Kind == CORBEL_IN, const T, T>, R>{{items.handle(), Kind}};
  }
};

inline constexpr intent<CORBEL_IN> in;
// Promises to write the element at each of the loop's indices. The others keep their values.
inline constexpr intent<CORBEL_OUT> out;
inline constexpr intent<CORBEL_INOUT> inout;

}  // namespace v1
}  // namespace corbel
