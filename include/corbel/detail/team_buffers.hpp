// The buffers of a team's calls, from C++ ranges to the C ABI.
//
// A member that threw for a buffer that is too short would leave the others waiting. So it passes null instead, which
// the runtime refuses on every member.
#pragma once

#include <cstddef>
#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class T>
constexpr void require_team_value() noexcept {
  static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T> && !std::ranges::borrowed_range<T>,
                "corbel: a collective copies bytes between locales, so its values must be trivially copyable, and no "
                "pointers or views. For many elements use the form with buffers; to broadcast them, pass a std::span.");
}

template <class Range>
concept team_buffer = std::ranges::contiguous_range<Range> && std::ranges::sized_range<Range>;

template <class Range>
using element_of = std::ranges::range_value_t<Range>;

template <class T>
std::span<T, 1> one(T& value) noexcept {
  return std::span<T, 1>(&value, 1);
}

// `count` values, which `fill(own, all)` gets as spans. A vector of bool has no span, so those go as bytes.
template <class T, class Fill>
std::vector<T> gathered(const T& value, std::size_t count, Fill fill) {
  if constexpr (std::is_same_v<T, bool>) {
    const std::vector<char> bytes = gathered(static_cast<char>(value), count, fill);
    return std::vector<bool>(bytes.begin(), bytes.end());
  } else {
    std::vector<T> all(count, value);
    fill(one(value), std::span(all));
    return all;
  }
}

template <class T>
struct buffer_pair {
  template <class Source, class Target>
  buffer_pair(const Source& from, Target& into) noexcept : source(from), target(into) {
    require_team_value<T>();
  }

  [[nodiscard]] T* target_for(std::size_t count) const noexcept {
    return target.size() >= count ? target.data() : nullptr;
  }

  std::span<const T> source;
  std::span<T> target;
};

template <class Source, class Target>
buffer_pair(const Source&, Target&) -> buffer_pair<element_of<Source>>;

// The counts of a buffer's parts, in bytes.
template <class T>
class part_sizes {
 public:
  part_sizes(std::span<const std::size_t> counts, std::size_t members, std::span<T> all) : bytes_(members, 1) {
    if (counts.size() != members) return;
    std::size_t left = all.size();
    for (const std::size_t count : counts) {
      if (count > left) return;
      left -= count;
    }
    for (std::size_t rank = 0; rank < members; ++rank) bytes_[rank] = counts[rank] * sizeof(T);
    buffer_ = all.data();
  }

  // If the counts do not suit the buffer, that is null and the sizes are not zero.
  [[nodiscard]] T* buffer() const noexcept { return buffer_; }
  [[nodiscard]] const std::size_t* bytes() const noexcept { return bytes_.data(); }

 private:
  std::vector<std::size_t> bytes_;
  T* buffer_ = nullptr;
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
