// Kernels: loop bodies that are compiled ahead of time, and again at run time for the values of their constants.
//
//   corbel::forall(space, corbel::with(corbel::inout(a), corbel::constant(coefficients)),
//                  CORBEL_KERNEL((index_t i, auto x, auto c) {
//                    double sum = 0;
//                    for (index_t k = c.size() - 1; k >= 0; --k) sum = sum * x(i) + c[k];
//                    x(i) = sum;
//                  }));
#pragma once

#include <corbel/abi/kernel.h>

#include <algorithm>
#include <cmath>
#include <corbel/array_loop.hpp>
#include <corbel/collective_loop.hpp>
#include <corbel/constant.hpp>
#include <corbel/detail/kernel_names.hpp>
#include <corbel/detail/kernel_walk.hpp>
#include <corbel/loop.hpp>
#include <cstdlib>
#include <type_traits>

// clang-format off
#if defined(__ASSOCIATIVE_MATH__) || defined(__FAST_MATH__)
#define CORBEL_DETAIL_MATH_FLAGS CORBEL_KERNEL_FAST_MATH
#else
#define CORBEL_DETAIL_MATH_FLAGS 0
#endif

#if defined(__clang__) && !defined(__FAST_MATH__)
#define CORBEL_DETAIL_NO_FUSING _Pragma("clang fp contract(off)")
#define CORBEL_DETAIL_UNFUSED(...) \
  _Pragma("float_control(push)") CORBEL_DETAIL_NO_FUSING __VA_ARGS__ _Pragma("float_control(pop)")
#else
#define CORBEL_DETAIL_NO_FUSING
#define CORBEL_DETAIL_UNFUSED(...) __VA_ARGS__
#endif

// A loop's body, written as a lambda without its brackets: `CORBEL_KERNEL((index_t i, auto x) { ... })`. It sees its
// parameters, the standard library and macros, but nothing else of the program. It is a plain value, so it can travel.
#define CORBEL_KERNEL(...) CORBEL_KERNEL_USING("", __VA_ARGS__)

// The suffix makes of a preamble's name that of its text, and of a literal one that stands for itself.
#define CORBEL_DETAIL_PREAMBLE_TEXT(preamble) preamble##_corbel_preamble

// As CORBEL_KERNEL, for a body that also uses what `preamble` declares. That is the name of a CORBEL_KERNEL_PREAMBLE,
// or a literal such as "#include \"flux.hpp\"" for a header that the program includes too.
#define CORBEL_KERNEL_USING(preamble, ...)                                                            \
  [] {                                                                                                \
    CORBEL_DETAIL_NO_FUSING                                                                           \
    struct corbel_text {                                                                              \
      static corbel_kernel_source source() noexcept {                                                 \
        using namespace ::corbel::detail::preamble_literal;                                           \
        return {sizeof(corbel_kernel_source), CORBEL_DETAIL_TEXT(__VA_ARGS__),                        \
                CORBEL_DETAIL_PREAMBLE_TEXT(preamble), __FILE__, __LINE__, 0, nullptr, 0,             \
                CORBEL_DETAIL_MATH_FLAGS};                                                            \
      }                                                                                               \
    };                                                                                                \
    _Pragma("GCC diagnostic push")                                                                    \
    _Pragma("GCC diagnostic ignored \"-Wvla\"")                                                       \
    _Pragma("GCC diagnostic ignored \"-Wshadow\"")                                                    \
    _Pragma("GCC diagnostic ignored \"-Wsign-conversion\"")                                           \
    CORBEL_DETAIL_STD_ALIAS CORBEL_DETAIL_USE_NAMES                                                   \
    auto corbel_body = [] __VA_ARGS__;                                                                \
    _Pragma("GCC diagnostic pop")                                                                     \
    return ::corbel::detail::kernel<decltype(corbel_body), corbel_text>();                            \
  }()

// At file scope: declares types, constants and inline functions in the namespace `name`, and keeps their text. There,
// corbel_std_alias and corbel_use_names are macros that a variant defines.
#define CORBEL_KERNEL_PREAMBLE(name, ...)                                                                 \
  CORBEL_DETAIL_UNFUSED(                                                                                  \
      CORBEL_DETAIL_PREAMBLE_SCOPE(name, CORBEL_DETAIL_STD_ALIAS, CORBEL_DETAIL_USE_NAMES, __VA_ARGS__))  \
  inline constexpr char CORBEL_DETAIL_PREAMBLE_TEXT(name)[] =                                             \
      CORBEL_DETAIL_TEXT(CORBEL_DETAIL_PREAMBLE_SCOPE(name, corbel_std_alias, corbel_use_names, __VA_ARGS__))
// clang-format on

namespace corbel {
inline namespace v1 {
namespace detail {

CORBEL_DETAIL_UNFUSED(CORBEL_DETAIL_KERNEL_STD(CORBEL_DETAIL_MATH_FLAGS == 0))

namespace preamble_literal {
constexpr const char* operator""_corbel_preamble(const char* text, std::size_t /*length*/) noexcept { return text; }
}  // namespace preamble_literal

// What CORBEL_KERNEL makes. Called in any other way than by the loops below, it is its general version.
template <class Body, class Text>
struct kernel : Body {
  static corbel_kernel_source source() noexcept { return Text::source(); }
};

}  // namespace detail

// Each form of `forall` in loop.hpp, array_loop.hpp and collective_loop.hpp that has a `with`.

template <detail::index_set Indices, class... Items, class Body, class Text>
void forall(const Indices& indices, schedule how, const detail::arguments<Items...>& given,
            detail::kernel<Body, Text> /*body*/, site where = std::source_location::current()) {
  std::apply(
      [&](const auto&... items) {
        detail::run_local_kernel<detail::kernel<Body, Text>>(indices, how, where, items...);
      },
      given.items);
}

template <detail::index_set Indices, class... Items, class Body, class Text>
void forall(const Indices& indices, const detail::arguments<Items...>& given, detail::kernel<Body, Text> body,
            site where = std::source_location::current()) {
  corbel::forall(indices, schedule(), given, body, where);
}

template <std::size_t R, class... Items, class Body, class Text>
void forall(const domain<R>& indices, schedule how, const detail::arguments<Items...>& given,
            detail::kernel<Body, Text> body, site where = std::source_location::current()) {
  detail::spawn_loop<detail::by_kernel<R, Items...>>(indices.handle(), how, given, body, where);
}

template <std::size_t R, class... Items, class Body, class Text>
void forall(const domain<R>& indices, const detail::arguments<Items...>& given, detail::kernel<Body, Text> body,
            site where = std::source_location::current()) {
  corbel::forall(indices, schedule(), given, body, where);
}

template <std::size_t R, class... Items, class Body, class Text>
void forall(team members, const domain<R>& indices, const detail::arguments<Items...>& given,
            detail::kernel<Body, Text> body, site where = std::source_location::current()) {
  detail::run_collective<detail::by_kernel<R, Items...>>(members, indices, given, body, where);
}

template <std::size_t R, class... Items, class Body, class Text>
void forall(const owned_indices<R>& indices, const detail::arguments<Items...>& given, detail::kernel<Body, Text> body,
            site where = std::source_location::current()) {
  detail::run_alone<detail::by_kernel<R, Items...>>(indices, given, body, where);
}

}  // namespace v1
}  // namespace corbel
