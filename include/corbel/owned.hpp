// An owning pointer to one object in the heap.
#pragma once

#include <corbel/memory.hpp>
#include <corbel/site.hpp>

#include <memory>
#include <new>
#include <source_location>
#include <type_traits>
#include <utility>

namespace corbel {
inline namespace v1 {

template <class T>
struct deleter {
  deleter() = default;

  // To a const T, or to a base from which the whole object can be found and destroyed.
  template <class U>
    requires std::is_convertible_v<U*, T*> && (std::is_same_v<const U, const T> || std::has_virtual_destructor_v<T>)
  deleter(deleter<U> /*other*/) noexcept {}

  void operator()(T* object) const noexcept {
    const void* block = object;
    if constexpr (std::is_polymorphic_v<T>) block = dynamic_cast<const void*>(object);
    object->~T();
    corbel::deallocate(const_cast<void*>(block));
  }
};

template <class T>
using owned = std::unique_ptr<T, deleter<T>>;

// Makes a T from any number of arguments. If its constructor throws, the block is freed.
template <class T, class... Args>
  requires std::is_constructible_v<T, Args...> && (!std::is_array_v<T>)
[[nodiscard]] owned<T> make_owned_at(site where, Args&&... args) {
  std::unique_ptr<void, decltype(&corbel_deallocate)> block(detail::allocate_for<T>(1, where), corbel_deallocate);
  owned<T> made(::new (block.get()) T(std::forward<Args>(args)...));
  static_cast<void>(block.release());  // NOLINT(bugprone-unused-return-value): `made` owns it now
  return made;
}

// The same at the caller's line, for up to four arguments: a defaulted argument cannot follow a pack.
template <class T>
[[nodiscard]] owned<T> make_owned(site where = std::source_location::current()) {
  return corbel::make_owned_at<T>(where);
}

template <class T, class A>
  requires std::is_constructible_v<T, A>
[[nodiscard]] owned<T> make_owned(A&& a, site where = std::source_location::current()) {
  return corbel::make_owned_at<T>(where, std::forward<A>(a));
}

template <class T, class A, class B>
  requires std::is_constructible_v<T, A, B>
[[nodiscard]] owned<T> make_owned(A&& a, B&& b, site where = std::source_location::current()) {
  return corbel::make_owned_at<T>(where, std::forward<A>(a), std::forward<B>(b));
}

template <class T, class A, class B, class C>
  requires std::is_constructible_v<T, A, B, C>
[[nodiscard]] owned<T> make_owned(A&& a, B&& b, C&& c, site where = std::source_location::current()) {
  return corbel::make_owned_at<T>(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c));
}

template <class T, class A, class B, class C, class D>
  requires std::is_constructible_v<T, A, B, C, D>
[[nodiscard]] owned<T> make_owned(A&& a, B&& b, C&& c, D&& d, site where = std::source_location::current()) {
  return corbel::make_owned_at<T>(where, std::forward<A>(a), std::forward<B>(b), std::forward<C>(c),
                                  std::forward<D>(d));
}

}  // namespace v1
}  // namespace corbel
