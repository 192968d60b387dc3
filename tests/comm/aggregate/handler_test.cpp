// Aggregated handlers: what they are given, what runs beside them, what they may not do, and their errors.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <corbel/corbel.hpp>
#include <stdexcept>
#include <string>

#include "tests/comm/aggregate/support.hpp"

namespace corbel::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// Only handlers touch it, so it needs no lock.
std::string log_of_locale;

std::string take_log(int locale) {
  return on(locale, [] { return std::exchange(log_of_locale, {}); });
}

void log_a_dot() { log_of_locale += '.'; }

TEST(aggregated_handlers, get_values_of_any_size_in_order) {
  for (const std::size_t memory : {least_memory, std::size_t{0}}) {
    for (const int locale : {0, last_locale()}) {
      std::vector<std::size_t> sizes{0, 5, 70'000, 1, 300'000};
      for (std::size_t size = 0; size < 200; size += 3) sizes.push_back((memory != 0 ? 320 : 16'170) + size);
      std::string expected;
      aggregator updates(memory);
      for (const std::size_t size : sizes) {
        const std::string text(size, static_cast<char>('a' + size % 26));
        updates.on(locale, with(text), [end = '|'](const std::string& own) { log_of_locale += own + end; });
        updates.on(locale, log_a_dot);
        expected += text + "|.";
      }
      updates.flush();
      EXPECT_TRUE(take_log(locale) == expected);
    }
  }
}

template <char Letter>
corbel_status log_letter(const void* /*argument*/, std::size_t bytes) {
  log_of_locale += bytes == 0 ? Letter : '?';
  return CORBEL_OK;
}

TEST(aggregated_handlers, may_be_of_more_kinds_than_a_batch_has_slots) {
  const std::array handlers{log_letter<'a'>, log_letter<'b'>, log_letter<'c'>, log_letter<'d'>,
                            log_letter<'e'>, log_letter<'f'>, log_letter<'g'>, log_letter<'h'>,
                            log_letter<'i'>, log_letter<'j'>, log_letter<'k'>};
  std::string expected;
  aggregator updates;
  for (std::size_t step = 0; step < 3000; ++step) {
    const std::size_t which = (step * step / 7) % handlers.size();
    ASSERT_EQ(corbel_aggregate_on(updates.handle(), last_locale(), handlers[which], nullptr, 0, nullptr), CORBEL_OK);
    expected += static_cast<char>('a' + which);
  }
  updates.flush();
  EXPECT_EQ(take_log(last_locale()), expected);
}

TEST(aggregated_handlers, run_one_at_a_time_whoever_sent_them) {
  const remote_block<std::int64_t> counter(last_locale());
  coforall_locales([word = counter.ptr()] {
    coforall(4, [&](index_t /*task*/) {
      aggregator updates(least_memory);
      for (int i = 0; i < 5000; ++i) updates.on(word.locale(), [word] { ++*word.local(); });
    });
  });
  EXPECT_EQ(counter.ptr().get(), 4 * 5000 * num_locales());
}

std::atomic<int> workers_spinning;
std::atomic<bool> released;

TEST(aggregated_handlers, run_while_all_of_their_locales_workers_compute) {
  if (num_locales() == 1) GTEST_SKIP() << "the sender needs a worker";
  const remote_block<std::int64_t> all_spin(0);
  sync([&](scope& tasks) {
    tasks.begin_on(last_locale(), [flag = all_spin.ptr()] {
      coforall(num_workers(), [&](index_t /*task*/) {
        if (++workers_spinning == num_workers()) flag.fetch_add(1);
        while (!released) {
        }
      });
    });
    while (all_spin.ptr().fetch_add(0) == 0) yield();
    aggregator updates;
    updates.on(last_locale(), [] { released = true; });
    updates.flush();
  });
  EXPECT_TRUE(on(last_locale(), [] { return released.load(); }));
}

TEST(aggregated_handlers, throw_at_the_flush_with_their_type_and_site_and_spare_the_rest) {
  for (const int locale : {0, last_locale()}) {
    aggregator updates;
    updates.on(locale, [] { throw std::out_of_range("first"); }, site("sender.cpp", 3));
    updates.on(locale, [] { throw std::runtime_error("second"); });
    updates.on(locale, log_a_dot);
    EXPECT_THAT([&] { updates.flush(); }, testing::ThrowsMessage<std::out_of_range>(AllOf(
                                              StartsWith("first\n"), HasSubstr("aggregated handler at sender.cpp:3"))));
    EXPECT_EQ(take_log(locale), ".");

    struct own_type {};
    updates.on(locale, [] { throw own_type(); });
    EXPECT_THROW(updates.flush(), remote_error);
  }
}

TEST(aggregated_handlers, pass_on_a_status_and_its_payload) {
  aggregator updates;
  const auto refuse = [](const void* argument, std::size_t bytes) { return corbel_fail(17, "no", argument, bytes); };
  ASSERT_EQ(corbel_aggregate_on(updates.handle(), last_locale(), refuse, "abc", 3, nullptr), CORBEL_OK);
  const error failed = error_of([&] { updates.flush(); });
  EXPECT_EQ(failed.status(), 17);
  EXPECT_EQ(failed.payload(), "abc");
  EXPECT_EQ(failed.locale(), last_locale());
}

aggregator* senders_own;

TEST(aggregated_handlers, may_not_communicate_or_use_an_aggregator) {
  aggregator updates;
  const auto is_refused = [&] {
    const error failed = error_of([&] { updates.flush(); });
    EXPECT_EQ(failed.status(), CORBEL_BAD_STATE);
    EXPECT_THAT(failed.what(), HasSubstr("the handler that was sent from sender.cpp:4"));
  };
  const site sender("sender.cpp", 4);
  updates.on(last_locale(), [] { aggregator().flush(); }, sender);
  is_refused();
  senders_own = &updates;
  updates.on(0, [] { senders_own->on(0, [] {}); }, sender);
  is_refused();
  updates.on(0, [] { senders_own->flush(); }, sender);
  is_refused();
  senders_own = nullptr;
  if (num_locales() == 1) return;
  const remote_block<std::int64_t> block(0);
  updates.on(last_locale(), [word = block.ptr()] { word.put(1); }, sender);
  is_refused();
  EXPECT_EQ(block.ptr().get(), 0);
}

}  // namespace
}  // namespace corbel::test
