// Marks live in the blocks' own entries, and an address finds its block in a few neighbouring ones. So the time grows
// as the heap does, and a small block needs no memory but its place in the list of work.
#include "rt/leakcheck/scan/scan.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <span>

#include "rt/leakcheck/scan/allocator_call.hpp"
#include "rt/leakcheck/scan/block_finder.hpp"
#include "rt/leakcheck/scan/roots.hpp"
#include "rt/leakcheck/scan/starting_point.hpp"

namespace corbel::rt::leakcheck {
namespace {

constexpr std::size_t most_mappings = std::size_t{1} << 19U;

// Sums blocks by stack and fate.
class group_counter {
 public:
  group_counter(const records& known, stack_id since, std::size_t blocks, scratch<block_group>& into) noexcept
      : since_(since), stacks_(known.stacks.end()), newest_(stacks_), groups_(into) {
    groups_.reserve(blocks);
  }

  [[nodiscard]] bool is_whole() const noexcept { return newest_.is_whole() && groups_.is_whole(); }

  void add(const found_block& block, block_fate fate, const found_block& leader = {}) noexcept {
    const stack_id lost_through = leader.slot != nullptr ? leader.slot->get().stack() : 0;
    const stack_id stack = block.slot->get().stack();
    const bool is_runtimes = stack == 0 && fate == block_fate::kept;
    if (stack < since_ || stack >= stacks_ || is_runtimes || !is_whole()) return;
    std::uint32_t link = newest_[stack];
    // A stack whose blocks are lost through many others must not make this quadratic.
    for (int tries = 0; link != 0 && tries < 8; ++tries) {
      block_group& group = groups_[link - 1];
      if (group.fate == fate && group.lost_through == lost_through && group.is_corbels == block.is_corbels) {
        ++group.blocks;
        group.bytes += block.slot->bytes();
        return;
      }
      link = group.next;
    }
    groups_.push(
        {stack, lost_through, 1, block.slot->bytes(), fate, block.is_corbels, leader.is_corbels, newest_[stack]});
    newest_[stack] = static_cast<std::uint32_t>(groups_.size());
  }

 private:
  stack_id since_;
  stack_id stacks_;
  scratch<std::uint32_t> newest_;  // by stack: its latest group's index + 1
  scratch<block_group>& groups_;
};

enum class heap_role : std::uint8_t { roots, sorted, lost };

class marker {
  [[nodiscard]] auto reach() const noexcept {
    return [role = role_](const found_block& block) {
      return !(block.is_corbels && role == heap_role::lost) && claim(block, block_mark::unseen, block_mark::reached);
    };
  }

 public:
  marker(records& known, heap_role role) noexcept
      : known_(known), role_(role), blocks_(known), work_(blocks_.count()) {}

  [[nodiscard]] bool is_whole() const noexcept { return blocks_.is_whole() && memory_.is_ready() && work_.is_whole(); }
  [[nodiscard]] const block_finder& blocks() const noexcept { return blocks_; }
  [[nodiscard]] const memory_reader& memory() const noexcept { return memory_; }

  void reach_from(std::span<const std::uintptr_t> registers) noexcept { follow(registers, reach()); }

  void reach_from(mapping root) noexcept {
    while (root.range.start < root.range.end)
      follow(memory_.next(root.range, root.kind == mapping_kind::sealed), reach(),
             root.kind == mapping_kind::c_library);
  }

  // After the roots. The loader keeps its blocks in ways that a scan cannot see, such as in ended threads' records.
  void reach_the_rest() noexcept {
    const auto is_loaders = [&stacks = known_.stacks](stack_id id) {
      if (id != 0 && stacks[id].module == allocator_module) id = stacks[id].outer;
      return id != 0 && stacks.modules().is_loaders(stacks[id].place());
    };
    for_each_block(known_, [&](const found_block& block) {
      const block_entry entry = block.slot->get();
      const bool is_root = entry.state() == block_state::kept || (block.is_corbels && role_ == heap_role::roots) ||
                           (!block.is_corbels && is_loaders(entry.stack()));
      if (is_root && claim(block, block_mark::unseen, block_mark::reached)) work_.push(block.start);
    });
    drain(reach());
  }

  // Of blocks that only hold each other, the first stays a leader. So each lost structure has one.
  void choose_leaders() noexcept {
    for_each_block(known_, [this](const found_block& first) {
      if (!claim(first, block_mark::unseen, block_mark::leader)) return;
      work_.push(first.start);
      drain([&](const found_block& block) {
        if (block.slot != first.slot) claim(block, block_mark::leader, block_mark::follower);
        return claim(block, block_mark::unseen, block_mark::follower);
      });
    });
  }

  // A follower is counted by the first leader to come to it, and is unseen from then on.
  void count(group_counter& groups) noexcept {
    for_each_block(known_, [&](const found_block& first) {
      const block_entry entry = first.slot->get();
      if (entry.mark() == block_mark::reached) {
        const bool is_unscanned = first.is_corbels && role_ == heap_role::roots;
        groups.add(first, entry.state() == block_state::kept ? block_fate::kept
                          : is_unscanned                     ? block_fate::unscanned
                                                             : block_fate::reachable);
      }
      if (entry.mark() != block_mark::leader) return;
      groups.add(first, block_fate::lost);
      work_.push(first.start);
      drain([&](const found_block& block) {
        const bool is_new = claim(block, block_mark::follower, block_mark::unseen);
        if (is_new) groups.add(block, block_fate::indirect, first);
        return is_new;
      });
    });
  }

 private:
  static bool claim(const found_block& block, block_mark from, block_mark to) noexcept {
    const block_entry entry = block.slot->get();
    if (entry.mark() == from) block.slot->set(entry.with(to));
    return entry.mark() == from;
  }

  // Queues each block that the words point into, if `take` says so.
  template <class Take>
  void follow(std::span<const std::uintptr_t> words, Take take, bool in_c_library = false) noexcept {
    for (const std::uintptr_t word : words) {
      const found_block block = blocks_.around(word);
      if (block.slot == nullptr) continue;
      // malloc's lists point at the headers of free chunks, and a header starts in the last word of the block before.
      if (in_c_library && word != block.start && word % 16 == 0 && block.start + block.slot->bytes() - word <= 8)
        continue;
      if (take(block)) work_.push(block.start);
    }
  }

  template <class Take>
  void drain(Take take) noexcept {
    while (!work_.empty()) {
      const std::uintptr_t start = work_.pop();
      const block_slot* const slot = blocks_.around(start).slot;
      const std::size_t bytes = slot != nullptr ? slot->bytes() : 0;
      // The program may have protected a page of a large block.
      if (bytes < 4096) follow({reinterpret_cast<const std::uintptr_t*>(start), bytes / 8}, take);
      for (address_range rest{start, start + bytes}; bytes >= 4096 && rest.start < rest.end;)
        follow(memory_.next(rest), take);
    }
  }

  records& known_;
  heap_role role_;
  block_finder blocks_;
  memory_reader memory_;
  scratch<std::uintptr_t> work_;
};

void pause_briefly() noexcept {
  const timespec time{0, 100'000};
  ::syscall(SYS_nanosleep, &time, nullptr);
}

// While it exists no other scan runs, other threads wait at malloc's door, and no signal handler runs on this thread.
class exclusive_scan {
 public:
  explicit exclusive_scan(records& known) noexcept : known_(known) {
    sigset_t all;
    sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &programs_mask_);
    // Sequentially consistent: either a realloc sees this, or this sees the realloc.
    const auto process = static_cast<int>(::syscall(SYS_getpid));
    while (known.scanning_process.exchange(process) == process) pause_briefly();
    // Bounded, since this may be a signal handler that has interrupted one.
    const auto is_moving = [](const records::counter& each) { return each.value != 0; };
    for (int naps = 0; naps < 10'000 && std::ranges::any_of(known.moving, is_moving); ++naps) pause_briefly();
  }
  exclusive_scan(const exclusive_scan&) = delete;
  exclusive_scan& operator=(const exclusive_scan&) = delete;
  ~exclusive_scan() {
    known_.scanning_process = 0;
    ::pthread_sigmask(SIG_SETMASK, &programs_mask_, nullptr);
    errno = programs_errno_;
  }

 private:
  records& known_;
  sigset_t programs_mask_{};
  int programs_errno_ = errno;
};

// Blocks may come and go meanwhile.
scan_flaw list_heap_blocks(records& known, stack_id since, scratch<block_group>& into) noexcept {
  // Each stack has two fates at most.
  group_counter groups(known, since, 2 * std::size_t{known.stacks.end()} + 4096, into);
  known.heap_blocks().for_each([&](std::uintptr_t start, block_slot& slot) {
    std::array<block_slot, 2> copy;
    copy[0].set(slot.get());
    if (copy[0].get().word() >> 32U == block_entry::huge) copy[1].set((&slot)[1].get());
    const block_state state = copy[0].get().state();
    if (copy[0].get().is_live()) {
      groups.add({start, copy.data(), true}, state == block_state::kept ? block_fate::kept : block_fate::unscanned);
    }
  });
  return groups.is_whole() ? scan_flaw::none : scan_flaw::impossible;
}

scan_flaw sort_blocks(records& known, const scan_request& asked, scratch<block_group>& into) noexcept {
  const starting_point own = find_starting_point(asked.entry, known.exit_function);
  // Without the registers, a block that only they hold would pass for lost.
  if (own.sp == 0) return scan_flaw::impossible;
  const exclusive_scan exclusive(known);
  const other_threads others;
  // All later lists lie in none of these mappings, so their addresses of blocks are not taken for the program's.
  scratch<mapping> mappings(most_mappings);
  // A job in another mode does not list its blocks, so its whole heap is a root.
  if (!read_mappings(known.heap_segment == nullptr, mappings)) return scan_flaw::impossible;

  const heap_role while_running = own.is_exiting ? heap_role::sorted : heap_role::roots;
  marker marks(known, known.job_has_ended ? heap_role::lost : while_running);
  if (!marks.is_whole()) return scan_flaw::impossible;
  scratch<address_range> left_out(marks.blocks().large().size() + 2);
  for (const found_block& each : marks.blocks().large()) left_out.push({each.start, each.start + each.slot->bytes()});
  const auto list_start = reinterpret_cast<std::uintptr_t>(mappings.begin());
  left_out.push({list_start, list_start + mappings.bytes()});
  // For a stack that is on no list, this much is certain.
  left_out.push({reinterpret_cast<std::uintptr_t>(&marks), own.sp});
  scratch<mapping> roots;
  if (!left_out.is_whole() || !find_roots({known, mappings, others.all(), own.sp, left_out}, marks.memory(), roots)) {
    return scan_flaw::impossible;
  }

  marks.reach_from(own.registers);
  for (const other_thread& each : others.all()) marks.reach_from(each.registers);
  for (const mapping& each : roots) marks.reach_from(each);
  for (const address_range& each : std::span(known.break_pools, known.break_pool_count)) {
    marks.reach_from(mapping{each, mapping_kind::other});
  }
  marks.reach_the_rest();
  marks.choose_leaders();
  group_counter groups(known, asked.since, marks.blocks().count(), into);
  marks.count(groups);
  if (!marks.is_whole() || !groups.is_whole()) return scan_flaw::impossible;
  return others.are_all_held() ? scan_flaw::none : scan_flaw::threads_ran_on;
}

}  // namespace

scan_flaw scan(records& known, const scan_request& asked, scratch<block_group>& into) noexcept {
  const scan_flaw flaw =
      asked.follows_pointers ? sort_blocks(known, asked, into) : list_heap_blocks(known, asked.since, into);
  while (flaw == scan_flaw::impossible && !into.empty()) into.pop();
  return flaw == scan_flaw::none && known.missed_block ? scan_flaw::blocks_missed : flaw;
}

}  // namespace corbel::rt::leakcheck
