// A complex number is two reals, and a logical is an integer, so one loop for each pair of real types does them all.
#include "backends/coarray/convert.hpp"

#include <cstring>

#include "backends/coarray/statement.hpp"

namespace corbel::caf {
namespace {

#if defined(__x86_64__)
__extension__ using real128 = __float128;
#else
using real128 = long double;
#endif

bool is_integral(const element_format& format) noexcept {
  return format.type == type_code::integer || format.type == type_code::logical;
}

// Calls `visit` with a zero of the type, or of the type of each part.
template <class Visit>
void with_number(const element_format& format, Visit visit) {
  if (is_integral(format)) {
    if (format.kind == 1) return visit(std::int8_t{});
    if (format.kind == 2) return visit(std::int16_t{});
    if (format.kind == 4) return visit(std::int32_t{});
    if (format.kind == 8) return visit(std::int64_t{});
    if (format.kind == 16) return visit(int128{});
  } else if (format.type == type_code::real || format.type == type_code::complex) {
    if (format.kind == 4) return visit(0.0F);
    if (format.kind == 8) return visit(0.0);
    if (format.kind == 10) return visit(0.0L);
    if (format.kind == 16) return visit(real128{});
  }
  refuse("there is no conversion for type %d of kind %d\n  Assign to a variable of the same type first.",
         static_cast<int>(format.type), format.kind);
}

struct steps {
  std::size_t count, to, from;
};

template <class To, class From>
[[gnu::noinline]] void convert_numbers(To* to, const From* from, steps by) noexcept {
  // NOLINTNEXTLINE(bugprone-signed-char-misuse): integer(1) is a number
  for (std::size_t i = 0; i < by.count; ++i) to[i * by.to] = static_cast<To>(from[i * by.from]);
}

template <class To, class From>
void convert_text(To* to, std::size_t to_length, const From* from, std::size_t from_length,
                  std::size_t count) noexcept {
  for (; count > 0; --count, to += to_length, from += from_length) {
    for (std::size_t i = 0; i < to_length; ++i) {
      const std::uint32_t code = i < from_length ? from[i] : ' ';
      // As gfortran's own conversion does.
      to[i] = static_cast<To>(sizeof(To) == 1 && code > UINT8_MAX ? '?' : code);
    }
  }
}

template <class Visit>
void with_character(const element_format& format, Visit visit) {
  if (format.kind == 4) return visit(std::uint32_t{});
  visit(std::uint8_t{});
}

}  // namespace

void convert(void* to, const element_format& to_format, const void* from, const element_format& from_format,
             std::size_t count) {
  if (to_format.type == type_code::character && from_format.type == type_code::character) {
    return with_character(to_format, [&]<class To>(To) {
      with_character(from_format, [&]<class From>(From) {
        convert_text(static_cast<To*>(to), to_format.bytes / sizeof(To), static_cast<const From*>(from),
                     from_format.bytes / sizeof(From), count);
      });
    });
  }
  // It passes such an expression as an integer of one byte.
  if (to_format.type == type_code::character) {
    refuse("gfortran does not convey the length of a result such as TRIM's\n  Assign it to a variable first.");
  }
  steps by{count, to_format.type == type_code::complex ? 2U : 1U, from_format.type == type_code::complex ? 2U : 1U};
  if (by.to == 2 && by.from == 2) by = {2 * count, 1, 1};
  if (by.to == 2) std::memset(to, 0, count * to_format.bytes);
  with_number(to_format, [&]<class To>(To) {
    with_number(from_format,
                [&]<class From>(From) { convert_numbers(static_cast<To*>(to), static_cast<const From*>(from), by); });
  });
}

std::ptrdiff_t integer_at(const void* array, int kind, std::size_t index) {
  std::ptrdiff_t value = 0;
  with_number({type_code::integer, kind, 0}, [&]<class Integer>(Integer) {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): integer(1) is a number
    value = static_cast<std::ptrdiff_t>(static_cast<const Integer*>(array)[index]);
  });
  return value;
}

}  // namespace corbel::caf
