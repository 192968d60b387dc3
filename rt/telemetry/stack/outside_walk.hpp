// Walking a stack that is not the caller's, and may change or go away meanwhile. That can give wrong frames, but no
// fault.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <vector>

#include "rt/telemetry/stack/frame_rule.hpp"
#include "rt/telemetry/stack/walk.hpp"

namespace corbel::rt::telemetry {

// Peeks at a stack, a page's worth at a time.
class stack_view {
 public:
  stack_view() = default;
  // `copy` is what lay at `start` at the moment of interest, and outlives the view.
  stack_view(std::uintptr_t start, std::span<const std::byte> copy) noexcept : copy_start_(start), copy_(copy) {}

  // False if they cannot be read. `bytes` is small.
  bool read(std::uintptr_t address, void* into, std::size_t bytes) noexcept;
  // 0 if it cannot be read.
  std::uintptr_t word_at(std::uintptr_t address) noexcept;

 private:
  std::uintptr_t copy_start_ = 0;
  std::span<const std::byte> copy_;
  std::uintptr_t window_start_ = 0;
  std::size_t window_bytes_ = 0;
  std::array<std::byte, 4096> window_;
};

struct walked_frame {
  std::uintptr_t pc;
  std::uintptr_t sp;  // while the function is at `pc`
};

// For one thread, and for no longer than code stays loaded.
class outside_walker {
 public:
  // Innermost first. `from` is as for `stack_walker::capture_within`, but its `bp` is 0 if that is unknown. On
  // processors other than x86-64 and aarch64 there is only the first frame.
  std::vector<walked_frame> walk(walk_start from, stack_view& stack);

 private:
  frame_rule rule_at(std::uintptr_t pc);

  std::unordered_map<std::uintptr_t, frame_rule> rules_;
};

}  // namespace corbel::rt::telemetry
