// How to get from a frame to its caller's, in 31 bits, as the unwind tables say for one return address.
#pragma once

#include <cstdint>

#include "rt/telemetry/stack/unwind_record.hpp"

namespace corbel::rt::telemetry {

// The "top" of a frame is the stack pointer before the call.
enum class frame_shape : std::uint8_t {
  outermost,     // there is no caller, or no table, or a table that says something unusual
  by_sp,         // the top is `words` above the stack pointer
  by_bp,         // the top is `words` above the frame pointer
  realigned,     // on x86-64: the top is stored `words` below the frame pointer, which points to the caller's
  signal,        // the stack pointer points to what the kernel has saved of the interrupted code
  continuation,  // see `run_continued`
};

// A slot is a number of words below the top.
class frame_rule {
 public:
  static constexpr unsigned bits = 31;
  // Like `bp_unknown`, a value of `bp_slot` that is no place.
  static constexpr std::uintptr_t bp_unchanged = 0;

  constexpr explicit frame_rule(frame_shape shape) noexcept : packed_(static_cast<std::uint32_t>(shape)) {}
  constexpr explicit frame_rule(std::uint32_t packed) noexcept : packed_(packed) {}

  [[nodiscard]] constexpr std::uint32_t packed() const noexcept { return packed_; }
  [[nodiscard]] frame_shape shape() const noexcept { return static_cast<frame_shape>(packed_ & 7U); }

#if defined(__aarch64__)
  // The return address may be anywhere in the frame: GCC saves it near the bottom, and Clang near the top. So its
  // distance is kept from either end. The caller's frame pointer, if it is saved, is the word below.
  //
  //   19 bits words / 2 | 6 bits distance | 1 bit from the bottom | 1 bit bp unknown | 1 bit bp saved | 3 bits shape
  static constexpr std::uintptr_t bp_unknown = ~std::uintptr_t{0};

  // Outermost if it does not fit.
  static constexpr frame_rule of(frame_shape shape, std::uintptr_t words, std::uintptr_t return_slot,
                                 std::uintptr_t bp_slot) noexcept {
    const bool is_from_bottom = return_slot >= 64;
    const std::uintptr_t distance = is_from_bottom ? words - return_slot : return_slot;
    if (words % 2 != 0 || words >> 20U != 0 || distance >= 64) return frame_rule{frame_shape::outermost};
    const std::uintptr_t bp = bp_slot == bp_unchanged ? 0 : bp_slot == return_slot + 1 ? 8 : 16;
    return frame_rule(static_cast<std::uint32_t>(words << 11U | distance << 6U | (is_from_bottom ? 32U : 0U) | bp |
                                                 static_cast<std::uintptr_t>(shape)));
  }

  [[nodiscard]] std::uintptr_t words() const noexcept { return std::uintptr_t{packed_ >> 12U} * 2; }
  // 0 if the return address is still in the link register.
  [[nodiscard]] std::uintptr_t return_slot() const noexcept {
    const std::uintptr_t distance = packed_ >> 6U & 63U;
    return (packed_ & 32U) != 0 ? words() - distance : distance;
  }
  [[nodiscard]] std::uintptr_t bp_slot() const noexcept {
    return (packed_ & 8U) != 0 ? return_slot() + 1 : (packed_ & 16U) != 0 ? bp_unknown : bp_unchanged;
  }
#else
  // The return address is the word below the top.
  //
  //   23 bits words | 5 bits bp_slot | 3 bits shape
  static constexpr std::uintptr_t bp_unknown = 31;

  // Outermost if it does not fit.
  static constexpr frame_rule of(frame_shape shape, std::uintptr_t words, std::uintptr_t return_slot,
                                 std::uintptr_t bp_slot) noexcept {
    if (words == 0 || words >> 23U != 0 || return_slot != 1) return frame_rule{frame_shape::outermost};
    const std::uintptr_t bp = bp_slot < bp_unknown ? bp_slot : bp_unknown;
    return frame_rule(static_cast<std::uint32_t>(words << 8U | bp << 3U | static_cast<std::uintptr_t>(shape)));
  }

  [[nodiscard]] std::uintptr_t words() const noexcept { return packed_ >> 8U; }
  [[nodiscard]] static std::uintptr_t return_slot() noexcept { return 1; }
  [[nodiscard]] std::uintptr_t bp_slot() const noexcept { return packed_ >> 3U & 31U; }
#endif

  // The stack pointer of a frame that is in a call, and whose code keeps a frame pointer. `least` if that is unknown.
  [[nodiscard]] std::uintptr_t sp_by_record(std::uintptr_t bp, std::uintptr_t least) const noexcept {
    if (shape() != frame_shape::by_sp || bp_slot() != return_slot() + 1) return least;
    const std::uintptr_t sp = bp + (8 * bp_slot()) - (8 * words());
    return bp >= least && sp >= least ? sp : least;
  }

 private:
  std::uint32_t packed_;
};

// A frame that begins with `push %rbp; mov %rsp, %rbp`.
constexpr frame_rule frame_pointer_rule = frame_rule::of(frame_shape::by_bp, 2, 1, 2);

// Reads the tables. `continuation` is the address of `run_continued`. Allocates nothing.
frame_rule read_frame_rule(std::uintptr_t return_address, std::uintptr_t continuation,
                           may_lock locking = may_lock::yes) noexcept;

}  // namespace corbel::rt::telemetry
