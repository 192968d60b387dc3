// Which locale owns which indices: what a corbel_domain holds.
#pragma once

#include <corbel/abi/array.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string>

namespace corbel::rt::array {

inline std::int64_t size_of(corbel_range indices) noexcept { return indices.last - indices.first; }

// `indices` is a part of the range that was cut, which starts at `origin`. The first `longer` locales own
// `share + 1` indices of that range, and the others `share`. Always indices.first <= indices.last.
struct distribution {
  enum class kind : std::uint32_t { none, block };

  kind how;
  std::int32_t locales;
  std::int64_t origin;
  std::int64_t share;
  std::int64_t longer;
  corbel_range indices;

  [[nodiscard]] bool contains(std::int64_t index) const noexcept {
    return index >= indices.first && index < indices.last;
  }

  // For an index of the domain.
  [[nodiscard]] int owner(std::int64_t index) const noexcept {
    const std::int64_t offset = index - origin;
    const std::int64_t in_longer = longer * share + longer;
    return static_cast<int>(offset < in_longer ? offset / (share + 1) : longer + (offset - in_longer) / share);
  }

  [[nodiscard]] corbel_range owned_by(int locale) const noexcept { return {start_of(locale), start_of(locale + 1)}; }

 private:
  [[nodiscard]] std::int64_t start_of(std::int64_t locale) const noexcept {
    return std::clamp(origin + locale * share + std::min(locale, longer), indices.first, indices.last);
  }
};

// Throws a failure if `domain` is null or was not made by Corbel.
distribution distribution_of(const corbel_domain* domain);
inline corbel_domain domain_of(const distribution& from) noexcept { return std::bit_cast<corbel_domain>(from); }

// "[0, 10)".
std::string format_range(corbel_range indices);

}  // namespace corbel::rt::array
