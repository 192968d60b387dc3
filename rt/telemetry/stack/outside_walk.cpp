// The steps are those of stack_walker, with every word peeked at.
#include "rt/telemetry/stack/outside_walk.hpp"

#include <unwind.h>

#include <cstring>

#include "rt/base/peek.hpp"
#include "rt/telemetry/stack/processor.hpp"

namespace corbel::rt::telemetry {
namespace {

bool copy_out(std::uintptr_t start, std::span<const std::byte> held, std::uintptr_t address, void* into,
              std::size_t bytes) noexcept {
  if (held.size() < bytes || address - start > held.size() - bytes) return false;
  std::memcpy(into, held.data() + (address - start), bytes);
  return true;
}

std::uintptr_t function_around(std::uintptr_t pc) noexcept {
  return reinterpret_cast<std::uintptr_t>(_Unwind_FindEnclosingFunction(reinterpret_cast<void*>(pc)));
}

// Whether the instruction before `return_address` can have been a call of `function`.
#if defined(__aarch64__)
// A `function` of 0 stands for any.
bool may_have_called(std::uintptr_t return_address, std::uintptr_t function) noexcept {
  std::uint32_t call = 0;
  if (return_address % 4 != 0 || peek(return_address - 4, &call, sizeof call) != sizeof call) return false;
  // BLR, with or without authentication.
  if ((call & 0xfeff'f000U) == 0xd63f'0000U) return true;
  if (call >> 26U != 0x25) return false;  // BL
  const std::intptr_t distance = static_cast<std::int32_t>(call << 6U) / 16;
  const std::uintptr_t target = return_address - 4 + static_cast<std::uintptr_t>(distance);
  // A stub in the procedure linkage table starts with `adrp x16`, perhaps after `bti c`.
  std::array<std::uint32_t, 2> stub{};
  peek(target, stub.data(), sizeof stub);
  return function == 0 || target == function || (stub[stub[0] == 0xd503'245fU ? 1 : 0] & 0x9f00'001fU) == 0x9000'0010U;
}
#else
bool may_have_called(std::uintptr_t return_address, std::uintptr_t function) noexcept {
  std::array<std::uint8_t, 7> code{};
  if (peek(return_address - code.size(), code.data(), code.size()) != code.size()) return false;
  if (code[2] == 0xe8) {
    std::int32_t distance = 0;
    std::memcpy(&distance, &code[3], sizeof distance);
    const std::uintptr_t target = return_address + static_cast<std::uintptr_t>(std::intptr_t{distance});
    // A stub in the procedure linkage table is a jump through memory, perhaps after `endbr64`.
    std::array<std::uint8_t, 6> stub{};
    peek(target, stub.data(), stub.size());
    return target == function || (stub[0] == 0xff && stub[1] == 0x25) ||
           (stub[0] == 0xf3 && (stub[4] == 0xf2 || (stub[4] == 0xff && stub[5] == 0x25)));
  }
  for (const std::size_t length : {2U, 3U, 4U, 6U, 7U}) {
    const std::size_t at = code.size() - length;
    if (code[at] == 0xff && (code[at + 1] & 0x38U) == 0x10) return true;
  }
  return false;
}
#endif

// The kernel does not tell the frame pointer of a thread that is in a system call. But it points to the word below the
// function's return address, which is the first word above `sp` that can be one. 0 if there is none.
std::uintptr_t find_frame_record(std::uintptr_t sp, std::uintptr_t function, stack_view& stack) noexcept {
  constexpr std::uintptr_t most_searched = std::uintptr_t{256} << 10U;
  constexpr std::uintptr_t alignment = processor::has_link_register ? 8 : 16;
  std::uintptr_t word = 0;
  for (std::uintptr_t slot = (sp + alignment - 1) / alignment * alignment; slot < sp + most_searched;
       slot += alignment) {
    if (!stack.read(slot + 8, &word, sizeof word)) break;
    word = processor::without_signature(word);
    if (word != 0 && function_around(word) != 0 && may_have_called(word, function)) return slot;
  }
  return 0;
}

}  // namespace

bool stack_view::read(std::uintptr_t address, void* into, std::size_t bytes) noexcept {
  const auto from_window = [&] {
    return copy_out(window_start_, std::span(window_).first(window_bytes_), address, into, bytes);
  };
  if (copy_out(copy_start_, copy_, address, into, bytes) || from_window()) return true;
  window_start_ = address;
  window_bytes_ = peek(address, window_.data(), window_.size());
  return from_window();
}

std::uintptr_t stack_view::word_at(std::uintptr_t address) noexcept {
  std::uintptr_t word = 0;
  return read(address, &word, sizeof word) ? word : 0;
}

frame_rule outside_walker::rule_at(std::uintptr_t pc) {
  const auto known = rules_.find(pc);
  return known != rules_.end() ? known->second : rules_.emplace(pc, read_frame_rule(pc, 0)).first->second;
}

std::vector<walked_frame> outside_walker::walk(walk_start from, stack_view& stack) {
  constexpr std::size_t most_frames = 4096;
  const auto word_at = [&](std::uintptr_t address) { return stack.word_at(address); };
  std::vector<walked_frame> frames;
  // The caller of the function whose frame record that is.
  const auto above_record = [&](std::uintptr_t record) {
    const std::uintptr_t pc = processor::without_signature(word_at(record + 8));
    return walk_start{pc, rule_at(pc).sp_by_record(word_at(record), record + 16), word_at(record)};
  };
  if (processor::has_link_register && from.pc % 4 == 0) from.sp = rule_at(from.pc).sp_by_record(from.bp, from.sp);
  while (from.pc != 0 && frames.size() < most_frames) {
    frames.push_back({from.pc, from.sp});
    const frame_rule rule = rule_at(from.pc);
    std::uintptr_t top = 0;
    std::uintptr_t bp = from.bp;
    if (rule.shape() == frame_shape::signal) {
      from = processor::interrupted_above(from.sp, word_at);
      continue;
    }
    if (rule.shape() == frame_shape::by_sp) {
      top = from.sp + (8 * rule.words());
    } else if (rule.shape() == frame_shape::by_bp) {
      top = (bp != 0 ? bp : find_frame_record(from.sp, function_around(from.pc), stack)) + (8 * rule.words());
    } else if (rule.shape() == frame_shape::realigned) {
      top = word_at(bp - (8 * rule.words()));
      bp = word_at(bp);
    }
    // Only a function that has called none can be without a frame.
    if (top < from.sp || (top == from.sp && rule.return_slot() != 0)) break;
    if (rule.bp_slot() != frame_rule::bp_unchanged) {
      bp = rule.bp_slot() == frame_rule::bp_unknown ? 0 : word_at(top - (8 * rule.bp_slot()));
    }
    const std::uintptr_t pc =
        rule.return_slot() != 0 ? word_at(top - (8 * rule.return_slot())) : processor::link_of(from);
    if (pc == 0 && rule.return_slot() == 0) {
      // The kernel does not tell the link register either. The caller's record leads on, without the caller.
      const std::uintptr_t record = find_frame_record(top, 0, stack);
      from = record != 0 ? above_record(record) : walk_start{};
    } else {
      from = {processor::without_signature(pc), top, bp};
    }
  }
  return frames;
}

}  // namespace corbel::rt::telemetry
