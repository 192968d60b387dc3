// Walking stacks, against the compiler's unwinder, and numbering them.
#include <gmock/gmock.h>
#include <sys/time.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <set>
#include <span>
#include <thread>
#include <vector>

#include "rt/base/sanitizer.hpp"
#include "rt/telemetry/stack/interrupted.hpp"
#include "rt/telemetry/stack/memo.hpp"
#include "rt/telemetry/stack/outside_walk.hpp"
#include "rt/telemetry/stack/processor.hpp"
#include "rt/telemetry/stack/stack_table.hpp"
#include "rt/telemetry/stack/symbols.hpp"
#include "rt/telemetry/stack/walk.hpp"

namespace corbel::rt::telemetry {
namespace {

constinit stack_walker walker;
captured_stack latest;

std::span<const std::uintptr_t> pcs_of(const captured_stack& frames) { return {frames.pcs.data(), frames.depth}; }

// The second quick walk finds its rules in the cache. Nothing is allocated, since a signal handler calls this.
[[gnu::noinline]] void compare_walks() {
  captured_stack expected;
  walker.capture_slowly(caller_of_this_function(), expected);
  EXPECT_GE(expected.depth, 1U);
  for (int round = 0; round < 2; ++round) {
    walker.capture(caller_of_this_function(), latest);
    EXPECT_TRUE(std::ranges::equal(pcs_of(latest), pcs_of(expected)))
        << testing::PrintToString(pcs_of(latest)) << " is not " << testing::PrintToString(pcs_of(expected));
    EXPECT_EQ(latest.continues, expected.continues);
  }
}

void hold_on_to(const void* memory) { asm volatile("" : : "r"(memory) : "memory"); }

[[gnu::noinline]] void with_variable_frame(std::size_t bytes, void (*next)()) {
  void* const room = __builtin_alloca(bytes);
  hold_on_to(room);
  next();
  hold_on_to(room);
}

[[gnu::noinline]] void with_realigned_frame(std::size_t bytes, void (*next)()) {
  alignas(256) char aligned[256];
  hold_on_to(__builtin_alloca(bytes));
  next();
  hold_on_to(aligned);
}

[[gnu::noinline]] void with_large_frame() {
  char room[300'000];
  compare_walks();
  hold_on_to(room);
}

[[gnu::noinline]] void recurse(int depth) {
  depth == 0 ? compare_walks() : recurse(depth - 1);
  hold_on_to(&depth);
}

volatile std::size_t unknown_size = 100;

TEST(stack_walk, agrees_with_the_compilers_unwinder_on_each_shape_of_frame) {
  with_variable_frame(unknown_size, [] { with_realigned_frame(unknown_size, with_large_frame); });
  EXPECT_GT(latest.depth, 5U);
  std::thread([] { with_realigned_frame(unknown_size, [] { recurse(3); }); }).join();
}

TEST(stack_walk, goes_through_the_c_library) {
  int pair[2]{1, 2};
  std::qsort(pair, 2, sizeof(int), [](const void*, const void*) { return recurse(1), 0; });
  EXPECT_GT(latest.depth, 5U);
}

TEST(stack_walk, goes_through_a_signal_handler) {
  std::signal(SIGUSR1, [](int) { recurse(1); });
  with_variable_frame(unknown_size, [] { std::raise(SIGUSR1); });
  EXPECT_GT(latest.depth, 6U);
}

TEST(stack_walk, cuts_a_deep_stack) {
  recurse(1000);
  EXPECT_EQ(latest.depth, captured_stack::most_frames);
}

TEST(stack_walk, ends_at_the_innermost_continuation_and_learns_its_origin) {
  walker.stop_at(run_continued);
  run_continued(
      7,
      [](void*) {
        run_continued(12345, [](void*) { return recurse(2), 0; }, nullptr);
        EXPECT_EQ(latest.continues, 12345U);
        EXPECT_LE(latest.depth, 5U);
        recurse(0);
        return 0;
      },
      nullptr);
  EXPECT_EQ(latest.continues, 7U);
}

std::vector<std::uintptr_t> pcs_from_outside(const walk_start& from) {
  stack_view stack;
  std::vector<std::uintptr_t> pcs;
  for (const walked_frame& each : outside_walker().walk(from, stack)) pcs.push_back(each.pc);
  return pcs;
}

// As for a parked task, of which only the address of a frame record is kept.
[[gnu::noinline]] void compare_walks_from_record() {
  captured_stack expected;
  walker.capture_slowly(caller_of_this_function(), expected);
  const auto* const record = static_cast<const std::uintptr_t*>(__builtin_frame_address(0));
  const walk_start start{record[1], reinterpret_cast<std::uintptr_t>(record + 2), record[0]};
  walker.capture_within(start, 0, UINTPTR_MAX, latest);
  EXPECT_THAT(pcs_of(latest), testing::ElementsAreArray(pcs_of(expected)));
  EXPECT_THAT(pcs_from_outside(start), testing::ElementsAreArray(pcs_of(expected)));
}

[[gnu::noinline]] void with_plain_frame(void (*next)()) {
  char room[1000]{};
  next();
  hold_on_to(room);
}

TEST(stack_walk, starts_from_a_frame_record) {
  with_plain_frame(compare_walks_from_record);
  with_variable_frame(unknown_size, compare_walks_from_record);
  EXPECT_GT(latest.depth, 5U);
}

volatile std::sig_atomic_t is_in_leaf = 0;
captured_stack above_leaf;
std::vector<std::uintptr_t> leaf_from_outside;
std::vector<std::uintptr_t> leaf_from_sp_alone;

// It calls nothing, and so leaves its return address in the link register where there is one.
[[gnu::noinline]] void spin_in_leaf() {
  for (is_in_leaf = 1; is_in_leaf != 0;) {
  }
}

// It may allocate, since it does nothing unless it has interrupted the leaf.
void walk_from_leaf(int /*number*/, siginfo_t* /*info*/, void* context) {
  if (is_in_leaf == 0) return;
  const walk_start start = start_of(*static_cast<const ucontext_t*>(context));
  compare_walks();
  walker.capture_slowly(start, above_leaf);
  walker.capture_within(start, 0, UINTPTR_MAX, latest);
  leaf_from_outside = pcs_from_outside(start);
  leaf_from_sp_alone = pcs_from_outside({start.pc, start.sp, 0});
  is_in_leaf = 0;
}

TEST(stack_walk, starts_in_an_interrupted_function_that_has_no_frame) {
  if (sanitizer::has_tsan()) GTEST_SKIP() << "the tool holds the signal back";
  struct sigaction action{};
  action.sa_sigaction = walk_from_leaf;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGALRM, &action, nullptr);
  const itimerval regularly{{0, 1000}, {0, 1000}};
  ::setitimer(ITIMER_REAL, &regularly, nullptr);
  with_plain_frame([] { with_plain_frame(spin_in_leaf); });
  const itimerval no_more{};
  ::setitimer(ITIMER_REAL, &no_more, nullptr);

  ASSERT_GT(above_leaf.depth, 5U);
  EXPECT_THAT(pcs_of(latest), testing::ElementsAreArray(pcs_of(above_leaf)));
  EXPECT_THAT(leaf_from_outside, testing::ElementsAreArray(pcs_of(above_leaf)));
  if (sanitizer::has_asan()) return;  // its padding may hold the return addresses of earlier calls
  // That is all the kernel tells of a thread in a system call. What only the link register knows is then missing.
  if (processor::has_link_register) leaf_from_outside.erase(leaf_from_outside.begin() + 1);
  EXPECT_EQ(leaf_from_sp_alone, leaf_from_outside);
}

constinit stack_table remembered;
stack_memo memo;
std::set<stack_id> seen;

[[gnu::noinline]] void compare_with_memo() {
  captured_stack expected;
  walker.capture_slowly(caller_of_this_function(), expected);
  const stack_id id = memo.stack_from(caller_of_this_function(), walker, remembered);
  EXPECT_EQ(id, remembered.intern(expected));
  seen.insert(id);
}

// Every path ends at the same stack pointer, since the two variable frames together have one size.
[[gnu::noinline]] void take_path(unsigned turns, int left) {
  hold_on_to(__builtin_alloca(left == 4 ? 64 * (1 + turns % 3) : left == 2 ? 64 * (3 - turns % 3) : 16));
  if (left == 0) {
    compare_with_memo();
  } else if ((turns >> left & 1U) != 0) {
    // On both sides, or a compiler would make one call of the two.
    asm volatile("nop");
    take_path(turns, left - 1);
    asm volatile("nop");
  } else {
    take_path(turns, left - 1);
  }
  hold_on_to(&turns);
}

TEST(stack_memo, tells_apart_stacks_that_start_at_one_place) {
  walker.stop_at(run_continued);
  const stack_id origin = remembered.extend(0, {code_place::spawn, 0});
  for (unsigned round = 0; round < 4000; ++round) {
    if (round == 2000) remembered.start_generation();
    run_continued(
        round / 3 % 2 == 0 ? origin : 0,
        [](void* own) { return take_path(*static_cast<unsigned*>(own) / 4 * 7, 5), 0; }, &round);
  }
  EXPECT_GE(seen.size(), 64U);
}

captured_stack stack_of(std::initializer_list<std::uintptr_t> pcs) {
  captured_stack made{pcs.size(), 0, {}};
  std::ranges::copy(pcs, made.pcs.begin());
  return made;
}

TEST(stack_numbers, equal_stacks_share_a_number_and_others_their_outer_calls) {
  const auto table = std::make_unique<stack_table>();
  const stack_id first = table->intern(stack_of({3, 2, 1}));
  EXPECT_EQ(table->intern(stack_of({3, 2, 1})), first);
  EXPECT_NE(table->intern(stack_of({2, 3, 1})), first);
  EXPECT_EQ((*table)[table->intern(stack_of({4, 2, 1}))].outer, table->intern(stack_of({2, 1})));
  EXPECT_EQ((*table)[first].offset, 3U);
  const stack_id later = table->start_generation();
  EXPECT_LT(first, later);
  EXPECT_GE(table->intern(stack_of({3, 2, 1})), later);
}

TEST(stack_numbers, threads_agree_while_the_table_grows) {
  const auto table = std::make_unique<stack_table>();
  const auto intern_all = [&](std::vector<stack_id>& ids) {
    for (std::uintptr_t pc = 1; pc <= 70'000; ++pc) ids.push_back(table->extend(table->intern(stack_of({1})), {0, pc}));
  };
  std::vector<stack_id> own;
  std::vector<stack_id> others;
  std::thread other(intern_all, std::ref(others));
  intern_all(own);
  other.join();
  EXPECT_TRUE(own == others);
  EXPECT_EQ(std::set(own.begin(), own.end()).size(), own.size());
}

TEST(stack_symbols, a_file_of_another_build_gives_module_and_offset) {
  const auto table = std::make_unique<stack_table>();
  recurse(0);
  const code_place place = table->modules().place_of(latest.pcs[0]);
  module_file file = table->modules()[place.module];
  EXPECT_THAT(frames_at(file, place.offset).back().function, testing::HasSubstr("recurse"));
  file.build_id[0] ^= 1U;
  EXPECT_EQ(frames_at(file, place.offset),
            (std::vector{frame{.module = file.path.data(), .offset = place.offset - 1}}));
}

}  // namespace
}  // namespace corbel::rt::telemetry
