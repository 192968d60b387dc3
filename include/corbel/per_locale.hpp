// An object of which every locale has its own.
#pragma once

#include <corbel/abi/per_locale.h>

#include <corbel/error.hpp>
#include <corbel/site.hpp>
#include <corbel/travel.hpp>
#include <corbel/with.hpp>
#include <cstddef>
#include <new>
#include <source_location>
#include <tuple>
#include <type_traits>
#include <utility>

namespace corbel {
inline namespace v1 {

template <class T>
class per_locale;

// A plain value that owns nothing. On each locale it leads to that locale's instance, with no communication. A use
// after the owner's scope throws. Tasks of one locale that share the instance must synchronise, as for any object.
template <class T>
class per_locale_ref {
 public:
  constexpr per_locale_ref() noexcept = default;
  constexpr explicit per_locale_ref(corbel_per_locale from) noexcept : handle_(from) {}

  [[nodiscard]] T& local(site where = std::source_location::current()) const { return *find(where.handle()); }
  // An operator cannot know its line, so its error names only where the instances were made.
  T& operator*() const { return *find(nullptr); }
  T* operator->() const { return find(nullptr); }

  [[nodiscard]] constexpr corbel_per_locale handle() const noexcept { return handle_; }

 private:
  T* find(corbel_site where) const {
    void* instance = nullptr;
    detail::check(corbel_per_locale_get(&handle_, &instance, where));
    return static_cast<T*>(instance);
  }

  corbel_per_locale handle_{};
};

// The one owner: move-only. Any one task makes it, and its end destroys the instances on all locales.
template <class T>
class per_locale {
 public:
  explicit per_locale(site where = std::source_location::current()) : per_locale(with(), where) {}

  // Each locale makes its T from its own copy of the values. If one throws, all are destroyed and that is thrown here.
  template <class... Items>
  explicit per_locale(const detail::arguments<Items...>& given, site where = std::source_location::current())
      : made_at_(where) {
    detail::encoder values;
    values.put(given.items);
    corbel_per_locale made;
    detail::check(corbel_per_locale_create(
        &made, sizeof(T), alignof(T), &build<std::remove_cvref_t<Items>...>,
        [](void* instance) { static_cast<T*>(instance)->~T(); }, values.data(), values.size(), where.handle()));
    ref_ = per_locale_ref<T>(made);
  }

  per_locale(per_locale&& other) noexcept : ref_(std::exchange(other.ref_, {})), made_at_(other.made_at_) {}
  per_locale& operator=(per_locale&& other) noexcept {
    per_locale replaced(std::move(other));
    std::swap(ref_, replaced.ref_);
    std::swap(made_at_, replaced.made_at_);
    return *this;
  }
  ~per_locale() {
    if (ref_.handle().opaque[1] != 0) corbel_per_locale_destroy(ref_.handle(), made_at_.handle());
  }

  [[nodiscard]] per_locale_ref<T> ref() noexcept { return ref_; }
  [[nodiscard]] per_locale_ref<const T> ref() const noexcept { return per_locale_ref<const T>(ref_.handle()); }

  // The calling locale's instance.
  [[nodiscard]] T& local(site where = std::source_location::current()) { return ref().local(where); }
  [[nodiscard]] const T& local(site where = std::source_location::current()) const { return ref().local(where); }
  T& operator*() { return *ref(); }
  const T& operator*() const { return *ref(); }
  T* operator->() { return ref().operator->(); }
  const T* operator->() const { return ref().operator->(); }

 private:
  template <class... Values>
  static corbel_status build(void* instance, const void* argument, std::size_t bytes) noexcept {
    return detail::invoke_body([&] {
      ::new (instance) T(std::make_from_tuple<T>(detail::decoder(argument, bytes).take<std::tuple<Values...>>()));
    });
  }

  per_locale_ref<T> ref_;
  site made_at_;
};

}  // namespace v1
}  // namespace corbel
