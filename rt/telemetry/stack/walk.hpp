// Capturing the running code's return addresses. It needs no frame pointers, takes no lock and allocates nothing.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

namespace corbel::rt::telemetry {

// A stack in a stack_table; 0 is the empty one.
using stack_id = std::uint32_t;

// Where a walk starts. For code that a signal has interrupted, `pc` is the next instruction's address plus one.
struct walk_start {
  std::uintptr_t pc;
  std::uintptr_t sp;
  std::uintptr_t bp;
#if defined(__aarch64__)
  std::uintptr_t link = 0;  // of interrupted code, which may not have saved its return address; 0 if it is unknown
#endif
};

// The caller of the function that this is inlined into, which thereby gets a frame pointer.
[[gnu::always_inline]] inline walk_start caller_of_this_function() noexcept {
  const auto* const own = static_cast<const std::uintptr_t*>(__builtin_frame_address(0));
#if defined(__aarch64__) && defined(__clang__)
  const void* const top = __builtin_sponentry();
#elif defined(__aarch64__)
  const void* const top = __builtin_dwarf_cfa();
#else
  const void* const top = own + 2;
#endif
  return {reinterpret_cast<std::uintptr_t>(__builtin_return_address(0)), reinterpret_cast<std::uintptr_t>(top), own[0]};
}

struct captured_stack {
  static constexpr std::size_t most_frames = 256;

  std::size_t depth;
  stack_id continues;                           // what `run_continued` was given, if the walk ended there
  std::array<std::uintptr_t, most_frames> pcs;  // innermost first
};

// The words of the stack that decided a walk, in the order of their reading. A walk from the same start that found the
// same words would give the same frames.
struct walk_proof {
  static constexpr std::uint32_t most_words = 126;

  std::uint32_t words;  // more than fit, if the walk cannot be proved
  bool uses_first_bp;
  std::array<std::uint32_t, most_words> offsets;   // from the start's `sp`
  std::array<std::uintptr_t, most_words> negated;  // so that a scan for leaks takes none for a pointer
};

// Calls `body(context)`. A walk from inside it ends at this call, and learns of `origin`, which is kept in this call's
// frame. So nothing has to follow a task from one fiber, thread or inline run to the next.
int run_continued(stack_id origin, int (*body)(void*), void* context);

// Remembers each return address's frame_rule. From any thread, and from a signal handler.
class stack_walker {
 public:
  // Before the first `run_continued`. Two libraries may share a walker, and each has its own copy of that function.
  void stop_at(decltype(run_continued)* function) noexcept;

  void capture(const walk_start& from, captured_stack& into) noexcept;
  void capture(const walk_start& from, captured_stack& into, walk_proof& proof) noexcept;

  // For code that was interrupted anywhere, whose tables may be wrong or missing. It reads the stack only between
  // `bottom` and `top`, and ends where a return address lies beyond. Of a deep stack it drops the middle.
  // A start that was not interrupted is in Corbel's own code, which on aarch64 keeps frame pointers. Its `sp` may then
  // be too low, as it is if it was taken to be just above the callee's frame record.
  void capture_within(const walk_start& from, std::uintptr_t bottom, std::uintptr_t top, captured_stack& into) noexcept;

  // The same by the compiler's unwinder, which is some fifty times slower. `capture` uses it on processors other than
  // x86-64 and aarch64, where `capture_within` gives no frames.
  void capture_slowly(const walk_start& from, captured_stack& into) const noexcept;

  // After code was unloaded, and before other code can take its place.
  void forget() noexcept;

 private:
  static constexpr unsigned slot_bits = 15;
  using rule_cache = std::array<std::atomic<std::uint64_t>, std::size_t{1} << slot_bits>;

  template <class Witness>
  void walk(const walk_start& from, captured_stack& into, Witness witness) noexcept;
  [[nodiscard]] std::uint64_t rule_in_first(std::uintptr_t pc) const noexcept;
  std::uint32_t find_rule(std::uintptr_t pc, bool is_in_handler) noexcept;

  // An entry is those bits of an address that its slot does not imply, above its rule. Relaxed: it is complete in
  // itself.
  rule_cache first_{};   // by the low bits, which takes no time; an entry stays
  rule_cache second_{};  // for an address whose first slot is taken; the latest stays
  std::atomic<std::uintptr_t> continuation_{0};
};

}  // namespace corbel::rt::telemetry
