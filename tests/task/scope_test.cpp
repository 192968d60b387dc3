// Scopes, futures, what a task keeps for itself, and the program's own threads.
#include <corbel/corbel.h>
#include <gmock/gmock.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <corbel/future.hpp>
#include <corbel/loop.hpp>
#include <corbel/sync.hpp>
#include <memory>
#include <numeric>
#include <thread>
#include <vector>

#include "tests/task/sizes.hpp"

namespace {

using namespace std::chrono_literals;
using corbel::index_t;
using corbel::scope;
using corbel::test::many_rounds;

long fibonacci(int n) {
  if (n < 2) return n;
  long left = 0;
  long right = 0;
  corbel::sync([&](scope& tasks) {
    tasks.begin([&left, n] { left = fibonacci(n - 1); });
    right = fibonacci(n - 2);
  });
  return left + right;
}

int chain(int depth) {
  return depth == 0 ? 0 : 1 + corbel::async([depth] { return chain(depth - 1); }).get();
}

TEST(Scope, JoinsARecursion) {
  EXPECT_EQ(fibonacci(corbel::test::under_tsan ? 11 : 18), corbel::test::under_tsan ? 89 : 2584);
}

TEST(Scope, RunsEachOfManyTasksOnce) {
  std::vector<int> runs(many_rounds);
  corbel::sync([&](scope& tasks) {
    for (int& count : runs) tasks.begin([&count] { ++count; });
  });
  EXPECT_EQ(std::ranges::count(runs, 1), many_rounds);
}

TEST(Scope, WaitsForTasksThatItsTasksBegin) {
  std::atomic<int> ended = 0;
  corbel::sync([&](scope& tasks) {
    for (int child = 0; child < 50; ++child) {
      tasks.begin([&] {
        corbel::yield();
        for (int grandchild = 0; grandchild < 20; ++grandchild) tasks.begin([&] { ++ended; });
      });
    }
  });
  EXPECT_EQ(ended, 1000);
}

TEST(Scope, CopiesClosuresOfAnySizeAndKind) {
  struct alignas(128) wide {
    int value = 4;
  };
  std::array<int, 3000> large{};
  std::iota(large.begin(), large.end(), 0);
  const auto shared = std::make_shared<int>(3);
  std::array<int, 4> seen{};
  corbel::sync([&](scope& tasks) {
    tasks.begin([&seen, large] { seen[0] = large.back(); });
    tasks.begin([&seen, owned = std::make_unique<int>(2)] { seen[1] = *owned; });
    tasks.begin([&seen, shared] { seen[2] = *shared; });
    tasks.begin(
        [&seen, own = wide{}] { seen[3] = reinterpret_cast<std::uintptr_t>(&own) % 128 == 0 ? own.value : -1; });
  });
  EXPECT_THAT(seen, testing::ElementsAre(2999, 2, 3, 4));
  EXPECT_EQ(shared.use_count(), 1) << "a closure outlived the join";
}

TEST(Scope, JoinsAllAndThenThrowsTheOriginalException) {
  struct own_type {
    int value;
  };
  std::atomic<int> ended = 0;
  try {
    corbel::sync([&](scope& tasks) {
      for (int i = 0; i < 20; ++i) {
        tasks.begin([&, i] {
          if (i == 7) throw own_type{42};
          corbel::yield();
          ++ended;
        });
      }
    });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const own_type& caught) {
    EXPECT_EQ(caught.value, 42);
    EXPECT_EQ(ended, 19);
  }
}

TEST(Scope, CancelsAndJoinsItsTasksWhenItsBodyThrows) {
  bool ended = false;
  const auto body = [&](scope& tasks) {
    tasks.begin([&] {
      corbel::wait_until(corbel::cancelled);
      ended = true;
      throw std::runtime_error("the task's");
    });
    throw std::logic_error("the body's");
  };
  EXPECT_THROW(corbel::sync(body), std::logic_error);
  EXPECT_TRUE(ended);
}

TEST(Scope, PassesACBodysStatusAndPayloadOnUnchanged) {
  corbel_scope tasks;
  ASSERT_EQ(corbel_scope_open(&tasks), CORBEL_OK);
  const char odd_size[7] = "abcdef";
  const corbel_task_fn fail = [](void* argument) { return corbel_fail(17, "no luck", argument, 7); };
  ASSERT_EQ(corbel_begin(&tasks, fail, odd_size, sizeof odd_size, nullptr), CORBEL_OK);
  EXPECT_EQ(corbel_begin(&tasks, nullptr, nullptr, 0, nullptr), CORBEL_BAD_ARGUMENT);
  ASSERT_EQ(corbel_scope_join(&tasks, nullptr), 17);
  EXPECT_STREQ(corbel_last_error()->message, "no luck");
  EXPECT_STREQ(static_cast<const char*>(corbel_last_error()->payload), "abcdef");

  ASSERT_EQ(corbel_scope_open(&tasks), CORBEL_OK);
  const corbel_task_fn recover = [](void*) -> corbel_status { return corbel_fail(5, "handled", nullptr, 0) - 5; };
  ASSERT_EQ(corbel_begin(&tasks, recover, nullptr, 0, nullptr), CORBEL_OK);
  ASSERT_EQ(corbel_scope_join(&tasks, nullptr), CORBEL_OK);
  EXPECT_EQ(corbel_last_error()->status, 17) << "a join that succeeds keeps the caller's error";
}

TEST(Task, KeepsItsThreadErrnoAndExceptionWhileItBlocks) {
  constexpr int tasks = 12;
  corbel::barrier all_are_catching(tasks);
  corbel::coforall(tasks, [&](index_t i) {
    const pid_t thread = gettid();
    try {
      try {
        throw std::runtime_error(std::to_string(i));
      } catch (...) {
        errno = static_cast<int>(1000 + i);
        all_are_catching.arrive_and_wait();
        EXPECT_EQ(errno, 1000 + i);
        throw;
      }
    } catch (const std::runtime_error& caught) {
      EXPECT_EQ(caught.what(), std::to_string(i));
    }
    EXPECT_EQ(gettid(), thread);
  });
}

TEST(Task, ADeepChainOfJoinsMovesToFreshStacks) {
  const int depth = corbel::test::under_tsan ? 60 : 6000;
  EXPECT_EQ(chain(depth), depth);
}

TEST(Task, SleepsForAtLeastTheTimeWhileOthersRun) {
  std::atomic<bool> other_ran = false;
  auto other = corbel::async([&] { other_ran = true; });
  while (!other_ran) corbel::sleep_for(1ms);
  const auto start = std::chrono::steady_clock::now();
  corbel::sleep_for(5ms);
  EXPECT_GE(std::chrono::steady_clock::now() - start, 5ms);
}

TEST(Task, WaitingOnAFlagLetsAnUnstartedTaskSetIt) {
  std::atomic<int> turn = 39;
  corbel::coforall(40, [&](index_t i) {
    corbel::wait_until([&] { return turn == i; });
    --turn;
  });
  EXPECT_EQ(turn, -1);
}

TEST(Task, HasItsOwnLocalsAlsoWhenItRunsInline) {
  corbel::task_local<std::shared_ptr<int>> own;
  const auto value = std::make_shared<int>(1);
  corbel::async([&] {
    *own = value;
    corbel::async([&] {
      EXPECT_EQ(*own, nullptr);
      *own = std::make_shared<int>(2);
    }).get();
    EXPECT_EQ(*own, value);
  }).get();
  EXPECT_EQ(value.use_count(), 1) << "a task's locals are released before it is joined";
}

TEST(Blocking, LeavesEveryWorkerFree) {
  std::array<int, 2> pipe_ends{};
  ASSERT_EQ(pipe(pipe_ends.data()), 0);
  const int readers = corbel::num_workers() + 1;
  corbel::latch all_read(readers);
  corbel::coforall(readers + 1, [&](index_t i) {
    if (i == readers) {
      all_read.wait();
      const std::string bytes(static_cast<std::size_t>(readers), 'x');
      EXPECT_EQ(write(pipe_ends[1], bytes.data(), bytes.size()), readers);
      return;
    }
    char byte = 0;
    const auto read_one = [&] {
      all_read.count_down();
      return read(pipe_ends[0], &byte, 1);
    };
    EXPECT_EQ(corbel::blocking(read_one), 1);
  });
  for (const int end : pipe_ends) close(end);
  EXPECT_EQ(corbel::blocking([] { return close(-1); }), -1);
  EXPECT_EQ(errno, EBADF);
  EXPECT_THROW(corbel::blocking([] { throw std::range_error("x"); }), std::range_error);
}

TEST(Future, GivesValuesReferencesAndExceptions) {
  int target = 0;
  EXPECT_EQ(*corbel::async([] { return std::make_unique<int>(5); }).get(), 5);
  EXPECT_EQ(&corbel::async([&]() -> int& { return target; }).get(), &target);
  auto failing = corbel::async([] { throw std::out_of_range("x"); });
  EXPECT_THROW(failing.get(), std::out_of_range);
  EXPECT_FALSE(failing.valid());
  EXPECT_THROW(failing.get(), corbel::error);
}

TEST(Future, JoinsWhenDestroyedOrReplaced) {
  std::array<bool, 2> ran{};
  {
    auto task = corbel::async([&] { ran[0] = true; });
    task = corbel::async([&] { ran[1] = true; });
    EXPECT_TRUE(ran[0]);
  }
  EXPECT_TRUE(ran[1]);
}

TEST(Future, CanBeWaitedForAgainAfterATimeout) {
  corbel::latch go(1);
  auto task = corbel::async([&] { return go.wait(), 9; });
  EXPECT_FALSE(task.wait_for(0s));
  EXPECT_FALSE(task.wait_for(1ms));
  EXPECT_FALSE(task.wait_until(std::chrono::system_clock::now() + 1ms));
  go.count_down();
  EXPECT_TRUE(task.wait_for(std::chrono::hours::max()));
  EXPECT_EQ(task.get(), 9);
}

TEST(Future, MayBeJoinedByAnotherTask) {
  std::vector<corbel::future<int>> futures;
  futures.reserve(60);
  for (int i = 0; i < 60; ++i) futures.push_back(corbel::async([i] { return i; }));
  corbel::coforall(futures.size(), [&](index_t i) { EXPECT_EQ(futures[static_cast<std::size_t>(i)].get(), i); });
}

// The main task holds worker 0 in `join`, so with one worker the threads must run their tasks themselves.
TEST(OwnThread, CanBeginTasksAndLoopsAndWaitForThem) {
  std::vector<std::thread> threads;
  threads.reserve(3);
  std::atomic<long> total = 0;
  for (int i = 0; i < 3; ++i) {
    threads.emplace_back([&] {
      EXPECT_EQ(corbel::this_worker(), -1);
      total += corbel::async([] { return fibonacci(8); }).get();
      corbel::forall(corbel::range{0, 100}, [&](index_t) { ++total; });
      corbel::barrier together(4);
      corbel::coforall(4, [&](index_t) { together.arrive_and_wait(); });
    });
  }
  for (std::thread& each : threads) each.join();
  EXPECT_EQ(total, 3 * (21 + 100));
}

TEST(OwnThread, LosesNoTaskToAWorkerThatThenJoinsIt) {
  std::atomic<int> started = 0;
  std::thread other([&] {
    corbel::coforall(8, [&](index_t) {
      ++started;
      std::this_thread::sleep_for(2ms);
    });
  });
  while (started == 0) corbel::sleep_for(500us);
  other.join();
  EXPECT_EQ(started, 8);
}

TEST(OwnThread, WakesATaskAndIsWokenByOne) {
  corbel::latch to_thread(1);
  corbel::latch to_task(1);
  int passed = 0;
  std::thread other([&] {
    to_thread.wait();
    ++passed;
    to_task.count_down();
  });
  passed = 1;
  to_thread.count_down();
  to_task.wait();
  EXPECT_EQ(passed, 2);
  other.join();
}

}  // namespace
