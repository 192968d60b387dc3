// Marking the items of a loop whose values a kernel is compiled for.
#pragma once

#include <algorithm>
#include <array>
#include <corbel/array_loop.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <ranges>
#include <span>
#include <type_traits>
#include <utility>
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

// Bytes, in a form that the encoder copies as one block.
struct borrowed_bytes : std::span<const std::byte> {
  using allocator_type = void;
};

// Takes an array of constants off a request. If this thread's last loops had the same one, the old copy is used: the
// other workers still have that in their caches, and each of them compares it with the kernel's variants.
class arrived_bytes {
 public:
  explicit arrived_bytes(decoder& request) : bytes_(request.take<std::vector<std::byte>>()) {
    const auto is_same = [&](const std::vector<std::byte>& old) {
      return !old.empty() && old.size() == bytes_.size() && std::memcmp(old.data(), bytes_.data(), old.size()) == 0;
    };
    const auto known = recent();
    if (const auto same = std::ranges::find_if(known, is_same); same != known.end()) {
      bytes_ = std::exchange(*same, {});
    } else if (bytes_.size() <= most_kept_bytes) {
      // So that its last cache line is not also that of a block which each loop writes.
      bytes_.reserve(bytes_.size() + 128);
    }
  }
  arrived_bytes(arrived_bytes&&) noexcept = default;
  arrived_bytes& operator=(arrived_bytes&&) = delete;
  // A task never changes thread. The copy goes to the front, and pushes the others back as far as a free place.
  ~arrived_bytes() {
    if (bytes_.size() > most_kept_bytes) return;
    for (std::vector<std::byte>& place : recent()) {
      if (bytes_.empty()) break;
      place.swap(bytes_);
    }
  }

  [[nodiscard]] const std::vector<std::byte>& get() const noexcept { return bytes_; }

 private:
  static constexpr std::size_t most_kept_bytes = std::size_t{32} << 10U;

  // None once the thread is ending, when a destructor of the program's may still run a loop.
  static std::span<std::vector<std::byte>> recent() noexcept {
    static thread_local bool has_ended = false;
    struct copies {
      ~copies() { has_ended = true; }
      std::array<std::vector<std::byte>, 8> all;
    };
    if (has_ended) return {};
    static thread_local copies kept;
    return kept.all;
  }

  std::vector<std::byte> bytes_;
};

template <class T>
struct carried<constant_array<T>> {
  // Where GCC 12 knows how full the request is, it warns wrongly of an overflow in the encoder's vector.
  [[gnu::noinline]] static void send(const constant_array<T>& values, encoder& request) {
    request.put(borrowed_bytes{std::as_bytes(std::span(values.begin(), values.end()))});
  }
  using collector = nothing_to_collect;

  explicit carried(arrival& from)
      : kept_(from.request),
        values_(reinterpret_cast<const T*>(kept_.get().data()), static_cast<index_t>(kept_.get().size() / sizeof(T))) {}
  const constant_array<T>& item() noexcept { return values_; }
  void answer(encoder& /*reply*/) noexcept {}

 private:
  arrived_bytes kept_;
  constant_array<T> values_;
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
