// Corbel's own words, all of which go to standard error.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

namespace corbel::rt {

enum class log_level : std::uint8_t { debug, warning, off };

void set_log_level(log_level level);
void log_debug(std::string_view text) noexcept;
void log_warning(std::string_view text) noexcept;

// Writes all of `text` to standard error, whatever the level. Allocates nothing; safe in a signal handler.
void write_to_stderr(std::string_view text) noexcept;

// Writes "corbel: locale N: " and the parts as one message. Allocates nothing; safe in a signal handler.
void say(std::initializer_list<std::string_view> parts) noexcept;

// Says the parts and aborts.
[[noreturn]] void fatal(std::initializer_list<std::string_view> parts) noexcept;

// A number as text, for `say` and `fatal`.
class digits {
 public:
  explicit digits(std::uint64_t value, int base = 10) noexcept;
  operator std::string_view() const noexcept { return {text_, size_}; }

 private:
  char text_[24]{};
  std::size_t size_;
};

}  // namespace corbel::rt
