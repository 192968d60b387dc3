#include "rt/gpu/source/cuda/prelude.hpp"

#include <fmt/core.h>

#include "rt/gpu/source/math_names.hpp"
#include "rt/jit/tokens.hpp"

namespace corbel::rt::gpu::cuda {
namespace {

// NVRTC declares a little of std itself, and which part depends on its version. So a kernel's std is another namespace.
constexpr const char* library_text = R"(
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t;
typedef long intptr_t;
typedef unsigned long uintptr_t;

namespace corbel_std {
using ::int8_t, ::int16_t, ::int32_t, ::int64_t, ::uint8_t, ::uint16_t, ::uint32_t, ::uint64_t, ::intptr_t, ::uintptr_t;
using ::size_t, ::ptrdiff_t, ::std::initializer_list, ::std::move, ::std::forward;

template <class T> struct corbel_unreferenced { using type = T; };
template <class T> struct corbel_unreferenced<T&> { using type = T; };
template <class T> struct corbel_unreferenced<T&&> { using type = T; };
template <class T> struct corbel_plain { using type = T; };
template <class T> struct corbel_plain<const T> { using type = T; };
template <class T> T corbel_decayed(T);
template <class T> T&& declval();
template <class T> using remove_reference_t = typename corbel_unreferenced<T>::type;
template <class T> using remove_cvref_t = typename corbel_plain<remove_reference_t<T>>::type;
template <class T> using decay_t = decltype(corbel_decayed(declval<T>()));
template <class T, class U> constexpr bool is_same_v = false;
template <class T> constexpr bool is_same_v<T, T> = true;

// The type that <cmath> works in. There is none for a struct, which leaves that to the preamble's overloads.
float corbel_widened(float);
double corbel_widened(double);
template <class T> auto corbel_widened(T given) -> decltype(given % 1, double());
template <class... Ts> using corbel_real = decltype((corbel_widened(declval<Ts>()) + ...));

template <class T> constexpr auto abs(T x) -> decltype(x % 1) { return x < 0 ? -x : +x; }
inline float abs(float x) { return ::fabsf(x); }
inline double abs(double x) { return ::fabs(x); }
template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T> constexpr const T& clamp(const T& x, const T& low, const T& high) {
  return corbel_std::min(corbel_std::max(x, low), high);
}
template <class T> constexpr T min(initializer_list<T> all) {
  T least = *all.begin();
  for (const T& each : all) least = corbel_std::min(least, each);
  return least;
}
template <class T> constexpr T max(initializer_list<T> all) {
  T most = *all.begin();
  for (const T& each : all) most = corbel_std::max(most, each);
  return most;
}
template <class T> constexpr void swap(T& a, T& b) { T kept = a; a = b; b = kept; }
template <class T, size_t N> constexpr size_t size(const T (&)[N]) { return N; }
template <class T, size_t N> constexpr ptrdiff_t ssize(const T (&)[N]) { return N; }
template <class To, class From> constexpr To bit_cast(const From& from) { return __builtin_bit_cast(To, from); }

template <class X, class Y, class R = corbel_real<X, Y>> R pow(X x, Y y) {
  return R(y) == 2 ? R(x) * R(x) : ::pow(R(x), R(y));
}
inline float powf(float x, float y) { return corbel_std::pow(x, y); }
template <class X, class R = corbel_real<X>> R ldexp(X x, int n) { return ::ldexp(R(x), n); }
template <class X, class R = corbel_real<X>> R frexp(X x, int* n) { return ::frexp(R(x), n); }
template <class X, class R, class = corbel_real<X, R>> R modf(X x, R* whole) { return ::modf(R(x), whole); }
template <class X, class Y, class Z, class R = corbel_real<X, Y, Z>> R hypot(X x, Y y, Z z) {
  return ::hypot(::hypot(R(x), R(y)), R(z));
}

template <class T> struct numeric_limits {
  static_assert(T(1) % T(2) == T(1), "numeric_limits is for numbers");
  static constexpr int digits = 8 * sizeof(T) - (T(-1) < T(1) ? 1 : 0);
  static constexpr T max() { return T(~0UL >> (64 - digits)); }
  static constexpr T min() { return T(~max()); }
  static constexpr T lowest() { return min(); }
};
template <class T> struct numeric_limits<const T> : numeric_limits<T> {};
template <class T, class Bits, int Digits> struct corbel_real_limits {
  static constexpr int digits = Digits;
  static constexpr Bits unit = Bits(1) << (Digits - 1), endless = (~Bits(0) >> 1) - unit + 1;
  static constexpr T min() { return bit_cast<T>(Bits(unit)); }
  static constexpr T max() { return bit_cast<T>(Bits(endless - 1)); }
  static constexpr T lowest() { return -max(); }
  static constexpr T epsilon() { return T(1) / T(unit); }
  static constexpr T denorm_min() { return bit_cast<T>(Bits(1)); }
  static constexpr T infinity() { return bit_cast<T>(Bits(endless)); }
  static constexpr T quiet_NaN() { return bit_cast<T>(Bits(endless + unit / 2)); }
};
template <> struct numeric_limits<float> : corbel_real_limits<float, uint32_t, 24> {};
template <> struct numeric_limits<double> : corbel_real_limits<double, uint64_t, 53> {};

template <class T, size_t N> struct array {
  T elements[N];
  constexpr T& operator[](size_t n) { return elements[n]; }
  constexpr const T& operator[](size_t n) const { return elements[n]; }
  constexpr size_t size() const { return N; }
  constexpr T* data() { return elements; }
  constexpr const T* data() const { return elements; }
  constexpr T* begin() { return elements; }
  constexpr const T* begin() const { return elements; }
  constexpr T* end() { return elements + N; }
  constexpr const T* end() const { return elements + N; }
  constexpr void fill(const T& value) { for (T& each : elements) each = value; }
};
}

namespace corbel {
inline namespace v1 {
using index_t = long;
template <class T> struct constant_array {
  const T* first;
  index_t count;
  template <class Index> constexpr const T& operator[](Index index) const { return first[index]; }
  constexpr index_t size() const { return count; }
  constexpr const T* data() const { return first; }
  constexpr const T* begin() const { return first; }
  constexpr const T* end() const { return first + count; }
};
}
}

#define __builtin_inff() corbel_std::numeric_limits<float>::infinity()
#define __builtin_inf() corbel_std::numeric_limits<double>::infinity()
#define __builtin_huge_valf() __builtin_inff()
#define __builtin_huge_val() __builtin_inf()
#define __builtin_nanf(payload) corbel_std::numeric_limits<float>::quiet_NaN()
#define __builtin_nan(payload) corbel_std::numeric_limits<double>::quiet_NaN()
)";

// CUDA has each function for floats alone and for doubles alone. This converts a mix as <cmath> does.
std::string wrapper_of(const std::string& name) {
  std::string types;
  std::string parameters;
  std::string given;
  std::string passed;
  for (std::size_t n = 0; n < real_arguments_of(name); ++n) {
    const char* const comma = n == 0 ? "" : ", ";
    types += fmt::format("class T{}, ", n);
    given += fmt::format("{}T{}", comma, n);
    parameters += fmt::format("{0}T{1} x{1}", comma, n);
    passed += fmt::format("{}R(x{})", comma, n);
  }
  return fmt::format("template <{}class R = corbel_real<{}>> {} {}({}) {{ return ::{}({}); }}\n", types, given,
                     is_math_test(name) ? "bool" : "auto", name, parameters, name, passed);
}

std::string whole_prelude() {
  static const jit::name_set written_out = jit::names_in("abs frexp ldexp max min modf pow");
  std::string text = std::string(library_text) + "namespace corbel_std {\n";
  std::string used;
  for (const std::string& name : math_functions()) {
    if (!written_out.contains(name)) text += wrapper_of(name);
    if (has_float_form(name) && name != "pow") text += fmt::format("using ::{}f;\n", name);
    used += fmt::format(" using corbel_std::{};", name);
  }
  text += "namespace numbers {\n";
  for (const auto& [name, value] : math_constants) {
    text += fmt::format(
        "[[maybe_unused]] constexpr double {0} = {1:a};\ntemplate <class T> constexpr T {0}_v = T({1:a});\n", name,
        value);
  }
  return fmt::format(
      "{}}}\n}}\n#define std corbel_std\n#define corbel_std_alias\n"
      "#define corbel_use_names using ::corbel::index_t, ::corbel::constant_array, corbel_std::powf;{}\n",
      text, used);
}

}  // namespace

const std::string& prelude_text() {
  static const std::string text = whole_prelude();
  return text;
}

}  // namespace corbel::rt::gpu::cuda
