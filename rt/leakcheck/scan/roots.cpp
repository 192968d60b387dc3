// A range is left out only if it is certain to be dead: a wrong guess here would report a block that is in use.
#include "rt/leakcheck/scan/roots.hpp"

#include <pthread.h>

#include <algorithm>
#include <array>

namespace corbel::rt::leakcheck {
namespace {

using range_list = scratch<address_range>;

const mapping* mapping_around(std::span<const mapping> mappings, std::uintptr_t address) noexcept {
  const auto found =
      std::ranges::upper_bound(mappings, address, {}, [](const mapping& each) { return each.range.end; });
  return found != mappings.end() && found->range.start <= address ? &*found : nullptr;
}

// glibc keeps the blocks of further threads in heaps of 64 MiB, aligned to that, which start with these four words.
bool is_malloc_heap(std::uintptr_t start, const memory_reader& memory) noexcept {
  constexpr std::uintptr_t heap_bytes = std::uintptr_t{1} << block_table::leaf_bits;
  static_assert(heap_bytes == 64 << 20);
  std::array<std::uintptr_t, 4> words{};
  memory.read(start, words.data(), sizeof words);
  const auto [arena, earlier, used, usable] = words;
  const bool names_arena = arena % heap_bytes >= sizeof words && arena % heap_bytes <= 128;
  const bool is_chained = earlier == 0 ? arena - start <= 128 : earlier % heap_bytes == 0;
  return names_arena && is_chained && used != 0 && used <= usable && usable <= heap_bytes &&
         (used | usable) % 4096 == 0;
}

// Whether glibc's record of a thread is at that address, and not what a later mapping has put there. A record has a
// word that points to itself: its first on x86-64, and elsewhere the head of the empty list of robust mutexes. The
// caller's own record shows which.
bool is_thread_record(std::uintptr_t thread, const memory_reader& memory) noexcept {
  const auto points_to_itself = [&](std::uintptr_t address) {
    std::uintptr_t word = 0;
    memory.read(address, &word, sizeof word);
    return word == address;
  };
  constexpr std::uintptr_t least_record_bytes = 1024;
  for (std::uintptr_t offset = 0; offset < least_record_bytes; offset += sizeof offset) {
    if (points_to_itself(::pthread_self() + offset)) return points_to_itself(thread + offset);
  }
  return false;
}

template <class View>
void leave_out_table(View blocks, range_list& into) noexcept {
  for (const block_table::leaf* each = blocks.table().newest_leaf(); each != nullptr; each = each->older) {
    const auto start = reinterpret_cast<std::uintptr_t>(each);
    into.push({start, start + block_table::leaf_bytes(View::granule_bits)});
  }
}

void leave_out_heaps(records& known, const memory_reader& memory, range_list& into) noexcept {
  for (const block_table::leaf* each = known.malloc_table.newest_leaf(); each != nullptr; each = each->older) {
    if (is_malloc_heap(each->start, memory)) into.push({each->start, each->start + (1U << block_table::leaf_bits)});
  }
  for (std::uint32_t index = 0; known.heap_segment != nullptr && known.heap_segment(index).end != 0; ++index) {
    into.push(known.heap_segment(index));
  }
  leave_out_table(known.malloc_blocks(), into);
  leave_out_table(known.heap_blocks(), into);
}

class dead_stack_finder {
 public:
  dead_stack_finder(const root_sources& from, range_list& into) noexcept : from_(from), into_(into) {
    running_.push(from.own_sp);
    for (const other_thread& each : from.threads) running_.push(each.sp);
    std::sort(running_.begin(), running_.end());
  }

  // False if no code is known to use the stack.
  bool leave_out_unused_part(address_range stack, std::uintptr_t parked_at = 0) const noexcept {
    const std::uintptr_t* const lowest = std::lower_bound(running_.begin(), running_.end(), stack.start);
    const std::uintptr_t sp = lowest != running_.end() && *lowest < stack.end ? *lowest : parked_at;
    if (sp < stack.start || sp >= stack.end) return false;
    // The main thread's bottom is only how far it might grow, and other mappings may lie above that.
    if (const mapping* const home = mapping_around(from_.mappings, sp)) {
      into_.push({std::max(stack.start, home->range.start), sp});
    }
    return true;
  }

  // glibc keeps an ended thread's stack for the next, with its thread-local storage. Until it unmaps it, the thread's
  // record is still there.
  [[nodiscard]] bool is_abandoned(const known_stack& stack, const memory_reader& memory) const noexcept {
    const auto is_its_thread = [&](const other_thread& each) {
      return each.id == stack.thread_id && each.held != hold::ended;
    };
    if (stack.thread == static_cast<std::uintptr_t>(::pthread_self()) ||
        std::ranges::any_of(from_.threads, is_its_thread)) {
      return false;
    }
    return is_thread_record(stack.thread, memory);
  }

 private:
  const root_sources& from_;
  range_list& into_;
  scratch<std::uintptr_t> running_{from_.threads.size() + 1};
};

void leave_out_dead_stacks(const root_sources& from, const memory_reader& memory, range_list& into) noexcept {
  const dead_stack_finder finder(from, into);
  for (const mapping& each : from.mappings) {
    if (each.kind == mapping_kind::main_stack) finder.leave_out_unused_part(each.range);
  }
  for (std::size_t index = 0; index < from.known.thread_stacks.size(); ++index) {
    const known_stack& each = from.known.thread_stacks[index];
    const address_range whole{each.bottom, each.top};
    if (whole.end != 0 && !finder.leave_out_unused_part(whole) && finder.is_abandoned(each, memory)) into.push(whole);
  }
  for (std::size_t index = 0; index < from.known.fiber_stacks.size(); ++index) {
    const known_stack& each = from.known.fiber_stacks[index];
    if (each.top != 0)
      finder.leave_out_unused_part({each.bottom, each.top}, reinterpret_cast<std::uintptr_t>(*each.parked_at));
  }
}

std::size_t count_leaves(const block_table& table) noexcept {
  std::size_t count = 0;
  for (const block_table::leaf* each = table.newest_leaf(); each != nullptr; each = each->older) ++count;
  return count;
}

}  // namespace

bool find_roots(const root_sources& from, const memory_reader& memory, scratch<mapping>& into) noexcept {
  records& known = from.known;
  constexpr std::size_t for_segments = 1024;
  range_list dead(from.left_out.size() + known.thread_stacks.size() + known.fiber_stacks.size() + for_segments +
                  (2 * count_leaves(known.malloc_table)) + count_leaves(known.heap_table));
  for (const address_range& each : from.left_out) dead.push(each);
  leave_out_heaps(known, memory, dead);
  leave_out_dead_stacks(from, memory, dead);
  std::ranges::sort(dead, {}, &address_range::start);

  into.reserve(from.mappings.size() + dead.size());
  const address_range* next = dead.begin();
  std::uintptr_t dead_until = 0;
  for (const mapping& each : from.mappings) {
    for (; next != dead.end() && next->start < each.range.end; ++next) {
      const std::uintptr_t start = std::max(each.range.start, dead_until);
      if (start < next->start) into.push({{start, next->start}, each.kind});
      dead_until = std::max(dead_until, next->end);
    }
    const std::uintptr_t start = std::max(each.range.start, dead_until);
    if (start < each.range.end) into.push({{start, each.range.end}, each.kind});
  }
  return dead.is_whole() && into.is_whole();
}

}  // namespace corbel::rt::leakcheck
