// The memory model of docs/memory-model.md. Each test counts the rounds with an outcome that the model forbids.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <corbel/loop.hpp>
#include <corbel/task.hpp>
#include <corbel/team.hpp>
#include <corbel/wait_word.hpp>
#include <cstdint>
#include <vector>

#include "rt/base/sanitizer.hpp"
#include "tests/comm/access/memories.hpp"

namespace corbel::test {
namespace {

using value = std::uint64_t;
using cell = global_ptr<value>;

// A cache line for each round, so that no round sees another's writes.
class variable {
 public:
  variable(int locale, std::size_t rounds) : block_(locale % num_locales(), 8 * rounds) {}
  [[nodiscard]] cell ptr() const { return block_.ptr(); }

 private:
  remote_block<value> block_;
};

// Within a host a race is a few nanoseconds wide and needs many tries, which are cheap there.
std::size_t rounds_to_run() {
  return is_on_another_host(last_locale()) || is_on_another_host(1 % num_locales()) ? 60 : 20'000;
}

// Runs `role(who, offset of the round)` for all roles at once, each on a locale of its own as far as there are any.
// Returns what they saw, by role and round.
template <class Role>
std::vector<std::vector<value>> race(int roles, std::size_t rounds, Role role) {
  const remote_block<value> arrivals(0);
  const remote_block<value> begun(0);
  std::vector<std::vector<value>> seen(static_cast<std::size_t>(roles));
  coforall(roles, [&](index_t who) {
    seen[static_cast<std::size_t>(who)] =
        on(static_cast<int>(who) % num_locales(), [=, arrivals = arrivals.ptr(), begun = begun.ptr()] {
          std::vector<value> own(rounds);
          // Or a role that never blocks would end before its worker had sent the next one off.
          for (begun.add(1); begun.load() < static_cast<value>(roles);) yield();
          for (std::size_t round = 0; round < rounds; ++round) {
            // They start together, but do not wait for long: another role may need this very core.
            arrivals.add(1);
            for (std::size_t looks = 0;
                 looks < rounds / 100 && arrivals.load() < static_cast<value>(roles) * (round + 1); ++looks) {
            }
            own[round] = role(who, 8 * round);
          }
          return own;
        });
  });
  return seen;
}

enum class form : std::uint8_t { put, bytes, atomic, fenced, handle };

void write(form how, cell word, value given) {
  if (how == form::put) word.put(given);
  // Not a whole word, so it is copied like any buffer.
  if (how == form::bytes) reinterpret_pointer_cast<char>(word).put(static_cast<char>(given));
  if (how == form::atomic) word.store(given);
  if (how == form::handle) word.put(nonblocking, {&given, 1}).wait();
  if (how == form::fenced) {
    word.put(unordered, given);
    fence();
  }
}

value read(form how, cell word) { return how == form::atomic ? word.load() : word.get(); }

std::vector<form> forms() {
  std::vector all{form::put, form::atomic, form::fenced, form::handle};
  // By the model a put of bytes races with its reader, and ThreadSanitizer rightly says so.
  if (!rt::sanitizer::has_tsan()) all.push_back(form::bytes);
  return all;
}

class litmus : public testing::TestWithParam<form> {};
INSTANTIATE_TEST_SUITE_P(each_form, litmus, testing::ValuesIn(forms()));

TEST_P(litmus, store_buffering_never_misses_both_writes) {
  const std::size_t rounds = rounds_to_run();
  const variable x(3, rounds);
  const variable y(4, rounds);
  const auto seen = race(2, rounds, [how = GetParam(), x = x.ptr(), y = y.ptr()](index_t who, std::size_t at) {
    write(how, (who == 0 ? x : y) + at, 1);
    return read(how, (who == 0 ? y : x) + at);
  });
  int forbidden = 0;
  for (std::size_t round = 0; round < rounds; ++round)
    forbidden += static_cast<int>(seen[0][round] + seen[1][round] == 0);
  EXPECT_EQ(forbidden, 0);
}

// The writer's flag is on the reader's locale, and its data on a third, so the two take different ways.
TEST_P(litmus, a_flag_passes_a_message) {
  const std::size_t rounds = rounds_to_run();
  const variable data(4, rounds);
  const variable flag(1, rounds);
  const auto seen =
      race(2, rounds, [how = GetParam(), data = data.ptr(), flag = flag.ptr()](index_t who, std::size_t at) {
        if (who == 0) {
          write(how, data + at, 1);
          write(how == form::fenced ? form::put : how, flag + at, 1);
          return value{1};
        }
        wait_word((flag + at).local(), comparison::equal, 1);
        return read(how, data + at);
      });
  EXPECT_EQ(std::ranges::count(seen[1], 0U), 0);
}

TEST_P(litmus, independent_readers_agree_on_the_order_of_independent_writes) {
  const std::size_t rounds = rounds_to_run() / 4;
  const variable x(4, rounds);
  const variable y(0, rounds);
  const auto seen = race(4, rounds, [how = GetParam(), x = x.ptr(), y = y.ptr()](index_t who, std::size_t at) {
    const cell first = (who % 2 == 0 ? x : y) + at;
    if (who < 2) write(how, first, 1);
    if (who < 2) return value{0};
    const bool saw_first = read(how, first) != 0;
    return static_cast<value>(saw_first && read(how, (who % 2 == 0 ? y : x) + at) == 0);
  });
  int forbidden = 0;
  for (std::size_t round = 0; round < rounds; ++round)
    forbidden += static_cast<int>(seen[2][round] + seen[3][round] == 2);
  EXPECT_EQ(forbidden, 0);
}

TEST_P(litmus, a_word_never_goes_back_to_an_older_value) {
  const std::size_t rounds = rounds_to_run() / 2;
  const variable x(4, rounds);
  const auto went_back = race(2, rounds, [how = GetParam(), x = x.ptr()](index_t who, std::size_t at) {
    if (who == 0) {
      write(how, x + at, 1);
      write(how, x + at, 2);
      return static_cast<value>(read(how, x + at) != 2);
    }
    const value earlier = read(how, x + at);
    return static_cast<value>(read(how, x + at) < earlier);
  });
  for (const auto& role : went_back) EXPECT_EQ(std::ranges::count(role, 1U), 0);
}

// The reader looks with plain loads, last word first. The sizes are those of one message, of several, and of a transfer
// that takes long enough for a signal to overtake it.
TEST(message_passing, a_signal_follows_all_its_data) {
  for (const std::size_t count : {1U, 1000U, 2000U, 100'000U}) {
    const remote_block<value> data(last_locale(), count + 1);
    const remote_block<value> taken(0);
    const cell signal = data.ptr() + count;
    constexpr value rounds = 6;
    auto stale = async_on(last_locale(), [count, data = data.ptr(), signal, taken = taken.ptr()] {
      std::size_t found = 0;
      for (value round = 1; round <= rounds; ++round) {
        wait_word(signal.local(), comparison::equal, round);
        const value* const words = data.local();
        for (std::size_t index = count; index-- > 0;) found += static_cast<std::size_t>(words[index] != round);
        taken.store(round);
      }
      return found;
    });
    for (value round = 1; round <= rounds; ++round) {
      data.ptr().put_signal(unordered, std::vector<value>(count, round),
                            round % 2 == 0 ? signal_add(signal) : signal_set(signal, round));
      wait_word(taken.ptr().local(), comparison::equal, round);
    }
    fence();
    EXPECT_EQ(stale.get(), 0U) << count;
  }
}

TEST(message_passing, a_remote_call_and_a_barrier_follow_earlier_puts) {
  constexpr std::size_t count = 4000;
  const remote_block<value> data(last_locale(), count);
  const remote_block<value> stale(0);
  coforall_locales([last = data.ptr() + (count - 1), data = data.ptr(), stale = stale.ptr()] {
    for (value round = 1; round <= 10; ++round) {
      const auto check = [last, stale, round] {
        if (last.get() != round) stale.add(1);
      };
      if (here() == static_cast<int>(round) % num_locales()) {
        data.put(std::vector<value>(count, round));
        if (round % 2 == 0) on(last_locale(), check);
      }
      world().barrier();
      check();
      world().barrier();
    }
  });
  EXPECT_EQ(stale.ptr().load(), 0U);
}

TEST(message_passing, a_barrier_completes_unordered_operations) {
  constexpr std::size_t count = 200;
  in_each_memory<value>(count, [](cell data) {
    const remote_block<value> stale(0);
    coforall_locales([data, stale = stale.ptr()] {
      for (std::size_t index = 0; index < count; ++index) (data + index).add(unordered, 1);
      world().barrier();
      value seen = 0;
      (data + (count - 1)).get(unordered, seen);
      world().barrier();
      if (seen != static_cast<value>(num_locales())) stale.add(1);
    });
    EXPECT_EQ(stale.ptr().load(), 0U);
  });
}

}  // namespace
}  // namespace corbel::test
