// Turning arguments and results into bytes and back. Both ends run the same build, so no type is described.
#pragma once

#include <corbel/abi/remote.h>

#include <array>
#include <bit>
#include <complex>
#include <corbel/error.hpp>
#include <corbel/plain.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

namespace corbel {
inline namespace v1 {

// Specialise this to let a type travel through `with` and as a result. `pack` gives any value that can travel, and
// `unpack` is given a copy of it:
//
//   template <> struct corbel::serializer<person> {
//     static auto pack(const person& p) { return std::tie(p.name, p.age); }
//     static person unpack(std::tuple<std::string, int> t) { return std::make_from_tuple<person>(std::move(t)); }
//   };
template <class T>
struct serializer {};

namespace detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Parts>
inline constexpr bool is_a<Template<Parts...>, Template> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = true;

template <class T>
concept opted_in = requires(const T& value) { serializer<T>::pack(value); };

template <class T>
concept sent_as_bytes = !opted_in<T> && plain<T>;

// It owns its elements, unlike a view. The state of a comparison or a hash would be lost, so there may be none.
template <class T>
concept container = requires(const T& items) {
  typename T::allocator_type;
  typename T::value_type;
  items.begin();
} && (!requires { typename T::key_compare; } || std::is_empty_v<typename T::key_compare>) && (!requires {
                      typename T::hasher;
                    } || (std::is_empty_v<typename T::hasher> && std::is_empty_v<typename T::key_equal>));

// Its elements are copied as one block. Not all compilers find a complex number plain.
template <class T>
concept flat_container = container<T> && std::contiguous_iterator<typename T::iterator> &&
                         (sent_as_bytes<typename T::value_type> || is_a<typename T::value_type, std::complex>) &&
                         std::is_default_constructible_v<typename T::value_type>;

// What `unpack` is given for a packed T: std::tie's references become values.
template <class T>
struct unpacked {
  using type = T;
};
template <class... Parts>
struct unpacked<std::tuple<Parts...>> {
  using type = std::tuple<std::remove_cvref_t<Parts>...>;
};

template <class T>
void refuse_to_send() noexcept {
  static_assert(!std::is_same_v<T, T>,
                "corbel: this type cannot travel to another locale. Send a std::string or a container instead of a "
                "literal, pointer or view, or a corbel::global_ptr to name memory. For a type of your own, specialise "
                "corbel::serializer.");
}

class encoder {
 public:
  // Clearing all of `small_` would be a tenth of a call's round trip. One byte keeps GCC from warning of an empty one.
  encoder() noexcept { small_[0] = 0; }

  template <class T>
  void put(const T& value) {
    if constexpr (opted_in<T>) {
      put(serializer<T>::pack(value));
    } else if constexpr (plain<T> || is_a<T, std::complex>) {
      append(std::addressof(value), sizeof value);
    } else if constexpr (function_pointer<T>) {
      corbel_code code{};
      check(corbel_code_of(reinterpret_cast<corbel_any_fn>(value), &code));
      put(code);
    } else if constexpr (is_a<T, std::pair> || is_a<T, std::tuple>) {
      std::apply([&](const auto&... parts) { (this->put(parts), ...); }, value);
    } else if constexpr (is_a<T, std::optional>) {
      put(value.has_value());
      if (value.has_value()) put(*value);
    } else if constexpr (is_a<T, std::variant>) {
      put<std::uint64_t>(value.index());
      std::visit([&](const auto& held_value) { this->put(held_value); }, value);
    } else if constexpr (is_std_array<T>) {
      for (const auto& item : value) put(item);
    } else if constexpr (flat_container<T>) {
      put<std::uint64_t>(value.size());
      append(value.data(), value.size() * sizeof(typename T::value_type));
    } else if constexpr (container<T>) {
      put(static_cast<std::uint64_t>(std::distance(value.begin(), value.end())));
      for (const auto& item : value) put<typename T::value_type>(item);
    } else {
      refuse_to_send<T>();
    }
  }

  [[nodiscard]] const void* data() const noexcept { return size_ <= small_.size() ? small_.data() : large_.data(); }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  void append(const void* data, std::size_t bytes) {
    if (bytes == 0) return;
    if (bytes <= small_.size() && size_ <= small_.size() - bytes) {
      std::memcpy(small_.data() + size_, data, bytes);
    } else {
      append_to_large(static_cast<const unsigned char*>(data), bytes);
    }
    size_ += bytes;
  }

  // Where this is inlined, GCC 12 at -O3 warns of overflows that cannot happen.
  [[gnu::noinline]] void append_to_large(const unsigned char* first, std::size_t bytes) {
    if (size_ <= small_.size()) large_.assign(small_.data(), small_.data() + size_);
    large_.insert(large_.end(), first, first + bytes);
  }

  // All the bytes are in `small_` for as long as they fit, and then all are in `large_`.
  std::size_t size_ = 0;
  alignas(16) std::array<unsigned char, 256> small_;
  std::vector<unsigned char> large_;
};

// Throws a corbel::error if the bytes run out.
class decoder {
 public:
  decoder(const void* data, std::size_t bytes) noexcept
      : next_(static_cast<const unsigned char*>(data)), left_(bytes) {}

  template <class T>
  T take() {
    if constexpr (std::is_const_v<T>) {
      return take<std::remove_const_t<T>>();
    } else if constexpr (std::is_reference_v<T>) {  // NOLINT(bugprone-branch-clone): it must come before the next tests
      refuse_to_send<T>();
    } else if constexpr (opted_in<T>) {
      using packed = std::remove_cvref_t<decltype(serializer<T>::pack(std::declval<const T&>()))>;
      return serializer<T>::unpack(take<typename unpacked<packed>::type>());
    } else if constexpr (plain<T> || is_a<T, std::complex>) {
      std::array<unsigned char, sizeof(T)> bytes;
      std::memcpy(&bytes, skip(1, sizeof(T)), sizeof(T));
      return std::bit_cast<T>(bytes);
    } else if constexpr (function_pointer<T>) {
      corbel_any_fn function = nullptr;
      check(corbel_code_resolve(take<corbel_code>(), &function));
      return reinterpret_cast<T>(function);
    } else if constexpr (is_a<T, std::pair> || is_a<T, std::tuple> || is_std_array<T>) {
      return take_parts<T>(std::make_index_sequence<std::tuple_size_v<T>>{});
    } else if constexpr (is_a<T, std::optional>) {
      return take<bool>() ? T(std::in_place, take<typename T::value_type>()) : T();
    } else if constexpr (is_a<T, std::variant>) {
      return take_alternative<T>(take<std::uint64_t>());
    } else if constexpr (container<T>) {
      return take_container<T>(take<std::uint64_t>());
    } else {
      refuse_to_send<T>();
    }
  }

  [[nodiscard]] std::size_t left() const noexcept { return left_; }

 private:
  [[noreturn]] static void fail() { throw_error(CORBEL_BAD_ARGUMENT, "a value arrived damaged or cut short"); }

  const unsigned char* skip(std::uint64_t count, std::size_t each) {
    if (count > left_ / each) fail();
    left_ -= count * each;
    return std::exchange(next_, next_ + count * each);
  }

  // Braces evaluate from left to right, which the arguments of a call do not.
  template <class T, std::size_t... Index>
  T take_parts(std::index_sequence<Index...> /*all*/) {
    return T{take<std::tuple_element_t<Index, T>>()...};
  }

  template <class T, std::size_t Index = 0>
  T take_alternative(std::uint64_t index) {
    if constexpr (Index + 1 < std::variant_size_v<T>) {
      if (index != Index) return take_alternative<T, Index + 1>(index);
    }
    if (index != Index) fail();
    return T(std::in_place_index<Index>, take<std::variant_alternative_t<Index, T>>());
  }

  template <class T>
  T take_container(std::uint64_t count) {
    using item = typename T::value_type;
    T items;
    if constexpr (flat_container<T>) {
      const unsigned char* const first = skip(count, sizeof(item));
      items.resize(count);
      if (count != 0) std::memcpy(static_cast<void*>(items.data()), first, count * sizeof(item));
    } else if constexpr (requires { items.before_begin(); }) {
      for (auto last = items.before_begin(); count != 0; --count) last = items.insert_after(last, take<item>());
    } else if constexpr (requires { typename T::key_type; }) {
      for (; count != 0; --count) items.emplace_hint(items.end(), take<item>());
    } else {
      for (; count != 0; --count) items.push_back(take<item>());
    }
    return items;
  }

  const unsigned char* next_;
  std::size_t left_;
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
