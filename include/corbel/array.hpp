// An array's one owner.
#pragma once

#include <corbel/abi/array.h>

#include <corbel/array_ref.hpp>
#include <corbel/detail/array_objects.hpp>
#include <corbel/distributions.hpp>
#include <corbel/site.hpp>
#include <cstddef>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace corbel {
inline namespace v1 {
namespace detail {

// A name that need not be copied to be looked up.
struct name_text {
  name_text(const char* name) noexcept : text(name) {}
  name_text(const std::string& name) noexcept : text(name.c_str()) {}

  const char* text;
};

}  // namespace detail

// It is moved and returned, never copied, and is freed on every locale when its scope ends. Its other calls are those
// of a ref. Each that gives a way to write, such as `ref()`, makes a halo be refreshed for every reader from then on.
template <class T, std::size_t R = 1>
class array {
  static_assert(std::is_destructible_v<T> && !std::is_const_v<T> && !std::is_array_v<T>,
                "corbel: an array's elements need a destructor, and must not be const. For a C array use std::array.");
  using position = detail::position<R>;

 public:
  using value_type = T;
  static constexpr std::size_t rank = R;

  // No array, as after a move.
  constexpr array() noexcept = default;

  // Each element is T(), which for a number is zero, or a copy of `fill`. A trivially copyable T() is made once, here.
  // The name shows in reports and errors.
  array(const corbel::domain<R>& indices, detail::name_text name, site where = std::source_location::current()) {
    with_default([&](const T* fill) { make(indices, fill, where.named(name.text)); });
  }
  array(const corbel::domain<R>& indices, detail::name_text name, const T& fill,
        site where = std::source_location::current()) {
    make(indices, std::addressof(fill), where.named(name.text));
  }

  // A local array, over a range or a box. Making and freeing it sends no message.
  array(const detail::dense<R>& indices, detail::name_text name, site where = std::source_location::current()) {
    with_default([&](const T* fill) { make_local(indices, fill, where.named(name.text)); });
  }
  array(const detail::dense<R>& indices, detail::name_text name, const T& fill,
        site where = std::source_location::current()) {
    make_local(indices, std::addressof(fill), where.named(name.text));
  }

  array(array&& other) noexcept : handle_(std::exchange(other.handle_, {})), made_at_(other.made_at_) {}
  array& operator=(array&& other) noexcept {
    array replaced(std::move(other));
    std::swap(handle_, replaced.handle_);
    std::swap(made_at_, replaced.made_at_);
    return *this;
  }
  // It can only fail once the job has stopped or lost a locale, when there is nothing left to free.
  ~array() {
    if (*this) corbel_array_destroy(handle_, made_at_);
  }

  constexpr explicit operator bool() const noexcept { return handle_.opaque[1] != 0; }

  // Another array with the same domain, name and elements.
  [[nodiscard]] array clone(site where = std::source_location::current()) const {
    static_assert(std::is_trivially_copyable_v<T> || detail::element_rules<T>::copies,
                  "corbel: these elements cannot be copied, so the array cannot be cloned.");
    array copy;
    detail::check(corbel_array_clone(&copy.handle_, handle_, where.handle()));
    copy.made_at_ = where.handle();
    return copy;
  }
  [[nodiscard]] array clone(detail::name_text name, site where = std::source_location::current()) const {
    return clone(where.named(name.text));
  }

  [[nodiscard]] array_ref<T, R> ref(site where = std::source_location::current()) {
    detail::check(corbel_array_expose(handle_, where.handle()));
    return array_ref<T, R>(handle_);
  }
  [[nodiscard]] array_ref<const T, R> ref(site /*where*/ = site(corbel_site{})) const noexcept {
    return array_ref<const T, R>(handle_);
  }

  [[nodiscard]] corbel::domain<R> domain(site where = std::source_location::current()) const {
    return ref().domain(where);
  }
  [[nodiscard]] T get(position at, site where = std::source_location::current()) const { return ref().get(at, where); }
  void get(position first, std::span<T> into, site where = std::source_location::current()) const {
    ref().get(first, into, where);
  }
  void put(position at, const T& element, site where = std::source_location::current()) {
    detail::borrow(*this).put(at, element, where);
  }
  void put(position first, std::span<const T> elements, site where = std::source_location::current()) {
    detail::borrow(*this).put(first, elements, where);
  }
  // A ref has the other atomics too.
  T fetch_add(position at, const T& operand, site where = std::source_location::current()) {
    return detail::borrow(*this).fetch_add(at, operand, where);
  }

#define CORBEL_AS_ON_A_REF(call, type, condition)                                                \
  [[nodiscard]] auto call(const type& given, site where = std::source_location::current())       \
    requires(condition)                                                                          \
  {                                                                                              \
    return ref(where).call(given, where);                                                        \
  }                                                                                              \
  [[nodiscard]] auto call(const type& given, site where = std::source_location::current()) const \
    requires(condition)                                                                          \
  {                                                                                              \
    return ref().call(given, where);                                                             \
  }
  CORBEL_AS_ON_A_REF(slice, range, R == 1)
  CORBEL_AS_ON_A_REF(slice, box<R>, true)
  CORBEL_AS_ON_A_REF(slice, strided<R>, true)
  CORBEL_AS_ON_A_REF(reindex, range, R == 1)
  CORBEL_AS_ON_A_REF(reindex, box<R>, true)
#undef CORBEL_AS_ON_A_REF

  template <std::size_t Dimension>
  [[nodiscard]] auto fix(index_t index, site where = std::source_location::current()) {
    return ref(where).template fix<Dimension>(index, where);
  }
  template <std::size_t Dimension>
  [[nodiscard]] auto fix(index_t index, site where = std::source_location::current()) const {
    return ref().template fix<Dimension>(index, where);
  }

  template <int Intent>
  [[nodiscard]] auto local(intent<Intent> use, site where = std::source_location::current()) {
    return detail::borrow(*this).local(use, where);
  }
  [[nodiscard]] auto local(const intent<CORBEL_IN>& use, site where = std::source_location::current()) const {
    return ref().local(use, where);
  }

  template <int Intent>
  [[nodiscard]] auto local(intent<Intent> use, no_halo_t promise, site where = std::source_location::current()) {
    return detail::borrow(*this).local(use, promise, where);
  }
  [[nodiscard]] auto local(const intent<CORBEL_IN>& use, no_halo_t promise,
                           site where = std::source_location::current()) const {
    return ref().local(use, promise, where);
  }
  template <int Intent>
  [[nodiscard]] auto storage(intent<Intent> use, site where = std::source_location::current()) {
    return detail::borrow(*this).storage(use, where);
  }
  [[nodiscard]] auto storage(const intent<CORBEL_IN>& use, site where = std::source_location::current()) const {
    return ref().storage(use, where);
  }

  // For a function that only reads.
  operator array_ref<const T, R>() const& noexcept { return ref(); }

  [[nodiscard]] constexpr const corbel_array& handle() const noexcept { return handle_; }

 private:
  friend detail::element_rules<array>;

  // The runtime makes zeros, and T() for an object.
  template <class Make>
  static void with_default(const Make& make_with) {
    static_assert(std::is_default_constructible_v<T>, "corbel: these elements have no default. Give the array a fill.");
    if constexpr (std::is_trivially_copyable_v<T> && !std::is_trivially_default_constructible_v<T>) {
      const T fill{};
      make_with(std::addressof(fill));
    } else {
      make_with(nullptr);
    }
  }

  void make(const corbel::domain<R>& indices, const T* fill, site named) {
    made_at_ = named.handle();
    if constexpr (std::is_trivially_copyable_v<T>) {
      detail::check(corbel_array_create(&handle_, indices.handle(), sizeof(T), fill, made_at_));
    } else {
      detail::encoder argument;
      if (fill != nullptr) describe_fill(indices, *fill, argument);
      detail::check(corbel_array_create_objects(&handle_, indices.handle(), &detail::object_type<T>, argument.data(),
                                                argument.size(), made_at_));
    }
  }

  void make_local(const box<R>& indices, const T* fill, site named) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      made_at_ = named.handle();
      detail::check(corbel_array_create_local(&handle_, R, detail::to_c(indices).data(), sizeof(T), fill, made_at_));
    } else {
      make(corbel::local(indices, named), fill, named);
    }
  }

  static void describe_fill(const corbel::domain<R>& indices, const T& fill, detail::encoder& argument) {
    using rules = detail::element_rules<T>;
    const corbel_index_set all = detail::describe(indices, CORBEL_ALL_LOCALES);
    if (rules::copies && all.copies == 1 && all.count == indices.local_indices().size()) {
      argument.put(detail::fill_form::address);
      argument.put(reinterpret_cast<std::uintptr_t>(std::addressof(fill)));
    } else if constexpr (rules::travels) {
      argument.put(detail::fill_form::packed);
      rules::put(fill, argument);
    } else {
      detail::throw_error(CORBEL_BAD_ARGUMENT,
                          "an array's fill cannot be copied to its owners. Specialise corbel::serializer for its type, "
                          "or set the elements in a forall.");
    }
  }

  corbel_array handle_{};
  corbel_site made_at_ = nullptr;
};

namespace detail {

// A copy on the same locale is a clone. One that has travelled is a local array, with the name of the one round it.
template <class T, std::size_t R>
struct element_rules<array<T, R>> {
  static constexpr bool is_plain = std::is_trivially_copyable_v<T>;
  static constexpr bool copies = is_plain || element_rules<T>::copies;
  static constexpr bool travels = std::is_default_constructible_v<T> && copies && element_rules<T>::travels;

  static array<T, R> copy_of(const array<T, R>& element) {
    return element ? element.clone(site(element.made_at_)) : array<T, R>();
  }

  static void put(const array<T, R>& element, encoder& bytes) {
    bytes.put(static_cast<bool>(element));
    if (!element) return;
    const site where(element.made_at_);
    const box<R> indices = element.domain(where).indices();
    const auto count = static_cast<std::size_t>(indices.size());
    const auto values = std::make_unique<T[]>(count);
    point<R> first{};
    for (std::size_t d = 0; d < R; ++d) first[d] = indices[d].first;
    element.get(first, {values.get(), count}, where);
    bytes.put(indices);
    for (std::size_t i = 0; i < count; ++i) element_rules<T>::put(values[i], bytes);
  }

  static array<T, R> take(decoder& bytes, site of_array) {
    array<T, R> element;
    if (!bytes.take<bool>()) return element;
    const auto indices = bytes.take<box<R>>();
    array<T, R>::with_default([&](const T* fill) { element.make_local(indices, fill, of_array); });
    T* const values = element.local(out, of_array).data();
    for (index_t i = 0; i < indices.size(); ++i) values[i] = element_rules<T>::take(bytes, of_array);
    return element;
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
