// The heap's parts, and a heap that is shared and spans two NUMA nodes, outside any job.
#include "rt/mem/heap.hpp"

#include <corbel/abi/memory.h>
#include <gmock/gmock.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <barrier>
#include <cstring>
#include <latch>
#include <random>
#include <thread>
#include <vector>

#include "rt/base/sanitizer.hpp"
#include "rt/mem/depot.hpp"
#include "rt/mem/ledger.hpp"
#include "rt/mem/reclaim.hpp"
#include "rt/mem/segment.hpp"

namespace corbel::rt::mem {
namespace {

constexpr std::size_t mib = std::size_t{1} << 20U;
constexpr std::size_t limit = 256 * mib;

TEST(size_class, is_the_smallest_that_fits) {
  for (std::size_t bytes = 0; bytes <= max_cached_bytes; ++bytes) {
    const std::size_t size_class = class_of(bytes);
    ASSERT_GE(class_bytes(size_class), bytes);
    ASSERT_TRUE(size_class == 0 || class_bytes(size_class - 1) < bytes);
  }
}

// Blocks of one class, in memory of the test's own.
struct loose_blocks {
  explicit loose_blocks(std::size_t size_class) : list(2 * batch_of(size_class)) {
    for (void*& block : list) block = storage.emplace_back(class_bytes(size_class)).data();
  }
  std::vector<std::vector<char>> storage;
  std::vector<void*> list;
};

TEST(depot, gives_back_each_bundle_as_it_was_put) {
  depot spare;
  for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
    const loose_blocks older(size_class);
    const loose_blocks newer(size_class);
    std::vector<void*> taken(older.list.size());
    for (std::size_t count = 1; count <= newer.list.size(); ++count) {
      spare.put(size_class, older.list);
      spare.put(size_class, {newer.list.data(), count});
      ASSERT_EQ(spare.bytes(), (older.list.size() + count) * class_bytes(size_class));
      ASSERT_EQ(spare.take(size_class, taken.data()), count);
      ASSERT_EQ(std::memcmp(taken.data(), newer.list.data(), count * sizeof(void*)), 0);
      ASSERT_EQ(spare.take(size_class, taken.data()), taken.size());
      ASSERT_EQ(taken, older.list);
      ASSERT_EQ(spare.take(size_class, taken.data()), 0U);
    }
  }
}

TEST(depot, gives_many_small_blocks_back_once_each_and_mostly_in_order) {
  for (const std::size_t size_class : {0U, 2U, 7U}) {
    std::vector<std::byte> memory(std::size_t{4} << 20U);
    std::vector<void*> blocks;
    for (std::size_t at = 0; at + class_bytes(size_class) <= memory.size(); at += class_bytes(size_class)) {
      blocks.push_back(&memory[at]);
    }
    blocks.resize(blocks.size() / max_batch * max_batch);
    std::vector<void*> shuffled = blocks;
    std::ranges::shuffle(shuffled, std::mt19937(1));
    depot spare;
    for (std::size_t at = 0; at < blocks.size(); at += max_batch) spare.put(size_class, {&shuffled[at], max_batch});
    EXPECT_EQ(spare.blocks(size_class), blocks.size());

    std::vector<void*> back;
    std::array<void*, 2 * max_batch> batch{};
    while (const std::size_t count = spare.take(size_class, batch.data())) {
      back.insert(back.end(), std::make_reverse_iterator(batch.begin() + count), batch.rend());
    }
    std::size_t neighbours = 0;
    for (std::size_t at = 1; at < back.size(); ++at) {
      neighbours += static_cast<std::byte*>(back[at - 1]) + class_bytes(size_class) == back[at] ? 1U : 0U;
    }
    EXPECT_GT(neighbours, back.size() * 9 / 10);
    std::ranges::sort(back);
    EXPECT_EQ(back, blocks);
    EXPECT_EQ(spare.bytes(), 0U);
  }
}

TEST(depot, joins_the_parts_of_a_page_and_gives_the_lowest_whole_page_first) {
  // Blocks of 48 bytes, which straddle the pages.
  constexpr std::size_t size_class = 2;
  alignas(block_page_bytes) static std::array<std::byte, 3 * block_page_bytes> slab;
  std::array<void*, 256> blocks{};
  for (std::size_t at = 0; at < blocks.size(); ++at) blocks.at(at) = &slab.at(at * 48);
  depot spare;
  spare.put_by_page(size_class, std::span(blocks).subspan(87));
  spare.put_by_page(size_class, std::span(blocks).first(86));
  EXPECT_EQ(spare.take_page(size_class), blocks[0]);
  EXPECT_EQ(spare.take_page(size_class), blocks[171]);
  EXPECT_EQ(spare.take_page(size_class), nullptr);
  spare.put_by_page(size_class, std::span(blocks).subspan(86, 1));
  EXPECT_EQ(spare.take_page(size_class), blocks[86]);
  EXPECT_EQ(spare.bytes(), 0U);
}

TEST(depot, notices_a_write_to_the_head_of_a_bundle) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  depot spare;
  loose_blocks blocks(3);
  spare.put(3, blocks.list);
  std::memset(blocks.list[0], 0, 8);
  EXPECT_DEATH(spare.take(3, blocks.list.data()), "was written to after it was freed");
}

void* allocate(std::size_t bytes) {
  void* block = nullptr;
  EXPECT_EQ(corbel_allocate(&block, bytes, nullptr), CORBEL_OK);
  return block;
}

std::vector<void*> allocate_many(std::size_t count, std::size_t bytes) {
  std::vector<void*> blocks(count);
  for (void*& block : blocks) block = allocate(bytes);
  return blocks;
}

void deallocate_all(const std::vector<void*>& blocks) {
  for (void* const block : blocks) corbel_deallocate(block);
}

class heap : public testing::Test {
 protected:
  static void SetUpTestSuite() { start({.shared = true, .limit = limit, .numa_nodes = {4, 4, 7}}); }
  static void TearDownTestSuite() { stop(); }

  // The ledger must balance, whatever a test did.
  void TearDown() override {
    corbel_release_memory();
    EXPECT_EQ(ledger::held(), 0U);
    EXPECT_EQ(ledger::charged(), 0U);
  }
};

TEST_F(heap, a_peer_reaches_blocks_through_their_segments_file) {
  for (const std::size_t bytes : {std::size_t{8}, 100 * mib}) {
    auto* const block = static_cast<std::byte*>(allocate(bytes));
    const segment* const home = segment_of(block);
    ASSERT_NE(home, nullptr);
    EXPECT_EQ(segment_of(block + bytes - 1), home);
    EXPECT_EQ(segment_by_id(home->id), home);
    EXPECT_NE(segment_of(home->base + home->bytes), home);
    ASSERT_EQ(pwrite(home->fd, "x", 1, block + bytes - 1 - home->base), 1);
    EXPECT_EQ(block[bytes - 1], std::byte{'x'});
    corbel_deallocate(block);
  }
  const int on_stack = 0;
  EXPECT_EQ(segment_of(&on_stack), nullptr);
  EXPECT_EQ(segment_of(nullptr), nullptr);
  EXPECT_EQ(segment_by_id(0), nullptr);
  EXPECT_EQ(segment_by_id(max_segments), nullptr);
}

TEST_F(heap, released_pages_leave_the_file_and_read_as_zeros) {
  void* block = std::memset(allocate(8 * mib), 1, 8 * mib);
  const auto file_bytes = [fd = segment_of(block)->fd] {
    struct stat file{};
    fstat(fd, &file);
    return static_cast<std::size_t>(file.st_blocks) * 512;
  };
  const std::size_t before = file_bytes();
  corbel_deallocate(block);
  corbel_release_memory();
  EXPECT_LE(file_bytes() + (8 * mib), before);
  ASSERT_EQ(corbel_allocate_zeroed(&block, 8 * mib, 16, nullptr), CORBEL_OK);
  EXPECT_LE(file_bytes() + (8 * mib), before) << "fresh pages are left for their user to touch first";
  EXPECT_EQ(static_cast<char*>(block)[mib], 0);
  corbel_deallocate(block);
}

TEST_F(heap, each_numa_node_has_segments_of_its_own) {
  const auto segment_for = [](unsigned node) {
    const segment* home = nullptr;
    std::thread([&] {
      set_thread_node(node);
      void* const block = allocate(100);
      home = segment_of(block);
      corbel_deallocate(block);
    }).join();
    return home;
  };
  EXPECT_NE(segment_for(4), segment_for(7));
  EXPECT_EQ(segment_for(4), segment_for(99));
}

TEST_F(heap, the_runtimes_own_blocks_are_not_refused_at_the_limit) {
  void* const large = allocate_internal(limit + mib);
  void* const small = allocate_internal(40);
  ASSERT_NE(large, nullptr);
  ASSERT_NE(small, nullptr);
  void* refused = &refused;
  EXPECT_EQ(corbel_allocate(&refused, mib, nullptr), CORBEL_NO_MEMORY);
  EXPECT_EQ(refused, nullptr);
  free_internal(small, 40);
  free_internal(large, limit + mib);
}

TEST_F(heap, resizing_balances_the_ledger_and_respects_the_limit) {
  void* block = allocate(mib);
  for (const std::size_t bytes : {2 * mib, (2 * mib) + 1, 9 * mib, mib / 2, std::size_t{10}, 3 * mib}) {
    ASSERT_EQ(corbel_reallocate(&block, bytes, nullptr), CORBEL_OK);
  }
  EXPECT_EQ(corbel_reallocate(&block, limit + mib, nullptr), CORBEL_NO_MEMORY);
  corbel_deallocate_sized(block, 3 * mib);
}

TEST_F(heap, what_other_threads_have_cached_causes_no_refusal) {
  std::latch cached(1);
  std::latch done(1);
  std::thread other([&] {
    for (std::size_t size_class = 0; size_class < class_count; ++size_class) {
      deallocate_all(allocate_many(6 * batch_of(size_class), class_bytes(size_class)));
    }
    cached.count_down();
    done.wait();
  });
  cached.wait();
  corbel_deallocate(allocate(limit - (4 * page_bytes())));
  done.count_down();
  other.join();
}

TEST_F(heap, a_thread_that_sleeps_or_ends_keeps_no_blocks) {
  std::thread([] { deallocate_all(allocate_many(1000, 100)); }).join();
  EXPECT_EQ(amount_in_stacks().bytes + bytes_in_depots(), 0U);
  deallocate_all(allocate_many(7, 100));
  on_thread_idle();
  EXPECT_EQ(amount_in_stacks().bytes, 0U);
}

TEST_F(heap, a_producer_reuses_what_a_consumer_frees) {
  if (sanitizer::has_asan()) GTEST_SKIP() << "blocks bypass the caches";
  constexpr std::size_t rounds = 100;
  std::vector<void*> blocks;
  std::barrier turn(2);
  std::thread consumer([&] {
    for (std::size_t round = 0; round < rounds; ++round) {
      turn.arrive_and_wait();
      deallocate_all(blocks);
      turn.arrive_and_wait();
    }
  });
  for (std::size_t round = 0; round < rounds; ++round) {
    blocks = allocate_many(1000, 64);
    turn.arrive_and_wait();
    turn.arrive_and_wait();
  }
  EXPECT_LT(ledger::held(), 4 * 1000 * 64);
  consumer.join();
}

TEST_F(heap, a_forked_child_cannot_harm_its_parent) {
  auto* const block = static_cast<char*>(allocate(100));
  *block = 'p';
  const pid_t child = fork();
  if (child == 0) {
    detach_after_fork();
    const bool inherited = *block == 'p';
    *block = 'c';
    corbel_deallocate(block);
    corbel_deallocate(block);
    corbel_release_memory();
    void* refused = nullptr;
    _exit(inherited && corbel_allocate(&refused, 100, nullptr) == CORBEL_BAD_STATE ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(*block, 'p');
  corbel_deallocate(block);
}

}  // namespace
}  // namespace corbel::rt::mem
