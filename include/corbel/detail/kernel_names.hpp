// The functions that a kernel may call without `std::`, and what they mean. Both of its versions are compiled with the
// text of these macros, so that neither finds another overload than the other, such as C's abs(int) for a double.
#pragma once

// clang-format off

// IEEE 754 fixes each result of these.
#define CORBEL_DETAIL_EXACT_FUNCTIONS(each)                                                                           \
  each(abs) each(ceil) each(copysign) each(fabs) each(fdim) each(floor) each(fma) each(fmod) each(frexp)              \
  each(isfinite) each(isinf) each(isnan) each(ldexp) each(llround) each(lround) each(max) each(min) each(modf)        \
  each(nearbyint) each(nextafter) each(remainder) each(rint) each(round) each(signbit) each(sqrt) each(trunc)

// A compiler and the C library may round these differently.
#define CORBEL_DETAIL_ROUNDED_FUNCTIONS(each)                                                                         \
  each(acos) each(acosh) each(asin) each(asinh) each(atan) each(atan2) each(atanh) each(cbrt) each(cos) each(cosh)    \
  each(erf) each(erfc) each(exp) each(exp2) each(expm1) each(hypot) each(lgamma) each(log) each(log10) each(log1p)    \
  each(log2) each(sin) each(sinh) each(tan) each(tanh) each(tgamma)

// Those that a kernel gets from CORBEL_DETAIL_KERNEL_STD, each with C's forms for float and long double.
#define CORBEL_DETAIL_WRAPPED_FUNCTIONS(each) CORBEL_DETAIL_ROUNDED_FUNCTIONS(each) each(pow) each(fmax) each(fmin)

// A wrapper takes a pack, so that any overload for a type of the user's or for std::complex is preferred to it.
#define CORBEL_DETAIL_WRAPPER(name, ...) \
  template <class... Ts> [[gnu::always_inline]] constexpr auto name(Ts... given) { __VA_ARGS__; }
#define CORBEL_DETAIL_HIDING_WRAPPER(name) \
  CORBEL_DETAIL_WRAPPER(name, using ::std::name; return name(kernel_std::hidden(given)...))
#define CORBEL_DETAIL_C_WRAPPERS(name)                                                     \
  CORBEL_DETAIL_WRAPPER(name##f, return kernel_std::name(static_cast<float>(given)...))    \
  CORBEL_DETAIL_WRAPPER(name##l, return kernel_std::name(static_cast<long double>(given)...))

// What `std` means in a kernel. If `is_exact`, a compiler cannot see the arguments of a rounded function, so the C
// library works out each, whichever of them are constants in this version. A square is a product, which can be
// vectorised. C leaves open which zero fmax and fmin give; here -0 is the smaller.
#define CORBEL_DETAIL_KERNEL_STD(is_exact)                                                                 \
  namespace kernel_std {                                                                                   \
  using namespace ::std;                                                                                   \
  template <class T>                                                                                       \
  [[gnu::always_inline]] constexpr T hidden(T value) {                                                     \
    if (!(is_exact) || __builtin_is_constant_evaluated()) return value;                                    \
    if constexpr (::std::is_arithmetic_v<T> && sizeof(T) <= sizeof(void*)) {                               \
      __asm__("" : "+r"(value));                                                                           \
    } else if constexpr (::std::is_trivially_copy_assignable_v<T>) {                                       \
      __asm__("" : "+m"(value));                                                                           \
    }                                                                                                      \
    return value;                                                                                          \
  }                                                                                                        \
  template <class X, class Y>                                                                              \
  [[gnu::always_inline]] constexpr auto raised(X x, Y y) {                                                 \
    using ::std::pow;                                                                                      \
    if constexpr (::std::is_arithmetic_v<X> && ::std::is_arithmetic_v<Y>) {                                \
      using real = decltype(pow(x, y));                                                                    \
      if (static_cast<real>(y) == 2) return static_cast<real>(x) * static_cast<real>(x);                   \
    }                                                                                                      \
    return pow(kernel_std::hidden(x), kernel_std::hidden(y));                                              \
  }                                                                                                        \
  template <bool Larger, class X, class Y>                                                                 \
  [[gnu::always_inline]] constexpr auto extreme(X x, Y y) {                                                \
    using real = decltype(::std::fmax(x, y));                                                              \
    const auto a = static_cast<real>(x);                                                                   \
    const auto b = static_cast<real>(y);                                                                   \
    if (a == b) return ::std::signbit(a) == Larger ? b : a;                                                \
    return (Larger ? a > b : a < b) || b != b ? a : b;                                                     \
  }                                                                                                        \
  CORBEL_DETAIL_ROUNDED_FUNCTIONS(CORBEL_DETAIL_HIDING_WRAPPER)                                            \
  CORBEL_DETAIL_WRAPPER(pow, return kernel_std::raised(given...))                                          \
  CORBEL_DETAIL_WRAPPER(fmax, return kernel_std::extreme<true>(given...))                                  \
  CORBEL_DETAIL_WRAPPER(fmin, return kernel_std::extreme<false>(given...))                                 \
  CORBEL_DETAIL_WRAPPED_FUNCTIONS(CORBEL_DETAIL_C_WRAPPERS)                                                \
  }

#define CORBEL_DETAIL_STD_ALIAS namespace std = ::corbel::detail::kernel_std;
#define CORBEL_DETAIL_USE(name) using std::name;
#define CORBEL_DETAIL_USE_WITH_C_FORMS(name) using std::name, std::name##f, std::name##l;
#define CORBEL_DETAIL_USE_NAMES                       \
  using ::corbel::index_t, ::corbel::constant_array;  \
  CORBEL_DETAIL_EXACT_FUNCTIONS(CORBEL_DETAIL_USE)    \
  CORBEL_DETAIL_WRAPPED_FUNCTIONS(CORBEL_DETAIL_USE_WITH_C_FORMS)

// A preamble's namespace. The alias stands outside it, or `using namespace name` would make `std` ambiguous.
#define CORBEL_DETAIL_PREAMBLE_SCOPE(name, alias, names, ...)                       \
  namespace corbel_preamble_##name { alias namespace name { names __VA_ARGS__ } }   \
  namespace name = corbel_preamble_##name::name;

// clang-format on

// The text of its arguments, with their macros expanded.
#define CORBEL_DETAIL_TEXT(...) CORBEL_DETAIL_UNEXPANDED_TEXT(__VA_ARGS__)
#define CORBEL_DETAIL_UNEXPANDED_TEXT(...) #__VA_ARGS__
