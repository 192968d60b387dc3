// Aggregated puts, gets and atomics: their results, their order and their errors.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <corbel/corbel.hpp>
#include <numeric>
#include <random>

#include "tests/comm/aggregate/support.hpp"

namespace corbel::test {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

// Whether mapped memory is reached through batches too.
class aggregated : public testing::TestWithParam<bool> {
 protected:
  static void start(aggregator& updates) {
    for (int locale = 0; GetParam() && locale < num_locales(); ++locale) hold_in_batch(updates, locale);
  }
};

INSTANTIATE_TEST_SUITE_P(accesses, aggregated, testing::Bool(),
                         [](const auto& each) { return each.param ? "in_batches" : "by_any_route"; });

// The model is a copy of each locale's words, to which the same operations are applied at once.
TEST_P(aggregated, take_effect_on_each_locale_in_the_order_given) {
  constexpr std::size_t words = 16;
  constexpr std::size_t steps = 20'000;
  for (const std::size_t memory : {least_memory, std::size_t{0}}) {
    const auto blocks = block_on_each<std::uint64_t>(words);
    std::vector model(blocks.size(), std::vector<std::uint64_t>(words));
    std::vector<std::uint64_t> seen(steps);
    std::vector<std::uint64_t> expected(steps);
    std::mt19937_64 random(memory);
    aggregator updates(memory);
    start(updates);
    for (std::size_t step = 0; step < steps; ++step) {
      const std::size_t locale = random() % blocks.size();
      const std::size_t index = random() % words;
      const global_ptr<std::uint64_t> word = blocks[locale].ptr() + index;
      std::uint64_t& twin = model[locale][index];
      const std::uint64_t value = random();
      switch (random() % (GetParam() ? 5 : 4)) {
        case 0:
          updates.put(word, twin = value);
          break;
        case 1:
          updates.get(word, seen[step]);
          expected[step] = twin;
          break;
        case 2:
          updates.add(word, value);
          twin += value;
          break;
        case 3:
          updates.fetch_xor(word, value, seen[step]);
          expected[step] = std::exchange(twin, twin ^ value);
          break;
        default:
          updates.on(word.locale(), [word] { *word.local() *= 3; });
          twin *= 3;
      }
    }
    updates.flush();
    EXPECT_TRUE(seen == expected);
    for (std::size_t locale = 0; locale < blocks.size(); ++locale) {
      EXPECT_EQ(contents(blocks[locale].ptr(), words), model[locale]);
    }
  }
}

template <class T>
void check_each_atomic(aggregator& updates, global_ptr<T> word) {
  std::array<T, 8> before{};
  updates.store(word, 5);
  updates.add(word, 2);
  updates.fetch_add(word, 3, before[0]);
  updates.min(word, 20);
  updates.fetch_min(word, 4, before[1]);
  updates.max(word, 6);
  updates.fetch_max(word, 1, before[2]);
  updates.exchange(word, 30, before[3]);
  updates.compare_swap(word, 30, 31);
  updates.compare_swap(word, 30, 32, before[4]);
  updates.compare_swap(word, 31, 12, before[5]);
  updates.load(global_ptr<const T>(word), before[6]);
  updates.get(word, before[7]);
  updates.flush();
  EXPECT_THAT(before, ElementsAre(7, 10, 6, 6, 31, 31, 12, 12));
  if constexpr (std::is_integral_v<T>) {
    updates.bit_or(word, 3);
    updates.fetch_and(word, 13, before[0]);
    updates.bit_and(word, 7);
    updates.fetch_or(word, 8, before[1]);
    updates.bit_xor(word, 1);
    updates.fetch_xor(word, 6, before[2]);
    updates.load(word, before[3]);
    updates.flush();
    EXPECT_THAT(std::span(before).first(4), ElementsAre(15, 5, 12, 10));
  }
}

TEST_P(aggregated, include_every_atomic_on_every_type) {
  aggregator updates;
  const auto check = [&]<class... T>(T... /*types*/) {
    ((start(updates), check_each_atomic(updates, remote_block<T>(last_locale()).ptr())), ...);
  };
  check(std::int32_t{}, std::uint32_t{}, std::int64_t{}, std::uint64_t{}, float{}, double{});
}

TEST_P(aggregated, are_atomic_with_each_other_and_with_single_ones) {
  const remote_block<std::int64_t> counter(last_locale());
  coforall_locales([word = counter.ptr(), in_batches = GetParam()] {
    coforall(3, [&](index_t /*task*/) {
      aggregator updates(least_memory);
      if (in_batches) hold_in_batch(updates, word.locale());
      for (int i = 1; i <= 2000; ++i) {
        updates.add(word, 1);
        if (i % 200 == 0) word.fetch_add(100);
      }
    });
  });
  EXPECT_EQ(counter.ptr().get(), 3 * 3000 * num_locales());
}

// The sizes lie on both sides of what fits a batch, and of what fits its answer.
TEST_P(aggregated, have_any_size_and_alignment) {
  const remote_block<unsigned char> block(last_locale(), 40'001);
  for (const std::size_t memory : {least_memory, std::size_t{0}}) {
    aggregator updates(memory);
    std::vector<std::size_t> sizes{0, 1, 3, 4, 8, 100, 9000, 40'000};
    for (std::size_t size = 0; size < 48; ++size) sizes.push_back((memory != 0 ? 470 : 16'320) + size);
    std::deque<std::vector<unsigned char>> sent;
    std::deque<std::vector<unsigned char>> seen;
    for (const std::size_t size : sizes) {
      std::vector<unsigned char> bytes(size);
      std::iota(bytes.begin(), bytes.end(), static_cast<unsigned char>(size));
      start(updates);
      updates.put(block.ptr() + 1, bytes);
      for (int again = 0; again < 2; ++again) {
        sent.push_back(bytes);
        updates.get(block.ptr() + 1, seen.emplace_back(size));
      }
      std::ranges::fill(bytes, 0);
    }
    updates.flush();
    EXPECT_TRUE(seen == sent);
  }
}

std::array<std::int64_t, 1024> outside_the_heap;

TEST_P(aggregated, reach_memory_outside_the_heap) {
  const auto first = on(last_locale(), [] { return to_global(outside_the_heap.data()); });
  std::vector<std::int64_t> seen(outside_the_heap.size());
  aggregator updates;
  start(updates);
  for (std::size_t i = 0; i < seen.size(); ++i) updates.put(first + i, 40);
  for (std::size_t i = 0; i < seen.size(); ++i) updates.add(first + i, 2);
  for (std::size_t i = 0; i < seen.size(); ++i) updates.get(first + i, seen[i]);
  updates.flush();
  EXPECT_THAT(seen, Each(42));
}

TEST_P(aggregated, end_a_wait_on_a_flag_that_follows_their_data) {
  constexpr std::int64_t rounds = 20;
  constexpr std::int64_t words = 3000;
  const remote_block<std::int64_t> data(last_locale(), words);
  const remote_block<std::int64_t> flag(last_locale());
  aggregator updates;
  for (std::int64_t round = 1; round <= rounds; ++round) {
    auto total = async_on(last_locale(), [first = data.ptr(), word = flag.ptr(), round] {
      wait_word(word.local(), comparison::equal, round);
      return std::accumulate(first.local(), first.local() + words, std::int64_t{0});
    });
    start(updates);
    for (std::int64_t i = 0; i < words; ++i) updates.put(data.ptr() + i, round);
    round % 2 == 0 ? updates.put(flag.ptr(), round) : updates.add(flag.ptr(), 1);
    updates.flush();
    EXPECT_EQ(total.get(), round * words);
  }
}

TEST_P(aggregated, past_the_heap_fail_at_the_flush_with_the_first_ones_site_and_spare_the_rest) {
  const remote_block<std::int64_t> block(last_locale(), 2);
  const auto beyond = block.ptr() + (std::int64_t{1} << 43);
  std::array<std::int64_t, 3> seen{};
  aggregator updates;
  start(updates);
  updates.put(block.ptr(), 1);
  updates.get(beyond, seen[0], site("first.cpp", 1));
  updates.put(beyond, 2, site("second.cpp", 2));
  updates.fetch_add(beyond, 2, seen[1], site("second.cpp", 3));
  updates.put(block.ptr() + (std::int64_t{1} << 55), 2, site("second.cpp", 4));
  updates.put(block.ptr() + 1, 3);
  updates.get(block.ptr(), seen[2]);
  const error failed = error_of([&] { updates.flush(); });
  EXPECT_EQ(failed.status(), CORBEL_BAD_ADDRESS);
  EXPECT_THAT(failed.what(), HasSubstr("aggregated get at first.cpp:1: cannot access 8 bytes"));
  EXPECT_THAT(contents(block.ptr(), 2), ElementsAre(1, 3));
  EXPECT_EQ(seen[2], 1);
  updates.flush();
}

TEST(an_aggregator, does_not_crash_the_owner_of_a_bad_address) {
  if (num_locales() == 1) GTEST_SKIP() << "a locale's own memory outside the heap is accessed as by C++";
  // Writable, read-only and inaccessible, in that order. 64 KiB is a whole number of pages everywhere.
  constexpr std::size_t words = 8192;
  constexpr std::size_t bytes = words * sizeof(std::int64_t);
  const auto first = on(last_locale(), [] {
    auto* const pages = static_cast<std::int64_t*>(mmap(nullptr, 3 * bytes, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(pages, bytes, PROT_READ | PROT_WRITE);
    mprotect(pages + words, bytes, PROT_READ);
    return to_global(pages);
  });
  aggregator updates;
  std::array<std::int64_t, 2> pair{7, 7};
  const auto fails = [&] { EXPECT_EQ(error_of([&] { updates.flush(); }).status(), CORBEL_BAD_ADDRESS); };
  updates.get(first + words, pair[0]);
  updates.load(first + words, pair[1]);
  updates.flush();
  EXPECT_THAT(pair, Each(0));
  updates.get(first + words, pair[0]);
  updates.put(first + words, 1);
  fails();
  updates.add(first + words, 1);
  fails();
  updates.put(first + words - 1, 1);
  updates.put(first + words - 1, pair);
  fails();
  updates.get(first + 2 * words - 1, pair);
  fails();
  updates.load(first + 2 * words, pair[0]);
  fails();
  on(first.locale(), [first] { munmap(first.local(), 3 * bytes); });
}

TEST(an_aggregator, refuses_a_misuse_at_once) {
  const remote_block<std::int64_t> block(last_locale(), 2);
  const corbel_gptr word = block.ptr().handle();
  const corbel_site where = site("misuse.c", 7).handle();
  aggregator updates;
  corbel_aggregator* const handle = updates.handle();
  std::int64_t value = 0;
  const auto expect = [](corbel_status got, corbel_status wanted, const char* text) {
    ASSERT_EQ(got, wanted) << text;
    EXPECT_THAT(corbel_last_error()->message, AllOf(HasSubstr("misuse.c:7"), HasSubstr(text)));
  };
  const auto atomic = [&](corbel_gptr at, corbel_type type, corbel_op op, const void* operand) {
    return corbel_aggregate_atomic(handle, at, type, op, operand, nullptr, nullptr, where);
  };
  // The second time, the fast paths are open.
  for (int round = 0; round < 2; ++round) {
    expect(corbel_aggregate_put(nullptr, word, &value, 8, where), CORBEL_BAD_ARGUMENT, "aggregator is null");
    expect(corbel_aggregate_put(handle, word, nullptr, 8, where), CORBEL_BAD_ARGUMENT, "null");
    expect(corbel_aggregate_get(handle, nullptr, word, 8, where), CORBEL_BAD_ARGUMENT, "null");
    expect(corbel_aggregate_put(handle, {}, &value, 8, where), CORBEL_BAD_ADDRESS, "global pointer is null");
    expect(corbel_aggregate_get(handle, &value, {8, ~0ULL}, 8, where), CORBEL_BAD_ADDRESS, "not made by this job");
    expect(atomic(corbel_gptr_add(word, 4), CORBEL_INT64, CORBEL_ADD, &value), CORBEL_BAD_ADDRESS, "not aligned");
    expect(atomic(word, CORBEL_FLOAT64, CORBEL_XOR, &value), CORBEL_BAD_ARGUMENT, "no atomic");
    expect(atomic(word, 99, CORBEL_ADD, &value), CORBEL_BAD_ARGUMENT, "no atomic");
    expect(atomic(word, CORBEL_INT64, CORBEL_ADD, nullptr), CORBEL_BAD_ARGUMENT, "null");
    expect(atomic(word, CORBEL_INT64, CORBEL_COMPARE_SWAP, &value), CORBEL_BAD_ARGUMENT, "null");
    expect(corbel_aggregate_on(handle, 0, nullptr, nullptr, 0, where), CORBEL_BAD_ARGUMENT, "null");
    EXPECT_THAT(error_of([&] { updates.on(num_locales(), [] {}); }).what(), HasSubstr("there is no locale"));
    EXPECT_THAT(error_of([&] { updates.on(-1, [] {}); }).what(), HasSubstr("there is no locale -1"));
    updates.add(block.ptr(), 1);
    hold_in_batch(updates, 0);
  }
  updates.flush();
  EXPECT_THAT(contents(block.ptr(), 2), ElementsAre(2, 0));
  EXPECT_THAT(error_of([] { aggregator(least_memory - 1).flush(); }).what(), HasSubstr("4096"));
}

}  // namespace
}  // namespace corbel::test
