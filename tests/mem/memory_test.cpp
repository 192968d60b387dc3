// Blocks, containers, owning pointers and regions, through the public interface of a running job.
#include <gmock/gmock.h>

#include <corbel/allocator.hpp>
#include <corbel/loop.hpp>
#include <corbel/memory.hpp>
#include <corbel/owned.hpp>
#include <corbel/region.hpp>
#include <corbel/task.hpp>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <list>
#include <mutex>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::size_t mib = std::size_t{1} << 20U;

bool is_aligned(const void* block, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(block) % alignment == 0;
}

bool holds(const void* block, std::size_t bytes, unsigned char value) {
  const auto* const first = static_cast<const unsigned char*>(block);
  return bytes == 0 || (*first == value && std::memcmp(first, first + 1, bytes - 1) == 0);
}

// A block that knows what it was filled with.
struct filled {
  filled(std::size_t size, unsigned char fill) : block(corbel::allocate(size)), bytes(size), value(fill) {
    std::memset(block, value, bytes);
  }
  void check_and_free() const {
    EXPECT_TRUE(holds(block, bytes, value)) << bytes;
    corbel::deallocate(block);
  }

  void* block;
  std::size_t bytes;
  unsigned char value;
};

// Every test must leave the live bytes as it found them.
class memory : public testing::Test {
 protected:
  [[nodiscard]] std::uint64_t live() const { return corbel::memory_usage().live - live_before_; }
  void TearDown() override { EXPECT_EQ(live(), 0U); }

 private:
  std::uint64_t live_before_ = corbel::memory_usage().live;
};

TEST_F(memory, blocks_of_every_size_are_aligned_disjoint_and_counted_exactly) {
  std::vector<filled> blocks;
  std::uint64_t total = 0;
  const auto add = [&](std::size_t bytes) {
    blocks.emplace_back(bytes, static_cast<unsigned char>(blocks.size()));
    total += bytes;
  };
  for (std::size_t bytes = 0; bytes < 1100; ++bytes) add(bytes);
  for (std::size_t bytes = 2048; bytes <= mib; bytes *= 2) {
    for (const std::size_t near : {bytes - 2, bytes - 1, bytes, bytes + 1, bytes * 5 / 4, (bytes * 5 / 4) + 1})
      add(near);
  }
  EXPECT_EQ(live(), total);
  for (const filled& each : blocks) {
    EXPECT_TRUE(is_aligned(each.block, 16));
    each.check_and_free();
  }
}

TEST_F(memory, empty_blocks_are_distinct_and_null_may_be_freed) {
  void* const first = corbel::allocate(0);
  void* const second = corbel::allocate(0);
  EXPECT_NE(first, nullptr);
  EXPECT_NE(first, second);
  corbel::deallocate(first);
  corbel::deallocate(second, 0);
  corbel::deallocate(nullptr);
  corbel::deallocate(nullptr, 8);
}

TEST_F(memory, every_alignment_is_honoured) {
  for (std::size_t alignment = 1; alignment <= 2 * mib; alignment *= 2) {
    for (const std::size_t bytes : {0U, 1U, 48U, 64U, 96U, 160U, 192U, 4096U, 8192U, 16384U, 20000U, 32768U, 70000U}) {
      std::vector<void*> blocks(3);
      for (void*& block : blocks) {
        block = corbel::allocate_aligned(bytes, alignment);
        std::memset(block, 1, bytes);
        EXPECT_TRUE(is_aligned(block, std::max<std::size_t>(alignment, 16))) << bytes << " at " << alignment;
      }
      for (void* const block : blocks) corbel::deallocate(block, bytes);
    }
  }
}

TEST_F(memory, an_alignment_must_be_a_power_of_two) {
  corbel::deallocate(corbel::allocate(48));  // so that the fast path has a block to offer
  for (const std::size_t alignment : {0U, 3U, 12U, 48U, 1000U}) {
    EXPECT_THAT([&] { return corbel::allocate_aligned(48, alignment); },
                ThrowsMessage<corbel::error>(HasSubstr("is not a power of two")));
  }
}

TEST_F(memory, zeroed_blocks_are_zero_when_reused) {
  for (const std::size_t bytes : {1U, 100U, 5000U, 32768U, 100000U, 3000000U}) {
    for (const bool released : {false, true}) {
      filled(bytes, 0xff).check_and_free();
      if (released) corbel::release_memory();
      void* const block = corbel::allocate_zeroed(bytes);
      EXPECT_TRUE(holds(block, bytes, 0)) << bytes;
      corbel::deallocate(block);
    }
  }
}

TEST_F(memory, resizing_keeps_the_contents_and_the_counts) {
  void* block = nullptr;
  std::size_t old_bytes = 0;
  unsigned char value = 0;
  for (const std::size_t bytes :
       {10U, 16U, 17U, 1000U, 990U, 32768U, 32769U, 200000U, 201000U, 900000U, 5000000U, 100000U, 40U, 0U, 7U}) {
    block = corbel::reallocate(block, bytes);
    EXPECT_TRUE(holds(block, std::min(bytes, old_bytes), value)) << bytes;
    EXPECT_EQ(live(), bytes);
    std::memset(block, ++value, bytes);
    old_bytes = bytes;
  }
  corbel::deallocate(block, old_bytes);
}

TEST_F(memory, an_absurd_request_throws_and_harms_nothing) {
  const filled kept(100000, 7);
  for (const std::size_t bytes : {SIZE_MAX, SIZE_MAX - 15, SIZE_MAX / 2, std::size_t{1} << 46U}) {
    EXPECT_THROW(static_cast<void>(corbel::allocate(bytes)), std::bad_alloc);
    EXPECT_THROW(static_cast<void>(corbel::allocate_zeroed(bytes, 4096)), std::bad_alloc);
    EXPECT_THROW(static_cast<void>(corbel::reallocate(kept.block, bytes)), std::bad_alloc);
  }
  EXPECT_THROW(static_cast<void>(corbel::allocate_aligned(8, std::size_t{1} << 63U)), std::bad_alloc);
  EXPECT_THROW(static_cast<void>(corbel::allocator<double>{}.allocate(SIZE_MAX / 4)), std::bad_array_new_length);
  kept.check_and_free();
}

TEST_F(memory, every_worker_allocates_at_once_and_frees_the_blocks_of_others) {
  std::mutex mutex;
  std::vector<std::vector<filled>> handed_over;
  corbel::coforall(2 * corbel::num_workers(), [&](corbel::index_t task) {
    std::mt19937 random(static_cast<unsigned>(task));
    for (int round = 0; round < 8; ++round) {
      std::vector<filled> blocks;
      blocks.reserve(1000);
      const std::size_t largest = round % 4 == 3 ? 2000 : 40;
      for (int i = 0; i < 1000; ++i) {
        blocks.emplace_back(random() % (i % 200 == 0 ? 60000 : largest), static_cast<unsigned char>(random()));
      }
      {
        const std::lock_guard lock(mutex);
        handed_over.emplace_back();
        handed_over.back().swap(blocks);
        blocks.swap(handed_over[random() % handed_over.size()]);
      }
      for (const filled& each : blocks) each.check_and_free();
      if (round == 5) corbel::release_memory();
      corbel::yield();
    }
  });
  std::uint64_t total = 0;
  for (const auto& blocks : handed_over) {
    for (const filled& each : blocks) total += each.bytes;
  }
  EXPECT_EQ(live(), total);
  for (const auto& blocks : handed_over) std::ranges::for_each(blocks, &filled::check_and_free);
}

TEST_F(memory, threads_of_the_programs_own_allocate_and_free_until_their_last_destructor) {
  for (int round = 0; round < 20; ++round) {
    const filled from_main(300, 1);
    std::vector<filled> from_thread;
    std::thread([&] {
      thread_local const corbel::owned<int> until_the_end = corbel::make_owned<int>(1);
      from_main.check_and_free();
      for (int i = 0; i < 300; ++i) from_thread.emplace_back(24, 2);
    }).join();
    EXPECT_EQ(live(), 300U * 24);
    std::ranges::for_each(from_thread, &filled::check_and_free);
  }
}

TEST_F(memory, a_key_destructor_of_the_programs_own_can_allocate) {
  pthread_key_t key{};
  ASSERT_EQ(
      pthread_key_create(&key, [](void* ran) { filled(100'000, 3).check_and_free(), *static_cast<bool*>(ran) = true; }),
      0);
  bool ran = false;
  std::thread([&] {
    filled(100'000, 3).check_and_free();
    pthread_setspecific(key, &ran);
  }).join();
  EXPECT_TRUE(ran);
  pthread_key_delete(key);
}

TEST_F(memory, large_blocks_do_not_agree_in_the_low_bits_of_their_addresses) {
  void* const first = corbel::allocate(200 * mib);
  void* const second = corbel::allocate(200 * mib);
  const auto apart = (reinterpret_cast<std::uintptr_t>(second) - reinterpret_cast<std::uintptr_t>(first)) % (256 * mib);
  EXPECT_GT(std::min(apart, (256 * mib) - apart), 16384U);
  corbel::deallocate(first);
  corbel::deallocate(second);
}

TEST_F(memory, usage_fills_in_only_the_fields_that_the_caller_has) {
  corbel_memory_usage usage{offsetof(corbel_memory_usage, peak), 1, 2, 3, 4, 5};
  ASSERT_EQ(corbel_memory_describe(&usage), CORBEL_OK);
  EXPECT_EQ(usage.live, corbel::memory_usage().live);
  EXPECT_EQ(usage.peak, 2U);
  usage.size = 0;
  EXPECT_EQ(corbel_memory_describe(&usage), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(corbel_memory_describe(nullptr), CORBEL_BAD_ARGUMENT);
}

struct alignas(256) wide {
  int value = 0;
};

TEST_F(memory, containers_use_the_heap) {
  const corbel::allocator<int> ints;
  std::vector<int, corbel::allocator<int>> numbers(100, 7, ints);
  EXPECT_EQ(live(), 100 * sizeof(int));
  const std::list<int, corbel::allocator<int>> linked(numbers.begin(), numbers.end(), ints);
  EXPECT_EQ(linked.get_allocator().where(), ints.where());
  const std::vector<wide, corbel::allocator<wide>> aligned(3);
  EXPECT_TRUE(is_aligned(aligned.data(), alignof(wide)));
  EXPECT_EQ(*std::allocate_shared<int>(ints, 5), 5);
}

TEST_F(memory, pmr_containers_use_the_heap) {
  corbel::memory_resource heap;
  const std::pmr::vector<wide> aligned(3, &heap);
  EXPECT_EQ(live(), 3 * sizeof(wide));
  EXPECT_TRUE(is_aligned(aligned.data(), alignof(wide)));
  EXPECT_TRUE(heap == corbel::memory_resource());
  EXPECT_FALSE(heap == *std::pmr::new_delete_resource());
}

struct first_base {
  virtual ~first_base() = default;
  long padding = 0;
};
struct second_base {
  virtual ~second_base() = default;
};
struct derived : first_base, second_base {
  derived(int& ended, bool fails) : destroyed(ended) {
    if (fails) throw std::runtime_error("constructor");
  }
  ~derived() override { ++destroyed; }
  int& destroyed;
};

TEST_F(memory, an_owning_pointer_destroys_and_frees_through_any_base) {
  int destroyed = 0;
  corbel::owned<const second_base> object = corbel::make_owned<derived>(destroyed, false);
  EXPECT_EQ(live(), sizeof(derived));
  object.reset();
  EXPECT_EQ(destroyed, 1);
  EXPECT_THROW(static_cast<void>(corbel::make_owned<derived>(destroyed, true)), std::runtime_error);
  EXPECT_TRUE(is_aligned(corbel::make_owned<wide>().get(), alignof(wide)));
  EXPECT_EQ(*corbel::make_owned<std::string>("corbel", 3U, corbel::site::current()), "cor");
}

TEST_F(memory, a_region_frees_its_blocks_when_its_scope_ends) {
  const auto fill_and_throw = [this] {
    corbel::region scratch;
    corbel::coforall(4, [&](corbel::index_t) {
      for (int i = 0; i < 500; ++i) std::memset(scratch.allocate(10), 1, 10);
    });
    const std::span<wide> objects = scratch.make_span<wide>(1000);
    EXPECT_TRUE(is_aligned(objects.data(), alignof(wide)));
    EXPECT_TRUE(std::ranges::all_of(objects, [](const wide& each) { return each.value == 0; }));
    EXPECT_EQ(std::pmr::vector<char>(50, 'x', &scratch).back(), 'x');
    EXPECT_EQ(live(), (4 * 500 * 10) + objects.size_bytes() + 50);
    throw std::runtime_error("leaves the scope");
  };
  EXPECT_THROW(fill_and_throw(), std::runtime_error);
}

}  // namespace
