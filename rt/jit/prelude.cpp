#include "rt/jit/prelude.hpp"

#include <fmt/core.h>

#include <corbel/detail/kernel_names.hpp>

#include "rt/jit/tokens.hpp"

namespace corbel::rt::jit {
namespace {

// The first two do as local_view and constant_array do.
constexpr std::string_view support_text = R"(
namespace corbel {
inline namespace v1 {
using index_t = std::int64_t;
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
struct corbel_array_of {
  const T* first;
  std::int64_t count;
  template <class Index>
  [[gnu::always_inline]] constexpr const T& operator[](Index index) const { return first[index]; }
  [[gnu::always_inline]] constexpr std::int64_t size() const { return count; }
  [[gnu::always_inline]] constexpr const T* data() const { return first; }
  [[gnu::always_inline]] constexpr const T* begin() const { return first; }
  [[gnu::always_inline]] constexpr const T* end() const { return first + count; }
};
template <class T>
[[gnu::always_inline]] inline T corbel_read(const void* from, std::size_t offset = 0) {
  return *reinterpret_cast<const T*>(static_cast<const char*>(from) + offset);
}
template <class T>
[[gnu::always_inline]] constexpr T corbel_unknown(T value) {
  if (__builtin_is_constant_evaluated()) return value;
  if constexpr (__is_class(T) || sizeof(T) > 8) {
    asm("" : "+m"(value));
  } else {
    asm("" : "+r"(value));
  }
  return value;
}
)";

}  // namespace

prelude prelude_for(const kernel_form& form) {
  static const name_set functions =
      names_in(CORBEL_DETAIL_TEXT(CORBEL_DETAIL_EXACT_FUNCTIONS, CORBEL_DETAIL_ROUNDED_FUNCTIONS));
  static const name_set integers =
      names_in("size_t ptrdiff_t intptr_t uintptr_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t");

  std::string text = form.preamble + "\n" + form.body;
  for (const parameter& each : form.indices) text += " " + each.declaration;
  for (const item& each : form.items) text += " " + each.declaration + " " + each.type;

  name_set headers{"cstddef", "cstdint"};
  name_set called;
  const std::vector<std::string_view> tokens = tokens_of(text);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const std::string_view word = tokens[at];
    if (!is_name(word) || word == "std" || integers.contains(word)) continue;
    const bool is_c_form = (word.ends_with('f') || word.ends_with('l')) &&  //
                           functions.contains(word.substr(0, word.size() - 1));
    if (functions.contains(word)) {
      called.emplace(word);
      headers.emplace(word == "min" || word == "max" ? "algorithm" : "cmath");
    } else if (is_c_form) {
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

  prelude made;
  for (const std::string& header : headers) made.file_scope += fmt::format("#include <{}>\n", header);
  made.file_scope += support_text;
  made.kernel_scope = "using corbel::index_t;\n";
  for (const std::string& function : called) made.kernel_scope += fmt::format("using std::{};\n", function);
  return made;
}

}  // namespace corbel::rt::jit
