// Lanes and trays, in a heap with a telemetry page but outside any job.
#include "rt/mem/lanes.hpp"

#include <corbel/abi/memory.h>
#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/mem/heap.hpp"
#include "rt/mem/ledger.hpp"
#include "rt/mem/reclaim.hpp"
#include "rt/telemetry/page.hpp"
#include "tests/support/process.hpp"

namespace corbel::rt::mem {
namespace {

using block_list = std::vector<void*>;
using blocks_and_bytes = std::pair<std::uint64_t, std::uint64_t>;

bool is_from_lane(const void* block) { return entry_of(block)->is_from_lane(); }

// A site that nothing has counted to.
class source_line {
 public:
  [[nodiscard]] corbel_site site() const { return site_; }

  // Each block starts with its own address, so that one which is given out twice or written to is noticed.
  [[nodiscard]] block_list make(std::size_t count, std::size_t bytes) const {
    block_list blocks(count);
    for (void*& block : blocks) {
      block = corbel_allocate_or_null(bytes, site_);
      std::memcpy(block, static_cast<const void*>(&block), sizeof block);
    }
    return blocks;
  }

  // Allocates until the site has a lane with most of its page left.
  [[nodiscard]] block_list make_until_in_lane(std::size_t bytes) const {
    block_list blocks;
    do {
      blocks.push_back(make(1, bytes).front());
    } while (!is_from_lane(blocks.back()) && blocks.size() < 10'000);
    EXPECT_TRUE(is_from_lane(blocks.back()));
    return blocks;
  }

  [[nodiscard]] blocks_and_bytes live() const {
    for (const telemetry::leak& row : telemetry::snapshot().leaks) {
      if (row.line == line_) return {row.blocks, row.bytes};
    }
    return {};
  }

 private:
  static inline std::uint32_t lines_used = 0;
  std::uint32_t line_ = ++lines_used;
  corbel_site site_ = corbel_site_at("nodes.cpp", line_, "");
};

void drop(std::span<void* const> blocks) {
  for (void* const block : blocks) {
    ASSERT_EQ(std::exchange(*static_cast<void**>(block), nullptr), block);
    corbel_deallocate(block);
  }
}

class lanes : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    const test::scratch_dir directory;
    ::setenv("CORBEL_RUN_DIR", directory.path().c_str(), 1);
    telemetry::open_page({"0badcafe", 0, 0, 1, {}}, 1);
    ::unsetenv("CORBEL_RUN_DIR");
    start({});
  }
  static void TearDownTestSuite() { stop(); }

  void SetUp() override {
    if (sanitizer::has_asan()) GTEST_SKIP() << "blocks bypass the caches";
    GTEST_FLAG_SET(death_test_style, "threadsafe");
  }

  // No block may be lost or counted wrongly, whatever a test did.
  void TearDown() override {
    corbel_release_memory();
    EXPECT_EQ(ledger::held(), 0U);
    EXPECT_THAT(telemetry::snapshot().leaks, testing::IsEmpty());
  }
};

TEST_F(lanes, count_exactly_at_any_moment_in_any_order_of_frees) {
  constexpr std::size_t count = 20'000;
  for (const std::size_t bytes : {8U, 16U, 24U, 40U, 80U, 100U, 128U}) {
    const source_line line;
    for (int order = 0; order < 3; ++order) {
      block_list blocks = line.make(count, bytes);
      EXPECT_GT(std::ranges::count_if(blocks, is_from_lane), count * 9 / 10) << bytes;
      EXPECT_EQ(line.live(), blocks_and_bytes(count, count * bytes));
      if (order == 1) std::ranges::reverse(blocks);
      if (order == 2) std::ranges::shuffle(blocks, std::mt19937(1));
      drop(std::span(blocks).subspan(777));
      EXPECT_EQ(line.live(), blocks_and_bytes(777, 777 * bytes));
      drop(std::span(blocks).first(777));
    }
    corbel_release_memory();
  }
}

TEST_F(lanes, open_wherever_in_a_page_the_unused_blocks_begin) {
  for (const std::size_t kept : {1U, 100U, 255U}) {
    const block_list others = source_line().make(kept, 16);
    corbel_release_memory();
    drop(source_line().make_until_in_lane(16));
    drop(others);
    corbel_release_memory();
  }
}

TEST_F(lanes, use_the_same_pages_again) {
  const source_line line;
  for (int round = 0; round < 2000; ++round) drop(line.make(100, 48));
  EXPECT_LT(ledger::held(), 64U << 10U);
}

TEST_F(lanes, fill_the_gaps_between_survivors_before_the_heap_grows) {
  const source_line line;
  block_list survivors;
  for (int round = 0; round < 2000; ++round) {
    const block_list blocks = line.make(100, 32);
    survivors.push_back(blocks.front());
    drop(std::span(blocks).subspan(1));
  }
  // A page for each survivor would be 6 MiB.
  EXPECT_LT(ledger::held(), 512U << 10U);
  drop(survivors);
}

TEST_F(lanes, leave_a_site_of_mixed_sizes_to_the_stacks) {
  const source_line line;
  const block_list in_lane = line.make_until_in_lane(24);
  const block_list others = line.make(10'000, 32);
  void* const empty = corbel_allocate_or_null(0, line.site());
  EXPECT_TRUE(std::ranges::none_of(others, is_from_lane));
  EXPECT_EQ(line.live(), blocks_and_bytes(in_lane.size() + 10'001, (in_lane.size() * 24) + 320'000));
  corbel_deallocate_sized(empty, 0);
  drop(others);
  drop(in_lane);
}

TEST_F(lanes, of_one_site_may_have_another_size_on_each_thread) {
  const source_line line;
  const block_list own = line.make(5000, 16);
  block_list theirs;
  std::thread([&] {
    theirs = line.make(5000, 40);
    drop(std::span(own).subspan(1));
  }).join();
  EXPECT_TRUE(is_from_lane(theirs.back()));
  drop(std::span(theirs).subspan(1));
  EXPECT_EQ(line.live(), blocks_and_bytes(2, 56));
  drop(block_list{own.front(), theirs.front()});
}

TEST_F(lanes, serve_more_busy_sites_than_there_are_lanes) {
  const std::vector<source_line> lines(2 * lane_set::most_lanes);
  std::vector<block_list> blocks(lines.size());
  for (int round = 0; round < 500; ++round) {
    for (std::size_t at = 0; at < lines.size(); ++at) {
      std::ranges::copy(lines[at].make(10, 16), std::back_inserter(blocks[at]));
    }
  }
  // Not all: a site whose turn comes while the depot holds parts of pages uses those up first.
  const auto had_a_lane = [](const block_list& made) { return std::ranges::any_of(made, is_from_lane); };
  EXPECT_GT(std::ranges::count_if(blocks, had_a_lane), lane_set::most_lanes);
  for (std::size_t at = 0; at < lines.size(); ++at) {
    EXPECT_EQ(lines[at].live(), blocks_and_bytes(5000, 80'000));
    drop(blocks[at]);
  }
}

TEST_F(lanes, go_on_when_the_threads_rows_move_and_serve_late_sites) {
  const source_line early;
  const block_list before = early.make(1000, 16);
  drop(std::span(before).last(10));
  const std::vector<source_line> later(2 * telemetry::detail::most_first_sites);
  for (const source_line& line : later) drop(line.make(1, 16));
  for (const source_line* line : {&early, &later.back()}) {
    const block_list after = line->make(5000, 16);
    EXPECT_TRUE(is_from_lane(after.back()));
    drop(after);
  }
  EXPECT_EQ(early.live(), blocks_and_bytes(990, 990 * 16));
  drop(std::span(before).first(990));
}

TEST_F(lanes, give_blocks_that_are_aligned_zeroed_and_resized_like_any) {
  const source_line line;
  for (int round = 0; round < 3; ++round) {
    block_list blocks(3000);
    for (void*& block : blocks) {
      ASSERT_EQ(corbel_allocate_zeroed(&block, 64, 64, line.site()), CORBEL_OK);
      ASSERT_EQ(reinterpret_cast<std::uintptr_t>(block) % 64, 0U);
      ASSERT_THAT(std::span(static_cast<char*>(block), 64), testing::Each(0));
      std::memset(block, 1, 64);
    }
    ASSERT_TRUE(is_from_lane(blocks[2000]) && is_from_lane(blocks[2001]));
    const source_line resizer;
    ASSERT_EQ(corbel_reallocate(&blocks[2000], 60, resizer.site()), CORBEL_OK);
    ASSERT_EQ(corbel_reallocate(&blocks[2001], 600, resizer.site()), CORBEL_OK);
    EXPECT_EQ(line.live(), blocks_and_bytes(2998, 2998 * 64));
    EXPECT_EQ(resizer.live(), blocks_and_bytes(2, 660));
    for (void* const block : blocks) corbel_deallocate(block);
  }
}

TEST_F(lanes, catch_every_bad_free_in_a_page_that_has_a_tray) {
  const source_line line;
  const block_list before = line.make_until_in_lane(32);
  const block_list blocks = line.make(2, 32);
  drop(std::span(blocks).first(1));
  auto* const live = static_cast<std::byte*>(blocks[1]);
  ASSERT_TRUE(latest_tray.takes(latest_tray.place_of(live)));
  EXPECT_DEATH(corbel_deallocate(blocks[0]), "a double free.*nodes.cpp");
  EXPECT_DEATH(corbel_deallocate(live + 1), "1 bytes inside a block");
  EXPECT_DEATH(corbel_deallocate(live + 16), "16 bytes inside a block");
  EXPECT_DEATH(corbel_deallocate(live + 32), "a double free");  // the lane has not given it out yet
  EXPECT_DEATH(corbel_deallocate_sized(live, 31), "31 bytes, but it has 32");
  EXPECT_DEATH(corbel_deallocate(reinterpret_cast<void*>(granule)), "not in this locale's heap");
  corbel_deallocate(nullptr);
  corbel_deallocate_sized(live, 32);
  drop(before);
}

TEST_F(lanes, catch_a_second_free_of_a_block_that_is_in_another_threads_tray) {
  const source_line line;
  const block_list before = line.make_until_in_lane(32);
  const block_list blocks = line.make(3, 32);
  const auto free_on_two_threads = [&] {
    drop(std::span(blocks).first(1));
    std::thread([&] {
      drop(std::span(blocks).subspan(1));
      corbel_deallocate(blocks[0]);
    }).join();
  };
  EXPECT_DEATH(free_on_two_threads(), "a double free.*nodes.cpp");
  drop(blocks);
  drop(before);
}

TEST_F(lanes, stop_at_the_limit_and_go_on_once_blocks_are_freed) {
  constexpr std::size_t limit = std::size_t{1} << 20U;
  const std::size_t fitting = limit / ledger::of_blocks(class_of(48), 1).charge;
  const source_line line;
  ledger::set_limit(limit);
  for (int round = 0; round < 3; ++round) {
    const block_list blocks = line.make(fitting, 48);
    EXPECT_GT(std::ranges::count_if(blocks, is_from_lane), fitting / 2);
    EXPECT_EQ(corbel_allocate_or_null(48, line.site()), nullptr);
    EXPECT_EQ(line.live(), blocks_and_bytes(fitting, fitting * 48));
    drop(blocks);
  }
  ledger::set_limit(0);
}

TEST_F(lanes, count_as_retained_until_their_thread_sleeps) {
  const source_line line;
  const block_list blocks = line.make_until_in_lane(16);
  drop(line.make(10, 16));
  EXPECT_EQ(ledger::held() - amount_in_stacks().bytes - bytes_in_depots(), blocks.size() * 16);
  on_thread_idle();
  EXPECT_EQ(amount_in_stacks().bytes, 0U);
  EXPECT_EQ(ledger::held() - bytes_in_depots(), blocks.size() * 16);
  drop(blocks);
}

TEST_F(lanes, close_when_their_thread_ends_even_if_it_allocates_to_the_last) {
  static const source_line line;
  drop(line.make(1, 16));
  // Keys are destroyed in the order of their making, so this one comes after the runtime's.
  pthread_key_t key{};
  ASSERT_EQ(pthread_key_create(&key, [](void*) { drop(line.make(1000, 16)); }), 0);
  for (int round = 0; round < 10; ++round) {
    block_list kept;
    std::thread([&] {
      kept = line.make_until_in_lane(16);
      drop(line.make(10, 16));
      pthread_setspecific(key, &key);
    }).join();
    EXPECT_EQ(line.live().first, kept.size());
    drop(kept);
  }
  pthread_key_delete(key);
}

TEST_F(lanes, stay_exact_while_threads_come_and_go_and_free_parts_of_each_others_pages) {
  const std::array<source_line, 2> lines;
  std::mutex mutex;
  std::array<block_list, 8> exchange;
  const auto churn = [&](unsigned seed) {
    std::mt19937 random(seed);
    for (int round = 0; round < 100; ++round) {
      const std::size_t which = random() % lines.size();
      block_list blocks = lines.at(which).make(1 + (random() % 700), which == 0 ? 40 : 48);
      const std::size_t handed_on = random() % blocks.size();
      drop(std::span(blocks).subspan(handed_on));
      blocks.resize(handed_on);
      {
        const std::lock_guard lock(mutex);
        blocks.swap(exchange.at(random() % exchange.size()));
      }
      if (round % 3 == 0) std::ranges::shuffle(blocks, random);
      drop(blocks);
      if (random() % 40 == 0) corbel_release_memory();
      if (random() % 40 == 0) publish_gauges();
    }
  };
  for (unsigned wave = 0; wave < 3; ++wave) {
    std::vector<std::jthread> threads;
    threads.reserve(4);
    for (unsigned thread = 0; thread < 4; ++thread) threads.emplace_back(churn, (4 * wave) + thread);
  }
  std::size_t left = 0;
  for (const block_list& blocks : exchange) left += blocks.size();
  EXPECT_EQ(lines[0].live().first + lines[1].live().first, left);
  for (const block_list& blocks : exchange) drop(blocks);
}

TEST_F(lanes, are_closed_to_a_forked_child_and_stay_open_to_its_parent) {
  const source_line line;
  const block_list before = line.make_until_in_lane(16);
  drop(line.make(1, 16));
  const pid_t child = fork();
  if (child == 0) {
    process.now = phase::forked;
    detach_after_fork();
    telemetry::detach_page();
    corbel_deallocate(before.back());
    corbel_deallocate(before.back());
    _exit(corbel_allocate_or_null(16, line.site()) == nullptr ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(line.live().first, before.size());
  const block_list next = line.make(1, 16);
  EXPECT_EQ(next.front(), static_cast<std::byte*>(before.back()) + 32);
  drop(next);
  drop(before);
}

}  // namespace
}  // namespace corbel::rt::mem
