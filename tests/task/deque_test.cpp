// The deque's race between its owner and thieves, on bare threads.
#include "rt/task/deque.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>
#include <vector>

#include "rt/task/distant_fence.hpp"
#include "tests/task/sizes.hpp"

namespace corbel::rt::task {
namespace {

// With `quiet_pops` the owners keep dropping their fences, and the thieves keep bringing them back.
void expect_one_taker_for_each_task(std::int64_t quiet_pops) {
  constexpr std::uint64_t tasks = std::uint64_t{test::many_rounds} * 50;
  std::vector<std::uint8_t> taken(tasks);
  std::array<task_deque, 3> deques;
  for (task_deque& each : deques) each.drop_fence_after(quiet_pops);
  std::atomic<bool> done = false;
  const auto take_one = [&](task_deque& own) {
    const descriptor* const task = own.pop();
    if (task != nullptr) ++taken[task->argument[0]];
    return task != nullptr;
  };
  const auto thieve = [&](std::size_t self) {
    while (!done) {
      if (!deques[self].steal_from(deques[0]) && !deques[self].steal_from(deques[3 - self])) sched_yield();
      while (take_one(deques[self])) {
      }
    }
  };
  std::thread first(thieve, 1);
  std::thread second(thieve, 2);

  // Mostly a task or two, so that the last one is fought over; now and then enough to make the ring grow.
  std::mt19937 random(1);
  for (std::uint64_t next = 0; next < tasks;) {
    for (std::uint64_t burst = random() % 2000 == 0 ? 3000 : random() % 4; burst > 0 && next < tasks; --burst) {
      EXPECT_TRUE(deques[0].make_room());
      deques[0].next_slot() = describe(nullptr, nullptr, 0, next++);
      deques[0].publish();
    }
    for (auto pops = random() % 5; pops > 0; --pops) take_one(deques[0]);
  }
  done = true;
  first.join();
  second.join();
  while (take_one(deques[0])) {
  }
  EXPECT_EQ(std::ranges::count(taken, 1), tasks);
}

TEST(Deque, GivesEachTaskToExactlyOneTaker) { expect_one_taker_for_each_task(0); }

TEST(Deque, DoesSoTooWhileItsOwnerDropsItsFence) {
  if (!prepare_to_fence_all_threads()) GTEST_SKIP() << "the kernel has no membarrier";
  expect_one_taker_for_each_task(1);
}

}  // namespace
}  // namespace corbel::rt::task
