// Marking the items of a loop whose values a kernel is compiled for.
#pragma once

#include <corbel/array_loop.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <ranges>
#include <type_traits>
#include <vector>

namespace corbel {
inline namespace v1 {

// What a body gets for `constant(coefficients)`. In a specialised kernel its size and elements are constant
// expressions.
template <class T>
class constant_array {
 public:
  constexpr constant_array(const T* first, index_t count) noexcept : data_(first), size_(count) {}

  [[nodiscard]] constexpr const T& operator[](std::integral auto index) const noexcept { return data_[index]; }
  [[nodiscard]] constexpr index_t size() const noexcept { return size_; }
  [[nodiscard]] constexpr const T* data() const noexcept { return data_; }
  [[nodiscard]] constexpr const T* begin() const noexcept { return data_; }
  [[nodiscard]] constexpr const T* end() const noexcept { return data_ + size_; }

 private:
  const T* data_;
  index_t size_;
};

namespace detail {

template <class T>
concept constant_number = (std::is_arithmetic_v<T> || std::is_enum_v<T>) && sizeof(T) <= sizeof(std::uint64_t);

template <class Range>
concept constant_numbers = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range> &&
                           constant_number<std::ranges::range_value_t<Range>>;

template <class T>
struct constant_value {
  T value;
};

// A temporary container, kept for as long as the `with` that lists it.
template <class Range>
struct kept_constants {
  using array = constant_array<std::ranges::range_value_t<Range>>;
  operator array() const noexcept { return {std::ranges::data(values), std::ranges::ssize(values)}; }

  Range values;
};

template <class T>
class loop_item<constant_value<T>> {
 public:
  using state = const T;
  loop_item(const constant_value<T>& given, int /*parts*/) noexcept : value_(given.value) {}
  [[nodiscard]] T start() const noexcept { return value_; }
  void finish(const T& /*seen*/, int /*part*/) noexcept {}
  void conclude() noexcept {}

 private:
  T value_;
};

// A copy, so that a worker need not fetch the caller's item as well.
template <class T>
class loop_item<constant_array<T>> {
 public:
  using state = const constant_array<T>;
  loop_item(constant_array<T> given, int /*parts*/) noexcept : values_(given) {}
  [[nodiscard]] constant_array<T> start() const noexcept { return values_; }
  void finish(state& /*seen*/, int /*part*/) noexcept {}
  void conclude() noexcept {}

 private:
  constant_array<T> values_;
};

template <class Range>
class loop_item<kept_constants<Range>> : public loop_item<typename kept_constants<Range>::array> {
 public:
  using loop_item<typename kept_constants<Range>::array>::loop_item;
};

template <class T>
inline constexpr bool is_numeric<constant_value<T>> = true;
template <class T>
inline constexpr bool is_numeric<constant_array<T>> = true;
template <class Range>
inline constexpr bool is_numeric<kept_constants<Range>> = true;

// The elements travel, and each owner keeps them for the length of the loop.
template <class T>
struct carried<constant_array<T>> {
  static void send(const constant_array<T>& values, encoder& request) {
    request.put(values.size());
    index_t next = 0;
    for (block each; values.size() - next >= block_size; next += block_size) {
      std::copy_n(values.data() + next, block_size, each.begin());
      request.put(each);
    }
    for (; next < values.size(); ++next) request.put(values[next]);
  }
  using collector = nothing_to_collect;

  explicit carried(arrival& from) : values_(nullptr, from.request.take<index_t>()) {
    if (static_cast<std::size_t>(values_.size()) > from.request.left() / sizeof(T)) {
      throw_error(CORBEL_BAD_ARGUMENT, "a value arrived damaged or cut short");
    }
    if (values_.size() > block_size) many_.reset(new T[static_cast<std::size_t>(values_.size())]);
    index_t next = 0;
    for (; values_.size() - next >= block_size; next += block_size) {
      std::ranges::copy(from.request.take<block>(), room() + next);
    }
    for (; next < values_.size(); ++next) room()[next] = from.request.take<T>();
  }
  const constant_array<T>& item() noexcept { return values_ = {room(), values_.size()}; }
  void answer(encoder& /*reply*/) noexcept {}

 private:
  static constexpr index_t block_size = 16;
  using block = std::array<T, block_size>;

  T* room() noexcept { return many_ ? many_.get() : few_.data(); }

  constant_array<T> values_;
  block few_{};
  std::unique_ptr<T[]> many_;
};

template <class Range>
struct carried<kept_constants<Range>> : carried<typename kept_constants<Range>::array> {
  using carried<typename kept_constants<Range>::array>::carried;
};

}  // namespace detail

// An item of a loop's `with` that a kernel is compiled for: a number, an enumerator, or a small contiguous range of
// those. The body gets the number, or a `constant_array`. Any other body than a kernel just gets the value.
template <class Given>
[[nodiscard]] auto constant(Given&& given) {
  using type = std::remove_cvref_t<Given>;
  if constexpr (detail::constant_number<type>) {
    return detail::constant_value<type>{given};
  } else if constexpr (!detail::constant_numbers<type>) {
    static_assert(detail::constant_number<type>,
                  "corbel: constant() takes a number of up to 8 bytes, an enumerator, or a std::vector, array or span "
                  "of those. Mark the members of a struct one by one, or pass it without constant().");
  } else if constexpr (std::ranges::borrowed_range<Given>) {
    return constant_array<std::ranges::range_value_t<type>>(std::ranges::data(given), std::ranges::ssize(given));
  } else {
    return detail::kept_constants<type>{std::forward<Given>(given)};
  }
}

}  // namespace v1
}  // namespace corbel
