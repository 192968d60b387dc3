// Tasks and the program's own threads that wait for each other, with short loops in between.
#include <atomic>
#include <corbel/channel.hpp>
#include <corbel/loop.hpp>
#include <corbel/sync_var.hpp>
#include <corbel/task.hpp>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "tests/soak/check.hpp"
#include "tests/soak/mixes.hpp"

namespace soak {
namespace {

void run_short_loop(dice& roll) {
  const corbel::index_t count = roll.between(1, 40);
  std::atomic<word> sum{0};
  corbel::forall(corbel::range{0, count}, [&](corbel::index_t i) { sum += static_cast<word>(i) + 1; });
  expect(sum, static_cast<word>(count * (count + 1) / 2));
}

void dawdle(dice& roll) {
  if (roll.one_in(4)) corbel::yield();
  if (roll.one_in(6)) run_short_loop(roll);
}

// So short that time-outs race with wake-ups.
std::chrono::microseconds moment(dice& roll) { return std::chrono::microseconds(roll.below(200)); }

struct game {
  word seed;
  std::size_t parties;
  std::size_t turns;

  // Runs `body(party, dice)` for all parties at once, some as tasks and some as threads.
  void play(const std::function<void(std::size_t, dice&)>& body) const {
    corbel::coforall(parties, [&](corbel::index_t party) {
      dice roll(hash(seed, static_cast<word>(party)));
      const auto act = [&] { body(static_cast<std::size_t>(party), roll); };
      if (!roll.one_in(3)) return act();
      std::thread own(act);
      corbel::blocking([&] { own.join(); });
    });
  }
};

void count_under_mutex(const game& rules) {
  corbel::mutex lock;
  word count = 0;
  rules.play([&](std::size_t /*party*/, dice& roll) {
    for (std::size_t turn = 0; turn < rules.turns; ++turn) {
      if (roll.one_in(2) || !lock.try_lock_for(moment(roll))) lock.lock();
      const word before = count;
      dawdle(roll);
      count = before + 1;
      lock.unlock();
    }
  });
  expect(count, rules.parties * rules.turns);
}

// Even parties send, and odd ones receive. Each sender's numbers reach each receiver in order.
void pass_through_channel(const game& rules) {
  const std::size_t senders = (rules.parties + 1) / 2;
  corbel::channel<std::pair<std::size_t, word>> numbers(1 + rules.seed % 4);
  std::atomic<std::size_t> sending{senders};
  std::atomic<word> received{0};
  rules.play([&](std::size_t party, dice& roll) {
    if (party % 2 == 0) {
      for (word turn = 1; turn <= rules.turns; ++turn, dawdle(roll)) {
        if (!numbers.send_for(std::pair(party, turn), moment(roll))) numbers.send(std::pair(party, turn));
      }
      if (--sending == 0) numbers.close();
      return;
    }
    for (std::vector<word> latest(rules.parties);; dawdle(roll)) {
      auto got = numbers.receive_for(moment(roll));
      if (!got) got = numbers.receive();
      if (!got) return;
      if (std::exchange(latest[got->first], got->second) >= got->second) wrong("a channel changed the order");
      received += got->second;
    }
  });
  expect(received, senders * rules.turns * (rules.turns + 1) / 2);
}

void meet_at_barrier(const game& rules) {
  corbel::barrier all(rules.parties);
  std::vector<word> reached(rules.parties);
  rules.play([&](std::size_t party, dice& roll) {
    for (word turn = 1; turn <= rules.turns; ++turn, dawdle(roll)) {
      reached[party] = turn;
      if (!all.arrive_and_wait_for(moment(roll))) all.arrive_and_wait();
      for (const word each : reached) expect(each, turn);
      all.arrive_and_wait();
    }
  });
}

void pass_round_a_ring(const game& rules) {
  std::vector<corbel::sync_var<word>> inboxes(rules.parties);
  inboxes[0].write(0);
  rules.play([&](std::size_t party, dice& roll) {
    for (word turn = 0; turn < rules.turns; ++turn, dawdle(roll)) {
      const std::optional<word> early = inboxes[party].read_for(moment(roll));
      const word token = early ? *early : inboxes[party].read();
      expect(token, turn * rules.parties + party);
      inboxes[(party + 1) % rules.parties].write(token + 1);
    }
  });
}

void take_turns(const game& rules) {
  corbel::mutex lock;
  corbel::condition_variable changed;
  word taken = 0;
  rules.play([&](std::size_t party, dice& roll) {
    for (word turn = 0; turn < rules.turns; ++turn, dawdle(roll)) {
      std::unique_lock hold(lock);
      const auto is_mine = [&] { return taken % rules.parties == party; };
      if (!changed.wait_for(hold, moment(roll), is_mine)) changed.wait(hold, is_mine);
      expect(taken++, turn * rules.parties + party);
      changed.notify_all();
    }
  });
}

// The shape of a hybrid GPU loop. A spare thread feeds a device and waits for that thread's signal, while the workers
// run chunks. The latch is freed as soon as it has opened.
void feed_a_device(const game& rules) {
  corbel::channel<std::pair<corbel::latch*, word*>> orders;
  std::thread device([&] {
    while (const auto order = orders.receive()) {
      ++*order->second;
      order->first->count_down();
    }
  });
  rules.play([&](std::size_t /*party*/, dice& roll) {
    word served = 0;
    for (word turn = 1; turn <= rules.turns; ++turn) {
      corbel::latch handed_over(1);
      const auto feed = [&, patience = moment(roll)] {
        const auto done = std::make_unique<corbel::latch>(1);
        orders.send(std::pair(done.get(), &served));
        if (!done->wait_for(patience)) done->wait();
      };
      corbel::sync([&](corbel::scope& feeders) {
        feeders.begin([&] {
          handed_over.count_down();
          corbel::blocking(feed);
        });
        handed_over.wait();
        run_short_loop(roll);
      });
      expect(served, turn);
    }
  });
  orders.close();
  corbel::blocking([&] { device.join(); });
}

}  // namespace

void mix_synchronisation(step given) {
  constexpr std::array games{count_under_mutex, pass_through_channel, meet_at_barrier,
                             pass_round_a_ring, take_turns,           feed_a_device};
  dice roll(given.seed);
  const game rules{roll.next(), 2 + roll.below(5), 1 + roll.below(20)};
  games[roll.below(games.size())](rules);
}

}  // namespace soak
