// An aggregator's memory and its lifetime, also as the state of a loop's task.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <corbel/corbel.hpp>
#include <stdexcept>

#include "tests/comm/aggregate/support.hpp"

namespace corbel::test {
namespace {

using testing::Each;
using testing::HasSubstr;

std::uint64_t live_bytes() {
  corbel_memory_usage usage{};
  usage.size = sizeof usage;
  EXPECT_EQ(corbel_memory_describe(&usage), CORBEL_OK);
  return usage.live;
}

TEST(an_aggregator, makes_buffers_on_first_use_and_stays_under_its_cap) {
  const auto blocks = block_on_each<std::int64_t>(1);
  const std::uint64_t at_start = live_bytes();
  for (const std::size_t memory : {least_memory, 16 * least_memory}) {
    aggregator updates(memory);
    const std::uint64_t unused = live_bytes();
    EXPECT_LT(unused - at_start, 512U);
    for (std::size_t step = 0; step < 30'000; ++step) {
      const auto word = blocks[step % blocks.size()].ptr();
      updates.on(word.locale(), [word] { ++*word.local(); });
    }
    // Buffers are kept until the end, so this is the most that there was.
    EXPECT_THAT(live_bytes() - unused, testing::AllOf(testing::Gt(0U), testing::Le(memory)));
  }
  EXPECT_EQ(live_bytes(), at_start);
  for (const auto& block : blocks) EXPECT_EQ(block.ptr().get(), 60'000 / num_locales());
}

TEST(an_aggregator, flushes_when_it_ends_and_throws_what_the_flush_would) {
  const remote_block<std::int64_t> block(last_locale());
  std::int64_t seen = 0;
  {
    aggregator first;
    hold_in_batch(first, last_locale());
    first.put(block.ptr(), 5);
    aggregator second(std::move(first));
    second.get(block.ptr(), seen);
  }
  EXPECT_EQ(seen, 5);
  EXPECT_THROW(aggregator().on(last_locale(), [] { throw std::length_error("lost"); }), std::length_error);
}

TEST(an_aggregator, that_is_unwound_completes_its_operations_but_stores_no_result) {
  const remote_block<std::int64_t> block(last_locale());
  std::int64_t seen = -1;
  const auto fail_midway = [&] {
    aggregator updates;
    updates.on(last_locale(), [] { throw std::length_error("dropped"); });
    updates.fetch_add(block.ptr(), 5, seen);
    throw std::domain_error("kept");
  };
  EXPECT_THROW(fail_midway(), std::domain_error);
  EXPECT_EQ(block.ptr().get(), 5);
  EXPECT_EQ(seen, -1);
}

TEST(an_aggregator, inside_local_only_reaches_this_locale_alone) {
  const auto blocks = block_on_each<std::int64_t>(1);
  aggregator updates;
  local_only([&] {
    updates.add(blocks[0].ptr(), 1);
    updates.on(0, [word = blocks[0].ptr()] { ++*word.local(); });
    updates.flush();
  });
  EXPECT_EQ(blocks[0].ptr().get(), 2);
  if (num_locales() == 1) return;

  const auto is_refused = [](const auto& action, const char* where) {
    const error failed = error_of([&] { local_only(action); });
    EXPECT_EQ(failed.status(), CORBEL_BAD_STATE);
    EXPECT_THAT(failed.what(), testing::AllOf(HasSubstr(where), HasSubstr("local_only")));
  };
  const auto word = blocks[1].ptr();
  updates.add(word, 1);
  is_refused([&] { updates.add(word, 100, site("inside.cpp", 2)); }, "aggregated atomic at inside.cpp:2");
  hold_in_batch(updates, 1);
  updates.add(word, 1);
  is_refused([&] { updates.flush(); }, "the aggregator made at");
  is_refused([&] { const aggregator ends(std::move(updates)); }, "the aggregator made at");
  EXPECT_EQ(word.get(), 2);
}

TEST(an_aggregator, is_flushed_before_the_loop_whose_state_it_is_returns) {
  constexpr index_t bins = 10;
  const remote_block<std::int64_t> histogram(last_locale(), bins);
  const auto own = per_task([] { return aggregator(); });
  const auto count = [first = histogram.ptr()](index_t i, aggregator& updates) { updates.add(first + i % bins, 1); };
  forall(range{0, 5000}, with(own), count);
  EXPECT_THAT(contents(histogram.ptr(), bins), Each(500));
  forall(block(range{0, 5000}), with(own), count);
  EXPECT_THAT(contents(histogram.ptr(), bins), Each(1000));

  const auto fail_once = [](index_t i, aggregator& updates) {
    if (i == 4999) updates.on(0, [] { throw std::length_error("from a handler"); });
  };
  EXPECT_THROW(forall(block(range{0, 5000}), with(own), fail_once), std::length_error);
}

}  // namespace
}  // namespace corbel::test
