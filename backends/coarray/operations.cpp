// Corbel has the common cases built in. The others are functions over arrays.
#include "backends/coarray/operations.hpp"

#include <algorithm>
#include <cstring>

#include "backends/coarray/section.hpp"
#include "backends/coarray/statement.hpp"

namespace corbel::caf {
namespace {

__extension__ using complex32 = __complex__ float;
__extension__ using complex64 = __complex__ double;

constexpr int result_by_reference = 1;
constexpr int arguments_by_value = 4;
constexpr int arguments_by_descriptor = 8;

corbel_reduction reduction_by(corbel_combine_fn combine, operation& of, bool commutes) noexcept {
  return {sizeof(corbel_reduction), 0, 0, combine, &of, of.format.bytes, commutes ? 1 : 0};
}

[[noreturn]] void refuse_type(const element_format& format) {
  if (format.type == type_code::real || format.type == type_code::complex) {
    refuse(
        "gfortran does not say whether the kind is 10 or 16\n  Use kind 8, or combine the values through a coarray.");
  }
  if (holds_components(format.type)) {
    refuse("gfortran passes the whole derived type for a component, as in a(:)%%x\n  Copy it to an array first.");
  }
  refuse("type %d of %zu bytes is not supported", static_cast<int>(format.type), format.bytes);
}

// `Bits` makes a sum wrap around.
template <class T, class Bits, corbel_op Op>
corbel_status combine_numbers(void* context, void* left, const void* right, std::size_t count) noexcept {
  // A complex number is added by its parts.
  const std::size_t parts = count * static_cast<const operation*>(context)->format.bytes / sizeof(T);
  T* const into = static_cast<T*>(left);
  const T* const other = static_cast<const T*>(right);
  for (std::size_t i = 0; i < parts; ++i) {
    if constexpr (Op == CORBEL_ADD) into[i] = static_cast<T>(static_cast<Bits>(into[i]) + static_cast<Bits>(other[i]));
    if constexpr (Op == CORBEL_MIN) into[i] = std::min(into[i], other[i]);
    if constexpr (Op == CORBEL_MAX) into[i] = std::max(into[i], other[i]);
  }
  return CORBEL_OK;
}

template <class T, class Bits>
corbel_combine_fn integer_combiner(corbel_op op, bool is_signed) noexcept {
  if (op == CORBEL_ADD) return combine_numbers<Bits, Bits, CORBEL_ADD>;
  if (op == CORBEL_MIN)
    return is_signed ? combine_numbers<T, Bits, CORBEL_MIN> : combine_numbers<Bits, Bits, CORBEL_MIN>;
  return is_signed ? combine_numbers<T, Bits, CORBEL_MAX> : combine_numbers<Bits, Bits, CORBEL_MAX>;
}

template <class Character, corbel_op Op>
corbel_status combine_text(void* context, void* left, const void* right, std::size_t count) noexcept {
  const std::size_t length = static_cast<const operation*>(context)->format.bytes / sizeof(Character);
  auto* into = static_cast<Character*>(left);
  for (const auto* other = static_cast<const Character*>(right); count > 0; --count, into += length, other += length) {
    const bool is_less = std::lexicographical_compare(other, other + length, into, into + length);
    if (is_less == (Op == CORBEL_MIN)) std::copy_n(other, length, into);
  }
  return CORBEL_OK;
}

template <class Character>
corbel_combine_fn text_combiner(corbel_op op) noexcept {
  return op == CORBEL_MIN ? combine_text<Character, CORBEL_MIN> : combine_text<Character, CORBEL_MAX>;
}

template <class T>
corbel_status call_for_values(void* context, void* left, const void* right, std::size_t count) noexcept {
  const user_operation& user = static_cast<const operation*>(context)->user;
  T* const into = static_cast<T*>(left);
  const T* const other = static_cast<const T*>(right);
  for (std::size_t i = 0; i < count; ++i) {
    into[i] = (user.flags & arguments_by_value) != 0
                  ? reinterpret_cast<T (*)(T, T)>(user.function)(into[i], other[i])
                  : reinterpret_cast<T (*)(const T*, const T*)>(user.function)(into + i, other + i);
  }
  return CORBEL_OK;
}

// For a result that the function writes to memory, which must not be an argument's.
void call_once(const operation& of, std::byte* result, const std::byte* left, const std::byte* right) noexcept {
  using std::size_t;
  if (of.format.type != type_code::character) {
    return reinterpret_cast<void (*)(void*, const void*, const void*)>(of.user.function)(result, left, right);
  }
  const size_t length = of.format.bytes / static_cast<size_t>(of.format.kind);
  // A string of up to a word travels in a register, as its address would.
  std::uintptr_t first = 0;
  std::uintptr_t second = 0;
  if ((of.user.flags & arguments_by_value) != 0) {
    std::memcpy(&first, left, of.format.bytes);
    std::memcpy(&second, right, of.format.bytes);
  } else {
    first = reinterpret_cast<std::uintptr_t>(left);
    second = reinterpret_cast<std::uintptr_t>(right);
  }
  using text_function = void (*)(void*, size_t, std::uintptr_t, std::uintptr_t, size_t, size_t);
  reinterpret_cast<text_function>(of.user.function)(result, length, first, second, length, length);
}

[[maybe_unused]] corbel_status call_for_memory(void* context, void* left, const void* right,
                                               std::size_t count) noexcept {
  const operation& of = *static_cast<const operation*>(context);
  try {
    const plain_buffer result = make_buffer(1, of.format.bytes);
    for (std::size_t offset = 0; offset < count * of.format.bytes; offset += of.format.bytes) {
      call_once(of, result.get(), static_cast<std::byte*>(left) + offset,
                static_cast<const std::byte*>(right) + offset);
      std::memcpy(static_cast<std::byte*>(left) + offset, result.get(), of.format.bytes);
    }
    return CORBEL_OK;
  } catch (...) {
    return fail_handler();
  }
}

corbel_combine_fn caller_for_derived([[maybe_unused]] const operation& of) {
#if defined(__x86_64__)
  // A smaller result comes back in registers, which depend on the types of its components.
  if (of.format.bytes > 16 && (of.user.flags & arguments_by_value) == 0) return call_for_memory;
#endif
  refuse(
      "gfortran passes only the size of a derived type, which does not tell how to call this function\n"
      "  On x86-64, make the type larger than 16 bytes and drop VALUE. Otherwise reduce its components one by one.");
}

corbel_combine_fn caller_for(const operation& of) {
  const auto [type, kind, bytes] = of.format;
  if ((of.user.flags & arguments_by_descriptor) != 0) refuse("a function that takes descriptors is not supported");
  if (holds_components(type)) return caller_for_derived(of);
  if ((of.user.flags & result_by_reference) != 0) {
    const bool is_callable = (of.user.flags & arguments_by_value) == 0 || bytes <= sizeof(void*);
    if (type == type_code::character && is_callable) return call_for_memory;
    refuse("a function that takes strings of more than 8 bytes by VALUE is not supported");
  }
  if (type == type_code::real || type == type_code::complex) {
    const bool is_real = type == type_code::real;
    if (bytes == (is_real ? 4 : 8)) return is_real ? call_for_values<float> : call_for_values<complex32>;
    if (bytes == (is_real ? 8 : 16)) return is_real ? call_for_values<double> : call_for_values<complex64>;
    refuse_type(of.format);
  }
  if (bytes == 1) return call_for_values<std::int8_t>;
  if (bytes == 2) return call_for_values<std::int16_t>;
  if (bytes == 4) return call_for_values<std::int32_t>;
  if (bytes == 8) return call_for_values<std::int64_t>;
  if (bytes == 16) return call_for_values<int128>;
  refuse_type(of.format);
}

}  // namespace

corbel_reduction built_in_reduction(corbel_op op, operation& of) {
  const auto [type, kind, bytes] = of.format;
  const auto corbels = [&](corbel_type number) {
    return corbel_reduction{sizeof(corbel_reduction), number, op, nullptr, nullptr, 0, 1};
  };
  const bool is_signed = type == type_code::integer;
  if (is_signed || type == type_code::uint) {
    if (bytes == 4) return corbels(is_signed ? CORBEL_INT32 : CORBEL_UINT32);
    if (bytes == 8) return corbels(is_signed ? CORBEL_INT64 : CORBEL_UINT64);
    if (bytes == 1) return reduction_by(integer_combiner<std::int8_t, std::uint8_t>(op, is_signed), of, true);
    if (bytes == 2) return reduction_by(integer_combiner<std::int16_t, std::uint16_t>(op, is_signed), of, true);
    if (bytes == 16) return reduction_by(integer_combiner<int128, uint128>(op, is_signed), of, true);
  } else if (type == type_code::real) {
    if (bytes == 4 || bytes == 8) return corbels(bytes == 4 ? CORBEL_FLOAT32 : CORBEL_FLOAT64);
  } else if (type == type_code::complex) {
    if (bytes == 8) return reduction_by(combine_numbers<float, float, CORBEL_ADD>, of, true);
    if (bytes == 16) return reduction_by(combine_numbers<double, double, CORBEL_ADD>, of, true);
  } else if (type == type_code::character) {
    return reduction_by(kind == 4 ? text_combiner<std::uint32_t>(op) : text_combiner<std::uint8_t>(op), of, true);
  }
  refuse_type(of.format);
}

corbel_reduction user_reduction(operation& of) { return reduction_by(caller_for(of), of, false); }

}  // namespace corbel::caf
