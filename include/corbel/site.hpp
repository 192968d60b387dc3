// The source line to which an allocation, a spawn or a transfer is counted.
#pragma once

#include <corbel/abi/site.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <source_location>

namespace corbel {
inline namespace v1 {
namespace detail {

// A std::source_location is the address of a constant, one for each call in the source. This cache maps that address
// to a site in one load: an entry is the address, shifted up, with the 16-bit handle below it.
// Hidden, so that each module has its own and an unloaded module leaves no address behind.
constexpr std::uintptr_t site_cache_entries = 4096;
[[gnu::visibility("hidden")]] inline std::atomic<std::uint64_t> site_cache[site_cache_entries];

inline std::atomic<std::uint64_t>& site_cache_entry(std::uintptr_t address) noexcept {
  return site_cache[address / 8 % site_cache_entries];
}

[[gnu::cold, gnu::noinline]] inline corbel_site look_up_site(std::source_location location) noexcept {
  const corbel_site found = corbel_site_at(location.file_name(), location.line(), "");
  const auto address = std::bit_cast<std::uintptr_t>(location);
  const auto number = std::bit_cast<std::uintptr_t>(found);
  // Release: the site's record is there before its number. A reader is relaxed, since it finds that by the number.
  if (address >> 48U == 0 && number >> 16U == 0) {
    site_cache_entry(address).store(address << 16U | number, std::memory_order_release);
  }
  return found;
}

}  // namespace detail

// Each call that is counted takes one as its last argument, by default the line of the call. A wrapper passes its own
// caller's on: `void f(corbel::site where = std::source_location::current())`. A site stays on its locale.
class site {
 public:
  site(std::source_location location = std::source_location::current()) noexcept {
    const auto address = std::bit_cast<std::uintptr_t>(location);
    const std::uint64_t entry = detail::site_cache_entry(address).load(std::memory_order_relaxed);
    if (entry >> 16U == address) [[likely]] {
      handle_ = std::bit_cast<corbel_site>(std::uintptr_t{entry & 0xffffU});
    } else {
      handle_ = detail::look_up_site(location);
    }
  }

  // The strings are copied. This is a hash-table look-up, so make such a site once, outside a hot loop.
  site(const char* file, std::uint32_t line, const char* name = "") noexcept
      : handle_(corbel_site_at(file, line, name)) {}

  explicit site(corbel_site from_c) noexcept : handle_(from_c) {}

  // The line of the caller.
  static site current(std::source_location location = std::source_location::current()) noexcept { return location; }

  [[nodiscard]] site named(const char* name) const noexcept { return site(corbel_site_named(handle_, name)); }
  [[nodiscard]] corbel_site handle() const noexcept { return handle_; }

  friend bool operator==(site, site) = default;

 private:
  corbel_site handle_;
};

}  // namespace v1
}  // namespace corbel
