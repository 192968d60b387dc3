// Global pointers, put, get, and fetch-add.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/mman.h>

#include <array>
#include <corbel/team.hpp>
#include <cstdint>
#include <thread>
#include <vector>

#include "tests/comm/remote_block.hpp"

namespace corbel::test {
namespace {

using testing::HasSubstr;
using word_t = std::int64_t;

std::vector<unsigned char> pattern(std::size_t bytes) {
  std::vector<unsigned char> all(bytes);
  for (std::size_t index = 0; index < bytes; ++index) all[index] = static_cast<unsigned char>(1 + index % 251);
  return all;
}

// The bytes before and after each put must keep their zeros.
void expect_round_trips(global_ptr<unsigned char> zeroed, std::initializer_list<std::size_t> rising_sizes) {
  for (const std::size_t bytes : rising_sizes) {
    const auto sent = pattern(bytes);
    (zeroed + 3).put(sent);
    std::vector<unsigned char> expected(3 + bytes + 1);
    std::ranges::copy(sent, expected.begin() + 3);
    std::vector<unsigned char> got(expected.size(), 0xff);
    zeroed.get(got);
    EXPECT_TRUE(got == expected) << bytes;
    const auto owners_view = on(zeroed.locale(), [zeroed, size = got.size()] {
      return std::vector<unsigned char>(zeroed.local(), zeroed.local() + size);
    });
    EXPECT_TRUE(owners_view == expected) << bytes;
  }
}

TEST(global_ptr, knows_its_owner_and_does_arithmetic) {
  const remote_block<word_t> block(last_locale(), 10);
  const global_ptr<word_t> first = block.ptr();
  EXPECT_EQ(first.locale(), last_locale());
  EXPECT_EQ(first.local() != nullptr, num_locales() == 1);
  EXPECT_TRUE(first + 7 - 7U == first && first < first + 1 && first != nullptr && first);
  EXPECT_TRUE(on(last_locale(), [first] { return to_global(first.local() + 7); }) == first + 7);

  const global_ptr<const word_t> readable = first + 2;
  (first + 2).put(5);
  EXPECT_EQ(readable.get(), 5);

  EXPECT_FALSE(global_ptr<word_t>());
  EXPECT_TRUE(to_global<word_t>(nullptr) == nullptr);
  EXPECT_EQ(global_ptr<word_t>().local(), nullptr);
}

TEST(global_ptr, links_a_list_across_locales) {
  struct node {
    int value;
    global_ptr<node> next;
  };
  const remote_block<node> head(0);
  const remote_block<node> tail(last_locale());
  tail.ptr().put({2, nullptr});
  head.ptr().put({1, tail.ptr()});
  EXPECT_EQ(head.ptr().get().next.get().value, 2);
}

TEST(access, moves_any_number_of_bytes_in_the_heap) {
  for (int locale = 0; locale < num_locales(); ++locale) {
    const remote_block<unsigned char> block(locale, 1'100'000);
    expect_round_trips(block.ptr(), {0, 1, 7, 8, 9, 4096, 16'385, 1'048'577});
  }
}

TEST(access, moves_any_number_of_bytes_outside_the_heap) {
  static std::array<unsigned char, 400'000> global;
  const auto first = on(last_locale(), [] {
    global.fill(0);
    return to_global(global.data());
  });
  expect_round_trips(first, {0, 1, 8, 15'360, 15'361, 390'001});
}

TEST(access, reaches_the_stack_of_a_waiting_task) {
  word_t variable = 1;
  const auto at = to_global(&variable);
  const word_t before = on(last_locale(), [at] {
    at.put(at.get() + 10);
    return at.fetch_add(100);
  });
  EXPECT_EQ(before, 11);
  EXPECT_EQ(variable, 111);
}

TEST(access, follows_the_heap_into_a_new_segment) {
  const remote_block<word_t> early(last_locale());
  early.ptr().put(1);
  // Larger than the first segment. Only two of its pages are ever touched.
  constexpr std::size_t count = std::size_t{40} << 20U;
  const auto late = on(last_locale(), [] { return to_global(static_cast<word_t*>(allocate(count * sizeof(word_t)))); });
  EXPECT_NE(late.handle().opaque_home, early.ptr().handle().opaque_home);
  late.put(2);
  (late + (count - 1)).put(3);
  EXPECT_EQ(on(last_locale(), [late] { return late.local()[0] * 10 + late.local()[count - 1]; }), 23);
  EXPECT_EQ(early.ptr().get(), 1);
  on(last_locale(), [late] { deallocate(late.local()); });
}

template <class T>
void expect_no_lost_update() {
  constexpr int tasks = 3;
  constexpr int rounds = 50;
  const remote_block<T> block(last_locale());
  const remote_block<word_t> sum_of_old_values(0);
  coforall_locales([counter = block.ptr(), sum = sum_of_old_values.ptr()] {
    sync([&](scope& all) {
      for (int task = 0; task < tasks; ++task) {
        all.begin([&] {
          word_t mine = 0;
          for (int round = 0; round < rounds; ++round) mine += static_cast<word_t>(counter.fetch_add(1));
          sum.fetch_add(mine);
        });
      }
    });
  });
  const word_t total = word_t{tasks} * rounds * num_locales();
  EXPECT_EQ(block.ptr().get(), static_cast<T>(total));
  EXPECT_EQ(sum_of_old_values.ptr().get(), total * (total - 1) / 2);
}

TEST(fetch_add, loses_no_update_of_any_type) {
  expect_no_lost_update<std::int32_t>();
  expect_no_lost_update<std::uint64_t>();
  expect_no_lost_update<float>();
  expect_no_lost_update<double>();
}

TEST(fetch_add, wraps_around_and_leaves_the_next_word_alone) {
  const remote_block<std::int32_t> pair(last_locale(), 2);
  pair.ptr().put(-1);
  const std::int32_t operand = 2;
  ASSERT_EQ(corbel_fetch_add(pair.ptr().handle(), CORBEL_INT32, &operand, nullptr, nullptr), CORBEL_OK);
  EXPECT_EQ(pair.ptr().get(), 1);
  EXPECT_EQ((pair.ptr() + 1).get(), 0);
}

void expect_bad_address(corbel_gptr at) {
  word_t value = 0;
  EXPECT_EQ(corbel_put(at, &value, sizeof value, nullptr), CORBEL_BAD_ADDRESS);
  EXPECT_EQ(corbel_get(&value, at, sizeof value, nullptr), CORBEL_BAD_ADDRESS);
  EXPECT_EQ(corbel_fetch_add(at, CORBEL_INT64, &value, nullptr, nullptr), CORBEL_BAD_ADDRESS);
  EXPECT_EQ(corbel_put(at, nullptr, 0, nullptr), CORBEL_OK);
}

TEST(access, refuses_bad_addresses_and_arguments) {
  const remote_block<word_t> block(last_locale(), 2);
  const corbel_gptr good = block.ptr().handle();
  word_t value = block.ptr().get();
  expect_bad_address({});
  expect_bad_address(corbel_gptr_add({}, 16));
  expect_bad_address(corbel_gptr_add(good, std::ptrdiff_t{1} << 50U));
  expect_bad_address(corbel_gptr_add(good, -(std::ptrdiff_t{1} << 50U)));
  expect_bad_address({0, good.opaque_home + 200});
  expect_bad_address({0, ~std::uint64_t{0}});
  EXPECT_EQ(corbel_get(&value, good, SIZE_MAX, nullptr), CORBEL_BAD_ADDRESS);
  EXPECT_EQ(corbel_fetch_add(corbel_gptr_add(good, 4), CORBEL_INT64, &value, nullptr, nullptr), CORBEL_BAD_ADDRESS);
  EXPECT_EQ(corbel_fetch_add(good, 99, &value, nullptr, nullptr), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(corbel_put(good, nullptr, 8, nullptr), CORBEL_BAD_ARGUMENT);
  EXPECT_EQ(corbel_get(nullptr, good, 8, nullptr), CORBEL_BAD_ARGUMENT);
  EXPECT_THAT([] { global_ptr<word_t>().put(1, site("mine.cpp", 7)); },
              testing::ThrowsMessage<error>(HasSubstr("put at mine.cpp:7: the global pointer is null")));
}

TEST(access, does_not_crash_the_owner_of_protected_memory) {
  if (num_locales() == 1) GTEST_SKIP() << "a locale's own memory is accessed as by C";
  const auto map = [](int protection) {
    return on(last_locale(), [protection] {
      return to_global(static_cast<char*>(::mmap(nullptr, 4096, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
    });
  };
  expect_bad_address(map(PROT_NONE).handle());

  const auto read_only = map(PROT_READ);
  std::array<word_t, 2> words{1, 1};
  EXPECT_EQ(read_only.get(), 0);
  EXPECT_EQ(corbel_put(read_only.handle(), words.data(), 8, nullptr), CORBEL_BAD_ADDRESS);
  EXPECT_EQ(corbel_put(read_only.handle(), words.data(), 16, nullptr), CORBEL_BAD_ADDRESS);
  EXPECT_EQ(corbel_fetch_add(read_only.handle(), CORBEL_INT64, words.data(), nullptr, nullptr), CORBEL_BAD_ADDRESS);
}

TEST(access, works_from_the_programs_own_threads) {
  const remote_block<word_t> block(last_locale(), 3);
  blocking([first = block.ptr()] {
    std::vector<std::jthread> threads;
    for (const int index : {1, 2}) {
      threads.emplace_back([first, mine = first + index] {
        for (int round = 0; round < 20; ++round) {
          mine.put(mine.get() + on(last_locale(), [] { return 2; }));
          first.fetch_add(1);
        }
      });
    }
  });
  std::array<word_t, 3> got{};
  block.ptr().get(got);
  EXPECT_THAT(got, testing::Each(40));
}

// Each side puts and then gets. Whatever the timing, one of them must see the other's put.
TEST(put, is_ordered_before_a_later_get) {
  if (num_locales() < 3) GTEST_SKIP() << "the words belong to a third locale, so that all four accesses are remote";
  constexpr std::size_t rounds = 100;
  const remote_block<word_t> flags(last_locale(), 2 * rounds);
  const remote_block<word_t> seen(0, rounds);
  coforall_locales([flags = flags.ptr(), seen = seen.ptr()] {
    for (std::size_t round = 0; round < rounds; ++round) {
      world().barrier();
      if (here() > 1) continue;
      (flags + 2 * round + here()).put(1);
      (seen + round).fetch_add((flags + 2 * round + (1 - here())).get());
    }
  });
  std::vector<word_t> got(rounds);
  seen.ptr().get(got);
  EXPECT_THAT(got, testing::Each(testing::Gt(0)));
}

}  // namespace
}  // namespace corbel::test
