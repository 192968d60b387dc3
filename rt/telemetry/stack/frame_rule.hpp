// How to get from a frame to its caller's on x86-64, in 31 bits, as the unwind tables say for one return address.
#pragma once

#include <cstdint>

#include "rt/telemetry/stack/unwind_record.hpp"

namespace corbel::rt::telemetry {

// The "top" of a frame is the stack pointer before the call. The return address is the word below it.
enum class frame_shape : std::uint8_t {
  outermost,     // there is no caller, or no table, or a table that says something unusual
  by_sp,         // the top is `words` above the stack pointer
  by_bp,         // the top is `words` above the frame pointer
  realigned,     // the top is stored `words` below the frame pointer, which points to the caller's
  signal,        // the stack pointer points to the interrupted code's ucontext_t
  continuation,  // see `run_continued`
};

class frame_rule {
 public:
  static constexpr unsigned bits = 31;
  static constexpr std::uint32_t most_words = (1U << 23U) - 1;
  // Values of `bp_slot` that are no place.
  static constexpr std::uint32_t bp_unchanged = 0;
  static constexpr std::uint32_t bp_unknown = 31;

  constexpr explicit frame_rule(frame_shape shape, std::uint32_t words = 0, std::uint32_t bp_slot = 0) noexcept
      : packed_(words << 8U | bp_slot << 3U | static_cast<std::uint32_t>(shape)) {}
  constexpr explicit frame_rule(std::uint32_t packed) noexcept : packed_(packed) {}

  [[nodiscard]] constexpr std::uint32_t packed() const noexcept { return packed_; }
  [[nodiscard]] frame_shape shape() const noexcept { return static_cast<frame_shape>(packed_ & 7U); }
  [[nodiscard]] std::uintptr_t words() const noexcept { return packed_ >> 8U; }
  // How many words below the top the caller's frame pointer is saved.
  [[nodiscard]] std::uintptr_t bp_slot() const noexcept { return packed_ >> 3U & 31U; }

 private:
  std::uint32_t packed_;
};

// A frame that begins with `push %rbp; mov %rsp, %rbp`.
constexpr frame_rule frame_pointer_rule{frame_shape::by_bp, 2, 2};

// Reads the tables. `continuation` is the address of `run_continued`. Allocates nothing.
frame_rule read_frame_rule(std::uintptr_t return_address, std::uintptr_t continuation,
                           may_lock locking = may_lock::yes) noexcept;

}  // namespace corbel::rt::telemetry
