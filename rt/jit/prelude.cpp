#include "rt/jit/prelude.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <corbel/detail/kernel_names.hpp>

#include "rt/jit/tokens.hpp"

namespace corbel::rt::jit {
namespace {

// The classes do as constant_array and local_view do.
constexpr std::string_view support_text = R"(
namespace corbel {
inline namespace v1 {
using index_t = std::int64_t;
template <class T>
struct constant_array {
  const T* first;
  std::int64_t count;
  template <class Index>
  [[gnu::always_inline]] constexpr const T& operator[](Index index) const { return first[index]; }
  [[gnu::always_inline]] constexpr std::int64_t size() const { return count; }
  [[gnu::always_inline]] constexpr const T* data() const { return first; }
  [[gnu::always_inline]] constexpr const T* begin() const { return first; }
  [[gnu::always_inline]] constexpr const T* end() const { return first + count; }
};
}
}
template <class T, int R, bool Strided>
struct corbel_view_of {
  T* base;
  std::uint64_t strides[R];
  template <class... Indices>
  [[gnu::always_inline]] T& operator()(Indices... indices) const {
    static_assert(sizeof...(Indices) == R, "a view takes one index for each dimension");
    int d = 0;
    std::uint64_t offset = 0;
    ((offset += static_cast<std::uint64_t>(indices) * (d + 1 < R || Strided ? strides[d] : 1), ++d), ...);
    return base[static_cast<std::int64_t>(offset)];
  }
};
template <class T>
[[gnu::always_inline]] inline T corbel_read(const void* from, std::size_t offset = 0) {
  return *reinterpret_cast<const T*>(static_cast<const char*>(from) + offset);
}
template <class T>
concept corbel_number = __is_enum(T) || (!__is_class(T) && !__is_union(T) && requires(T t) { t * t; } &&
                                         !requires(T t) { t[0]; });
)";

#define CORBEL_WORD(name) #name " "

}  // namespace

prelude prelude_for(const kernel_form& form, bool is_exact) {
  static const name_set exact = names_in(CORBEL_DETAIL_EXACT_FUNCTIONS(CORBEL_WORD));
  static const name_set wrapped = names_in(CORBEL_DETAIL_WRAPPED_FUNCTIONS(CORBEL_WORD));
  static const name_set integers =
      names_in("size_t ptrdiff_t intptr_t uintptr_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t");

  const std::string text = whole_text_of(form);
  name_set headers{"cstddef", "cstdint"};
  name_set called;
  bool has_wrappers = false;
  const std::vector<std::string_view> tokens = tokens_of(text);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view word = tokens[at];
    if (!is_name(word) || word == "std" || integers.contains(word)) continue;
    const std::string_view stem = word.substr(0, word.size() - (word.ends_with('f') || word.ends_with('l') ? 1 : 0));
    if (wrapped.contains(word) || wrapped.contains(stem)) {
      called.emplace(word);
      headers.merge(names_in("cmath type_traits"));
      has_wrappers = true;
    } else if (exact.contains(word)) {
      called.emplace(word);
      headers.emplace(word == "min" || word == "max" ? "algorithm" : "cmath");
    } else if (exact.contains(stem)) {
      headers.emplace("cmath");
    } else if (word == "complex" || word == "span" || word == "tuple" || word == "vector") {
      headers.emplace(word);
    } else if (word == "printf" || word == "fprintf" || word == "stderr") {
      headers.emplace("cstdio");
    } else if (word == "memcpy" || word == "memmove" || word == "memset") {
      headers.emplace("cstring");
    } else if (word == "__assert_fail") {
      headers.emplace("cassert");
    } else if (word == "numeric_limits") {
      headers.emplace("limits");
    } else if (at >= 2 && tokens[at - 1] == "::" && tokens[at - 2] == "std") {
      headers.merge(names_in("algorithm array bit cmath cstdlib numbers numeric stdexcept type_traits utility"));
    }
  }

  // A literal preamble stands at file scope, where <cmath> alone leaves only C's abs(int) and sqrt(double).
  const name_set of_preamble = names_in(form.preamble);
  const auto is_called = [&](const std::string& name) { return called.contains(name); };
  if (!of_preamble.contains("corbel_use_names") &&
      (of_preamble.contains("include") || std::ranges::any_of(of_preamble, is_called))) {
    headers.insert({"math.h", "stdlib.h"});
  }

  prelude made;
  for (const std::string& header : headers) made.file_scope += fmt::format("#include <{}>\n", header);
  made.file_scope += support_text;
  if (has_wrappers) {
    made.file_scope += fmt::format("constexpr bool corbel_is_exact = {};\nnamespace corbel::detail {{ {} }}\n",
                                   is_exact, CORBEL_DETAIL_TEXT(CORBEL_DETAIL_KERNEL_STD(::corbel_is_exact)));
  }
  // The text of a CORBEL_KERNEL_PREAMBLE has these two as well.
  made.file_scope += fmt::format(
      "#define corbel_std_alias {}\n#define corbel_use_names using ::corbel::index_t, ::corbel::constant_array;",
      has_wrappers ? CORBEL_DETAIL_TEXT(CORBEL_DETAIL_STD_ALIAS) : "");
  for (const std::string& function : called) made.file_scope += fmt::format(" using std::{};", function);
  made.kernel_scope = "corbel_std_alias corbel_use_names\n";
  return made;
}

#undef CORBEL_WORD

}  // namespace corbel::rt::jit
