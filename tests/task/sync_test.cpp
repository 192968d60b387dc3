// Mutexes, condition variables, latches, barriers, channels and sync_vars.
#include <gmock/gmock.h>

#include <atomic>
#include <corbel/channel.hpp>
#include <corbel/future.hpp>
#include <corbel/loop.hpp>
#include <corbel/sync_var.hpp>
#include <memory>
#include <vector>

#include "tests/task/sizes.hpp"

namespace {

using namespace std::chrono_literals;
using corbel::index_t;

constexpr int rounds = corbel::test::many_rounds / 10;

TEST(Mutex, ExcludesAlsoWhileItsHolderBlocks) {
  corbel::mutex guard;
  int count = 0;
  corbel::coforall(8, [&](index_t task) {
    for (int round = 0; round < rounds; ++round) {
      // Timeouts this short race with the unlocks.
      while (task % 2 == 0 ? (guard.lock(), false) : !guard.try_lock_for(20us)) {
      }
      const int before = count;
      if (round % 16 == 0) corbel::yield();
      count = before + 1;
      guard.unlock();
    }
  });
  EXPECT_EQ(count, 8 * rounds);
}

TEST(Mutex, AndSyncVarReachAWaiterThatOnlyRunsWhileTheyAreHeld) {
  corbel::mutex guard;
  corbel::sync_var<bool> stop_turns{false};
  bool stop = false;
  corbel::sync([&](corbel::scope& tasks) {
    std::unique_lock hold(guard);
    tasks.begin([&] {
      const std::lock_guard own(guard);
      stop = true;
    });
    while (!stop) {
      corbel::sleep_for(100us);
      hold.unlock();
      hold.lock();
    }
    hold.unlock();

    bool value = stop_turns.read();
    tasks.begin([&] { stop_turns.write(!stop_turns.read()); });
    for (; !value; value = stop_turns.read()) {
      corbel::sleep_for(100us);
      stop_turns.write(false);
    }
  });
  EXPECT_TRUE(stop);
}

TEST(Mutex, GivesUpWhenItsTimeIsOver) {
  corbel::mutex guard;
  const std::lock_guard hold(guard);
  corbel::async([&] {
    EXPECT_FALSE(guard.try_lock());
    const auto start = std::chrono::steady_clock::now();
    EXPECT_FALSE(guard.try_lock_for(3ms));
    EXPECT_GE(std::chrono::steady_clock::now() - start, 3ms);
  }).get();
}

TEST(ConditionVariable, PassesATurnRound) {
  corbel::mutex guard;
  corbel::condition_variable changed;
  index_t turn = 0;
  corbel::coforall(5, [&](index_t task) {
    std::unique_lock hold(guard);
    for (int round = 0; round < rounds / 10; ++round) {
      changed.wait(hold, [&] { return turn % 5 == task; });
      ++turn;
      changed.notify_all();
    }
  });
  EXPECT_EQ(turn, rounds / 2);

  std::unique_lock hold(guard);
  EXPECT_FALSE(changed.wait_for(hold, 1ms));
  EXPECT_FALSE(changed.wait_for(hold, 1ms, [] { return false; }));
  EXPECT_FALSE(guard.try_lock());
  hold.unlock();
  EXPECT_THROW(changed.wait(hold), corbel::error);
}

// Under AddressSanitizer, a waiter that touched the freed object would be caught.
TEST(ConditionVariable, MayBeFreedOnceNotifiedWhileWaitersTimeOut) {
  for (int round = 0; round < rounds / 5; ++round) {
    corbel::mutex guard;
    auto changed = std::make_unique<corbel::condition_variable>();
    std::atomic<int> ended = 0;
    corbel::coforall(4, [&](index_t task) {
      if (task == 0) corbel::sleep_for(std::chrono::microseconds(round % 60));
      std::unique_lock hold(guard);
      if (task == 0) {
        changed->notify_all();
        changed.reset();
      }
      while (changed) changed->wait_for(hold, 10us);
      ++ended;
    });
    ASSERT_EQ(ended, 4);
  }
}

TEST(Latch, OpensAtZeroAndMayThenBeFreed) {
  for (int round = 0; round < rounds / 5; ++round) {
    auto done = std::make_unique<corbel::latch>(3);
    corbel::sync([&](corbel::scope& tasks) {
      done->count_down();
      ASSERT_FALSE(done->try_wait());
      tasks.begin([&opening = *done] { opening.count_down(2); });
      done->wait();
      done.reset();
    });
  }
  EXPECT_FALSE(corbel::latch(1).wait_for(1ms));
  EXPECT_TRUE(corbel::latch(0).try_wait());
  EXPECT_THROW(corbel::latch(-1), corbel::error);
}

TEST(Counter, WakesEachWaiterAtItsOwnCount) {
  corbel_counter counter{};
  std::vector<index_t> order;
  corbel::coforall(20, [&](index_t task) {
    corbel_counter_wait(&counter, static_cast<std::uint64_t>(19 - task), CORBEL_FOREVER, nullptr);
    order.push_back(task);
    corbel_counter_add(&counter, 1);
  });
  EXPECT_TRUE(std::ranges::is_sorted(order, std::greater<>{}));
}

TEST(Barrier, KeepsPhasesApart) {
  constexpr int tasks = 7;
  corbel::barrier together(tasks);
  EXPECT_FALSE(together.arrive_and_wait_for(1ms)) << "and this arrival must not count below";
  std::vector<int> phases(tasks);
  corbel::coforall(tasks, [&](index_t task) {
    for (int phase = 1; phase <= rounds / 10; ++phase) {
      phases[static_cast<std::size_t>(task)] = phase;
      together.arrive_and_wait();
      EXPECT_EQ(std::ranges::count(phases, phase), tasks);
      together.arrive_and_wait();
    }
  });
  EXPECT_THROW(corbel::barrier(0), corbel::error);
}

TEST(Channel, DeliversEachValueOnceAndInItsSendersOrder) {
  corbel::channel<std::pair<index_t, int>> values(2);
  corbel::latch sent(3);
  std::atomic<int> received = 0;
  corbel::coforall(7, [&](index_t task) {
    if (task < 3) {
      for (int i = 0; i < rounds; ++i) EXPECT_TRUE(values.send({task, i}));
      sent.count_down();
    } else if (task == 3) {
      sent.wait();
      values.close();
    } else {
      std::vector<int> last(3, -1);
      while (const auto value = values.receive()) {
        EXPECT_LT(std::exchange(last[static_cast<std::size_t>(value->first)], value->second), value->second);
        ++received;
      }
    }
  });
  EXPECT_EQ(received, 3 * rounds);
}

TEST(Channel, RefusesACapacityThatHasWrappedRound) {
  EXPECT_THROW(corbel::channel<int>{SIZE_MAX}, corbel::error);
  EXPECT_THROW(corbel::channel<int>{0}, corbel::error);
}

TEST(Channel, LosesNoValueThatItRefuses) {
  corbel::channel<std::unique_ptr<int>> values(1);
  EXPECT_FALSE(values.try_receive());
  EXPECT_FALSE(values.receive_for(1ms));
  EXPECT_TRUE(values.try_send(std::make_unique<int>(1)));
  auto second = std::make_unique<int>(2);
  const auto offer = [&]() -> std::unique_ptr<int>&& { return std::move(second); };
  EXPECT_FALSE(values.send_for(offer(), 1ms));
  values.close();
  EXPECT_FALSE(values.send(offer()));
  EXPECT_NE(second, nullptr);
  EXPECT_EQ(**values.receive(), 1);
  EXPECT_FALSE(values.receive());
  EXPECT_THROW(corbel::channel<int>(0), corbel::error);
}

TEST(SyncVar, HandsEachValueToOneReader) {
  corbel::sync_var<int> value;
  std::atomic<long> total = 0;
  corbel::coforall(6, [&](index_t task) {
    for (int i = 1; i <= rounds; ++i) {
      if (task % 2 == 0) {
        value.write(i);
      } else {
        total += value.read();
      }
    }
  });
  EXPECT_EQ(total, 3L * rounds * (rounds + 1) / 2);
}

TEST(SyncVar, WakesEveryTaskThatPeeks) {
  corbel::sync_var<std::string> value;
  corbel::coforall(20, [&](index_t task) {
    if (task == 19) value.write("once");
    EXPECT_EQ(value.peek(), "once");
  });
  EXPECT_FALSE(value.write_for("twice", 1ms));
  value.overwrite("again");
  EXPECT_EQ(value.read_for(0s), "again");
  EXPECT_FALSE(value.read_for(1ms));
  value.overwrite("gone");
  value.reset();
  EXPECT_TRUE(value.write_for("last", 0s));
}

}  // namespace
