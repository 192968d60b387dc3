// Loops on one locale: which indices run, on which workers, and what they add up to.
#include <gmock/gmock.h>

#include <atomic>
#include <corbel/reduce.hpp>
#include <corbel/sync.hpp>
#include <corbel/task.hpp>
#include <limits>
#include <numeric>
#include <set>
#include <string>
#include <vector>

#include "tests/task/sizes.hpp"

namespace {

using corbel::index_t;
using corbel::range;
using corbel::reduce_into;
using corbel::with;

const std::vector<corbel::schedule> schedules{{},
                                              corbel::static_schedule(),
                                              corbel::static_schedule(40),
                                              corbel::dynamic_schedule(),
                                              corbel::dynamic_schedule(7),
                                              corbel::guided_schedule(),
                                              corbel::guided_schedule(5)};

std::vector<range> chunks_of(range indices, corbel::schedule how) {
  std::vector<range> chunks;
  corbel::mutex guard;
  corbel::forall_chunks(indices, how, [&](range chunk) {
    const std::lock_guard hold(guard);
    chunks.push_back(chunk);
  });
  std::ranges::sort(chunks, {}, &range::first);
  return chunks;
}

TEST(Forall, ChunksCoverAnyRangeOnceUnderEverySchedule) {
  constexpr index_t most = std::numeric_limits<index_t>::max();
  for (const corbel::schedule how : schedules) {
    for (const range indices : {range{0, 1}, range{0, 3}, range{-50, 51}, range{most - 99, most}}) {
      index_t next = indices.first;
      for (const range chunk : chunks_of(indices, how)) {
        EXPECT_EQ(chunk.first, next);
        EXPECT_FALSE(chunk.empty());
        next = chunk.last;
      }
      EXPECT_EQ(next, indices.last);
    }
    EXPECT_THAT(chunks_of({5, 5}, how), testing::IsEmpty());
    EXPECT_THAT(chunks_of({5, -5}, how), testing::IsEmpty());
  }
  const std::vector<range> widest = chunks_of({-most - 1, most}, corbel::guided_schedule(most / 4));
  EXPECT_EQ(widest.front().first, -most - 1);
  EXPECT_EQ(widest.back().last, most);
}

TEST(Forall, SchedulesCutAsTheySay) {
  EXPECT_EQ(std::ssize(chunks_of({0, 1000}, corbel::static_schedule())), corbel::num_workers());
  EXPECT_EQ(chunks_of({0, 79}, corbel::static_schedule(40)).size(), 1U);
  EXPECT_EQ(chunks_of({0, 700}, corbel::dynamic_schedule(7)).size(), 100U);
  const std::vector<range> guided = chunks_of({0, 1000}, corbel::guided_schedule());
  EXPECT_TRUE(std::ranges::is_sorted(guided, std::greater<>{}, &range::size));
  EXPECT_GT(guided.front().size(), guided.back().size());
  EXPECT_THROW(chunks_of({0, 9}, corbel::dynamic_schedule(-1)), corbel::error);
}

TEST(Forall, VisitsEachPointOfABoxOrAStride) {
  using points = std::multiset<std::array<index_t, 3>>;
  const corbel::box space{range{-1, 4}, range{10, 13}, range{0, 7}};
  const auto visited = [](const auto& indices) {
    points seen;
    corbel::mutex guard;
    corbel::forall(indices, corbel::dynamic_schedule(4), [&](index_t i, index_t j, index_t k) {
      const std::lock_guard hold(guard);
      seen.insert({i, j, k});
    });
    return seen;
  };
  points all;
  points strided;
  for (const index_t i : space[0]) {
    for (const index_t j : space[1]) {
      for (const index_t k : space[2]) {
        all.insert({i, j, k});
        if ((i + 1) % 2 == 0 && k % 3 == 0) strided.insert({i, j, k});
      }
    }
  }
  EXPECT_EQ(visited(space), all);
  EXPECT_EQ(visited(space.by(2, 1, 3)), strided);
  EXPECT_EQ(visited(corbel::box<3>{{0, 4}, {3, 1}, {0, 4}}), points{});
  EXPECT_EQ(corbel::reduce(range{1, 11}.by(3), std::plus<>{}, index_t{0}, [](index_t i) { return i; }), 1 + 4 + 7 + 10);
  EXPECT_THROW(static_cast<void>(range(0, 9).by(0)), corbel::error);
}

TEST(Forall, GivesAChunkToTheSameWorkerEveryTime) {
  std::vector<int> expected(static_cast<std::size_t>(corbel::num_workers()));
  std::iota(expected.begin(), expected.end(), 0);
  for (int round = 0; round < 300; ++round) {
    std::vector<int> workers(expected.size());
    corbel::forall(range{0, workers.size()}, corbel::static_schedule(),
                   [&](index_t i) { workers[static_cast<std::size_t>(i)] = corbel::this_worker(); });
    ASSERT_EQ(workers, expected) << "in round " << round;
  }
}

TEST(Forall, DoesNotWaitForABusyWorker) {
  if (corbel::num_workers() == 1) GTEST_SKIP() << "needs a second worker";
  std::atomic<int> spinning = 0;
  std::atomic<bool> done = false;
  corbel::sync([&](corbel::scope& tasks) {
    for (int other = 1; other < corbel::num_workers(); ++other) {
      tasks.begin([&] {
        for (++spinning; !done;) sched_yield();
      });
    }
    while (spinning < corbel::num_workers() - 1) sched_yield();
    std::atomic<int> runs = 0;
    corbel::forall(range{0, 100}, [&](index_t) { ++runs; });
    corbel::coforall(10, [&](index_t) { ++runs; });
    EXPECT_EQ(runs, 110);
    done = true;
  });
}

TEST(Forall, NestsWithoutMoreBodiesAtOnceThanWorkers) {
  std::atomic<int> runs = 0;
  std::atomic<int> at_once = 0;
  corbel::forall(range{0, 12}, [&](index_t) {
    corbel::forall(range{0, 12}, [&](index_t) {
      corbel::forall(range{0, 12}, [&](index_t) {
        EXPECT_LE(++at_once, corbel::num_workers());
        ++runs;
        --at_once;
      });
    });
  });
  EXPECT_EQ(runs, 12 * 12 * 12);
}

TEST(Forall, AnExceptionSkipsUnstartedChunksAndReachesLongBodies) {
  std::atomic<int> started = 0;
  int total = 7;
  const auto body = [&](index_t, int& partial) {
    ++partial;
    if (started++ == 0) throw std::domain_error("first");
    corbel::wait_until(corbel::cancelled);
  };
  EXPECT_THROW(
      corbel::forall(range{0, 100'000}, corbel::dynamic_schedule(1), with(reduce_into(total, std::plus<>{})), body),
      std::domain_error);
  EXPECT_LE(started, corbel::num_workers());
  EXPECT_EQ(total, 7);
}

TEST(Forall, CancelEndsASearchButNotTheLoopsInsideIt) {
  std::atomic<int> started = 0;
  corbel::forall(range{0, 100'000}, corbel::dynamic_schedule(1), [&](index_t) {
    ++started;
    corbel::cancel();
    EXPECT_EQ(corbel::reduce(range{0, 50}, std::plus<>{}, 0, [](index_t) { return corbel::cancelled() ? 1 : 0; }), 50);
  });
  EXPECT_LE(started, corbel::num_workers());
  EXPECT_FALSE(corbel::cancelled());
  EXPECT_THROW(corbel::cancel(), corbel::error);
}

TEST(Forall, ReducesIntoSeveralTargets) {
  for (const corbel::schedule how : schedules) {
    long total = 5;
    double least = 1e9;
    int most = -1000;
    const int offset = 3;
    corbel::forall(range{-10, 91}, how,
                   with(reduce_into(total, std::plus<>{}), offset, reduce_into(least, corbel::minimum{}),
                        reduce_into(most, corbel::maximum{})),
                   [](index_t i, long& sum, int add, double& low, int& high) {
                     sum += i + add;
                     low = std::min(low, static_cast<double>(i + 20));
                     high = std::max(high, static_cast<int>(i - 100));
                   });
    EXPECT_EQ(total, 5 + 4040 + 303);
    EXPECT_EQ(least, 10);
    EXPECT_EQ(most, -10);
  }
}

TEST(Forall, PerTaskStateIsMadeOnceAndFlushed) {
  struct batch {
    std::atomic<int>& delivered;
    int held = 0;
    std::mutex cannot_be_moved = {};
    void flush() { delivered += std::exchange(held, 0); }
  };
  std::atomic<int> made = 0;
  std::atomic<int> delivered = 0;
  const auto make = [&] { return ++made, batch{delivered}; };
  corbel::forall(range{0, 1000}, corbel::dynamic_schedule(3), with(corbel::per_task(make)),
                 [](index_t, batch& own) { ++own.held; });
  EXPECT_EQ(delivered, 1000);
  EXPECT_LE(made, corbel::num_workers());
}

TEST(Reduce, KeepsOrderAndGivesTheSameBitsEveryTime) {
  const auto letter = [](index_t i) { return std::string(1, static_cast<char>('a' + i)); };
  EXPECT_EQ(corbel::reduce(range{0, 26}, std::plus<>{}, std::string(">"), letter), ">abcdefghijklmnopqrstuvwxyz");
  EXPECT_EQ(corbel::reduce(range{3, 0}, std::plus<>{}, std::string("none"), letter), "none");

  const auto term = [](index_t i) { return (i % 2 == 0 ? 1e9 : -1e-3) / static_cast<double>(i + 1); };
  std::set<double> results;
  corbel::coforall(1, [&](index_t) { results.insert(corbel::reduce(range{0, 5000}, std::plus<>{}, 0.0, term)); });
  for (int round = 0; round < 50; ++round) {
    double total = 0;
    corbel::forall(range{0, 5000}, with(reduce_into(total, std::plus<>{})),
                   [&](index_t i, double& sum) { sum += term(i); });
    results.insert(total);
  }
  EXPECT_EQ(results.size(), 1U);
}

TEST(Scan, AgreesWithTheSerialOneInPlace) {
  for (const int size : {0, 1, 2, 7, 1000}) {
    std::vector<long> values(static_cast<std::size_t>(size));
    std::iota(values.begin(), values.end(), 3);
    std::vector<long> expected(values.size());
    std::inclusive_scan(values.begin(), values.end(), expected.begin(), std::plus<>{}, 100L);
    long* const data = values.data();
    const long total = corbel::scan(
        range{0, size}, std::plus<>{}, 100L, [&](index_t i) { return data[i]; },
        [&](index_t i, long sum) { data[i] = sum; });
    EXPECT_EQ(values, expected);
    EXPECT_EQ(total, size == 0 ? 100 : expected.back());
  }
}

TEST(Coforall, RunsMoreTasksThanWorkersAtOnce) {
  constexpr int tasks = corbel::test::many_blocked_tasks;
  corbel::latch all_started(tasks);
  std::vector<int> runs(tasks);
  corbel::coforall(tasks, [&](index_t i) {
    all_started.arrive_and_wait();
    ++runs[static_cast<std::size_t>(i)];
  });
  EXPECT_EQ(std::ranges::count(runs, 1), tasks);
  corbel::coforall(-3, [](index_t) { ADD_FAILURE(); });
}

TEST(Coforall, DealsOneTaskToEachWorker) {
  std::vector<int> workers(static_cast<std::size_t>(corbel::num_workers()));
  corbel::coforall(workers.size(), [&](index_t i) { workers[static_cast<std::size_t>(i)] = corbel::this_worker(); });
  for (std::size_t i = 0; i < workers.size(); ++i) EXPECT_EQ(workers[i], i);
}

TEST(Coforall, RunsAllTasksAfterOneHasThrown) {
  std::atomic<int> runs = 0;
  const auto body = [&](index_t) {
    ++runs;
    throw std::length_error("each");
  };
  EXPECT_THROW(corbel::coforall(30, body), std::length_error);
  EXPECT_EQ(runs, 30);
}

}  // namespace
