// A frame pointer is followed only where the tables say that there is one. The processor guesses the answer and runs
// ahead, so a chain of them costs little more than if it were trusted.
#include "rt/telemetry/stack/walk.hpp"

#include <unwind.h>

#include <type_traits>

#include "rt/telemetry/stack/frame_rule.hpp"
#include "rt/telemetry/stack/processor.hpp"

namespace corbel::rt::telemetry {
namespace {

// The upper half of the word in which `run_continued` keeps its origin.
constexpr std::uint64_t origin_tag = 0xc0be'1c4a;

std::uintptr_t word_at(std::uintptr_t address) noexcept { return *reinterpret_cast<const std::uintptr_t*>(address); }

struct no_witness {
  static std::uintptr_t peek(std::uintptr_t address) noexcept { return word_at(address); }
  static std::uintptr_t read(std::uintptr_t address) noexcept { return word_at(address); }
  static void note_use_of_bp(std::uintptr_t /*saved_at*/) noexcept {}
  static void give_up() noexcept {}
  static void finish() noexcept {}
};

// A word outside the bounds reads as 0, which ends a walk.
struct bounded_reader : no_witness {
  [[nodiscard]] std::uintptr_t read(std::uintptr_t address) const noexcept {
    return address >= lowest && address < end && address % 8 == 0 ? word_at(address) : 0;
  }
  [[nodiscard]] std::uintptr_t peek(std::uintptr_t address) const noexcept { return read(address); }

  std::uintptr_t lowest;
  std::uintptr_t end;
};

// Makes room in a full list, which keeps the innermost half and the latest quarter. False once that has gone on for too
// long.
bool drop_middle(captured_stack& full, std::size_t& depth, std::size_t& dropped) noexcept {
  constexpr std::size_t quarter = captured_stack::most_frames / 4;
  constexpr std::size_t most_dropped = 16'384;
  if ((dropped += quarter) > most_dropped) return false;
  for (std::size_t at = 2 * quarter; at < 3 * quarter; ++at) full.pcs[at] = full.pcs[at + quarter];
  depth = 3 * quarter;
  return true;
}

class proof_writer {
 public:
  proof_writer(walk_proof& proof, std::uintptr_t sp) noexcept : proof_(proof), sp_(sp) { proof.uses_first_bp = false; }

  // A word that decides nothing as yet.
  static std::uintptr_t peek(std::uintptr_t address) noexcept { return word_at(address); }
  std::uintptr_t read(std::uintptr_t address) noexcept {
    const std::uintptr_t word = word_at(address);
    if ((address - sp_) >> 32U != 0) give_up();
    if (words_ < walk_proof::most_words) {
      proof_.offsets[words_] = static_cast<std::uint32_t>(address - sp_);
      proof_.negated[words_] = -word;
    }
    ++words_;
    return word;
  }

  // Code without frame pointers keeps anything in that register, so a saved one counts only once it is used.
  void note_use_of_bp(std::uintptr_t saved_at) noexcept {
    if (saved_at != 0) {
      read(saved_at);
    } else {
      proof_.uses_first_bp = true;
    }
  }
  void give_up() noexcept { words_ = walk_proof::most_words + 1; }
  void finish() noexcept { proof_.words = words_; }

 private:
  walk_proof& proof_;
  std::uintptr_t sp_;
  std::uint32_t words_ = 0;
};

// Where the compiler put it is unknown. It is bound to its address, so that an earlier call's does not pass for it.
template <class Witness>
stack_id origin_above(std::uintptr_t sp, Witness& witness) noexcept {
  for (std::uintptr_t at = sp; at < sp + 256; at += 8) {
    if (word_at(at) >> 32U == origin_tag && word_at(at + 8) == at) return static_cast<stack_id>(witness.read(at));
  }
  witness.give_up();
  return 0;
}

struct slow_walk {
  std::uintptr_t first_pc;
  std::uintptr_t continuation;
  captured_stack& into;
};

_Unwind_Reason_Code visit_frame(_Unwind_Context* frame, void* state) {
  const auto& [first_pc, continuation, into] = *static_cast<slow_walk*>(state);
  int was_interrupted = 0;
  const std::uintptr_t address = _Unwind_GetIPInfo(frame, &was_interrupted);
  const std::uintptr_t pc = was_interrupted != 0 ? address + 1 : address;
  if (into.depth == 0 && pc != first_pc) return _URC_NO_REASON;
  if (pc == 0 || into.depth == into.pcs.size()) return _URC_END_OF_STACK;
  if (_Unwind_GetRegionStart(frame) == continuation) {
    no_witness nobody;
    into.continues = origin_above(_Unwind_GetCFA(frame), nobody);
    return _URC_END_OF_STACK;
  }
  into.pcs[into.depth++] = pc;
  return _URC_NO_REASON;
}

}  // namespace

[[gnu::noinline]] int run_continued(stack_id origin, int (*body)(void*), void* context) {
  volatile std::uint64_t kept[2];
  kept[0] = origin_tag << 32U | origin;
  kept[1] = reinterpret_cast<std::uintptr_t>(&kept);
  const int status = body(context);
  kept[0] = 0;
  return status;
}

void stack_walker::stop_at(decltype(run_continued)* function) noexcept {
  // Relaxed: a thread that runs the function was handed its task after this.
  continuation_.store(reinterpret_cast<std::uintptr_t>(function), std::memory_order_relaxed);
}

void stack_walker::forget() noexcept {
  for (rule_cache* const cache : {&first_, &second_}) {
    for (std::atomic<std::uint64_t>& entry : *cache) {
      if (entry.load(std::memory_order_relaxed) != 0) entry.store(0, std::memory_order_relaxed);
    }
  }
}

void stack_walker::capture_slowly(const walk_start& from, captured_stack& into) const noexcept {
  into.depth = 0;
  into.continues = 0;
  slow_walk state{from.pc, continuation_.load(std::memory_order_relaxed), into};
  _Unwind_Backtrace(visit_frame, &state);
}

// Wider than a rule if it is not there.
inline std::uint64_t stack_walker::rule_in_first(std::uintptr_t pc) const noexcept {
  return first_[pc % first_.size()].load(std::memory_order_relaxed) ^ (pc >> slot_bits << frame_rule::bits);
}

[[gnu::noinline]] std::uint32_t stack_walker::find_rule(std::uintptr_t pc, bool is_in_handler) noexcept {
  if (pc >> (64 - frame_rule::bits + slot_bits) != 0) return frame_rule(frame_shape::outermost).packed();
  const std::uint64_t tag = pc >> slot_bits << frame_rule::bits;
  std::atomic<std::uint64_t>& first = first_[pc % first_.size()];
  std::atomic<std::uint64_t>& second = second_[(pc + (tag * 0x9e3779b97f4a7c15 >> 48U)) % second_.size()];
  if (const std::uint64_t rule = second.load(std::memory_order_relaxed) ^ tag; rule >> frame_rule::bits == 0) {
    return static_cast<std::uint32_t>(rule);
  }
  const std::uint32_t rule =
      read_frame_rule(pc, continuation_.load(std::memory_order_relaxed), is_in_handler ? may_lock::no : may_lock::yes)
          .packed();
  (first.load(std::memory_order_relaxed) == 0 ? first : second).store(tag | rule, std::memory_order_relaxed);
  return rule;
}

template <class Witness>
void stack_walker::walk(const walk_start& from, captured_stack& into, Witness witness) noexcept {
  constexpr bool is_bounded = std::is_same_v<Witness, bounded_reader>;
  if constexpr (!processor::has_frame_rules) {
    into.depth = into.continues = 0;
    if (!is_bounded) capture_slowly(from, into);
    witness.give_up();
    return witness.finish();
  }
  // Only a wrong table, or a damaged stack, leads further than this.
  constexpr std::uintptr_t most_frame_bytes = std::uintptr_t{1} << 30U;
  std::uintptr_t pc = from.pc;
  std::uintptr_t sp = from.sp;
  std::uintptr_t bp = from.bp;
  std::uintptr_t bp_saved_at = 0;
  std::uintptr_t link = processor::link_of(from);
  std::size_t depth = 0;
  [[maybe_unused]] std::size_t dropped = 0;
  into.continues = 0;
  while (depth < into.pcs.size() || (is_bounded && drop_middle(into, depth, dropped))) {
    into.pcs[depth++] = pc;
    std::uint64_t found = rule_in_first(pc);
    if (!processor::has_link_register && found == frame_pointer_rule.packed() && bp - sp < most_frame_bytes) {
      witness.note_use_of_bp(bp_saved_at);
      sp = bp + 16;
      pc = witness.read(bp + 8);
      bp = witness.peek(bp_saved_at = bp);
      continue;
    }
    if (found >> frame_rule::bits != 0) [[unlikely]]
      found = find_rule(pc, is_bounded);
    const frame_rule rule(static_cast<std::uint32_t>(found));
    if (rule.shape() == frame_shape::by_sp) [[likely]] {
      sp += 8 * rule.words();
    } else if (rule.shape() == frame_shape::by_bp && bp - sp < most_frame_bytes) {
      witness.note_use_of_bp(bp_saved_at);
      sp = bp + (8 * rule.words());
    } else if (rule.shape() == frame_shape::realigned && bp - sp < most_frame_bytes) {
      witness.note_use_of_bp(bp_saved_at);
      sp = witness.read(bp - (8 * rule.words()));
      bp = witness.peek(bp_saved_at = bp);
    } else if (rule.shape() == frame_shape::signal) {
      witness.give_up();
      const walk_start saved = processor::interrupted_above(sp, [&](std::uintptr_t at) { return witness.peek(at); });
      pc = saved.pc;
      sp = saved.sp;
      bp = saved.bp;
      link = processor::link_of(saved);
      continue;
    } else {
      if (rule.shape() == frame_shape::continuation) {
        into.continues = origin_above(sp, witness);
      } else if (rule.shape() != frame_shape::outermost) {
        witness.give_up();
      }
      if (rule.shape() == frame_shape::continuation || pc == 0) --depth;
      break;
    }
    pc = processor::without_signature(rule.return_slot() != 0 ? witness.read(sp - (8 * rule.return_slot())) : link);
    link = 0;
    if (rule.bp_slot() == frame_rule::bp_unknown) {
      bp = sp - 1;  // below every later frame, so no rule uses it
    } else if (rule.bp_slot() != frame_rule::bp_unchanged) {
      bp = witness.peek(bp_saved_at = sp - (8 * rule.bp_slot()));
    }
  }
  into.depth = depth;
  witness.finish();
}

void stack_walker::capture(const walk_start& from, captured_stack& into) noexcept { walk(from, into, no_witness{}); }

void stack_walker::capture_within(const walk_start& from, std::uintptr_t bottom, std::uintptr_t top,
                                  captured_stack& into) noexcept {
  // A function that calls none may keep its saved registers below the stack pointer.
  constexpr std::uintptr_t red_zone_bytes = 128;
  const bounded_reader stack{{}, from.sp - red_zone_bytes > bottom ? from.sp - red_zone_bytes : bottom, top};
  walk_start start = from;
  if (processor::has_link_register && from.pc % 4 == 0) {
    const std::uint64_t known = rule_in_first(from.pc);
    const frame_rule rule(known >> frame_rule::bits == 0 ? static_cast<std::uint32_t>(known)
                                                         : find_rule(from.pc, true));
    start.sp = rule.sp_by_record(from.bp, from.sp);
  }
  walk(start, into, stack);
  if (into.depth != 1) return;
  // It is in a stub of the linker's, or other code without a table, which most likely has no frame.
  const walk_start caller = processor::has_link_register
                                ? walk_start{processor::without_signature(processor::link_of(from)), from.sp, from.bp}
                                : walk_start{stack.read(from.sp), from.sp + 8, from.bp};
  if (caller.pc == 0) return;
  walk(caller, into, stack);
  if (into.depth > 1) return;
  into.depth = 1;
  into.pcs[0] = from.pc;
}

void stack_walker::capture(const walk_start& from, captured_stack& into, walk_proof& proof) noexcept {
  walk(from, into, proof_writer(proof, from.sp));
}

}  // namespace corbel::rt::telemetry
