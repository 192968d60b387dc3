// Barriers, from inside a job.
#include <gtest/gtest.h>

#include <atomic>
#include <corbel/corbel.hpp>
#include <cstdint>

#include "tests/comm/remote_block.hpp"

namespace corbel::test {
namespace {

TEST(barrier, lets_no_locale_through_before_all_have_come) {
  constexpr int rounds = 100;
  const remote_block<std::int64_t> arrivals(last_locale(), rounds);
  const remote_block<std::int64_t> early(0);
  coforall_locales([arrivals = arrivals.ptr(), early = early.ptr()] {
    for (int round = 0; round < rounds; ++round) {
      (arrivals + round).fetch_add(1);
      world().barrier();
      if ((arrivals + round).get() != num_locales()) early.fetch_add(1);
    }
  });
  EXPECT_EQ(early.ptr().get(), 0);
}

TEST(barrier, completes_the_callers_unordered_operations) {
  constexpr int additions = 200;
  const remote_block<std::int64_t> total(last_locale());
  const remote_block<std::int64_t> early(0);
  coforall_locales([total = total.ptr(), early = early.ptr()] {
    for (int round = 0; round < additions; ++round) total.add(unordered, 1);
    world().barrier();
    if (total.get() != additions * num_locales()) early.fetch_add(1);
  });
  EXPECT_EQ(early.ptr().get(), 0);
}

TEST(barrier, refuses_a_second_task_and_an_unknown_team) {
  EXPECT_EQ(corbel_team_barrier({0}, nullptr), CORBEL_BAD_ARGUMENT);
  if (num_locales() == 1) return;
  // The others arrive only after a refusal, so whichever task is first must still be inside.
  std::atomic<int> refusals = 0;
  sync([&](scope& tasks) {
    for (int task = 0; task < 2; ++task) {
      tasks.begin([&] {
        if (corbel_team_barrier(corbel_world(), nullptr) != CORBEL_BAD_STATE) return;
        ++refusals;
        coforall_locales([] {
          if (here() != 0) world().barrier();
        });
      });
    }
  });
  EXPECT_EQ(refusals, 1);
}

}  // namespace
}  // namespace corbel::test
