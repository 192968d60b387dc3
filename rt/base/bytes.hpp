// Packing values into bytes and back, with every length checked. Both ends have the same byte order.
#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "rt/base/error.hpp"

namespace corbel::rt {

template <class T>
  requires std::is_trivially_copyable_v<T>
std::string_view bytes_of(const T& value) noexcept {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) noexcept {
  return (value + multiple - 1) / multiple * multiple;
}

// FNV-1a. It is the same on every locale and in every build, which std::hash does not promise.
constexpr std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0xcbf29ce484222325) noexcept {
  for (const char byte : bytes) seed = (seed ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return seed;
}

class byte_writer {
 public:
  template <class T>
  byte_writer& value(const T& item) {
    return raw(bytes_of(item));
  }
  // With its length before it.
  byte_writer& text(std::string_view item) { return value<std::uint64_t>(item.size()).raw(item); }
  byte_writer& raw(std::string_view item) {
    bytes_.append(item);
    return *this;
  }

  [[nodiscard]] std::string_view view() const noexcept { return bytes_; }
  std::string take() noexcept { return std::move(bytes_); }

 private:
  std::string bytes_;
};

// Each read throws a failure if too few bytes are left.
class byte_reader {
 public:
  explicit byte_reader(std::string_view bytes) noexcept : rest_(bytes) {}

  template <class T>
    requires std::is_trivially_copyable_v<T>
  T value() {
    T item;
    const std::string_view taken = raw(sizeof item);
    std::memcpy(&item, taken.data(), taken.size());
    return item;
  }
  std::string_view text() { return raw(value<std::uint64_t>()); }
  std::string_view raw(std::uint64_t bytes) {
    if (bytes > rest_.size()) throw failure(CORBEL_BAD_ARGUMENT, "a message is cut short");
    const std::string_view taken = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return taken;
  }

  [[nodiscard]] std::string_view rest() const noexcept { return rest_; }

 private:
  std::string_view rest_;
};

}  // namespace corbel::rt
