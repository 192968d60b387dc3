// The other forms of a remote call, local_only and per_locale, from inside a job.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <corbel/corbel.hpp>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "tests/comm/remote_block.hpp"

namespace corbel::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StrEq;
using testing::ThrowsMessage;

TEST(fast_on, returns_results_and_exceptions_of_any_size_from_every_locale) {
  for (int locale = 0; locale < num_locales(); ++locale) {
    EXPECT_EQ(fast_on(locale, [five = 5] { return five + here(); }), 5 + locale);
    for (const std::size_t bytes : {0U, 100U, 113U, 20'000U, 1'000'000U}) {
      const std::string text(bytes, 'x');
      EXPECT_TRUE(fast_on(locale, with(text), [](const std::string& got) { return got + "!"; }) == text + "!");
    }
    EXPECT_THAT([&] { fast_on(locale, [] { throw std::length_error("long"); }); },
                ThrowsMessage<std::length_error>(StrEq("long")));
  }
}

TEST(fast_on, runs_one_handler_at_a_time_on_a_locale) {
  constexpr int calls = 300;
  per_locale<int> plain_counter;
  coforall_locales([counter = plain_counter.ref()] {
    coforall(3, [=](index_t) {
      for (int call = 0; call < calls; ++call) fast_on(0, [counter] { ++*counter; });
    });
  });
  EXPECT_EQ(*plain_counter, 3 * calls * num_locales());
}

TEST(fast_on, is_served_while_all_the_targets_workers_spin) {
  if (num_locales() == 1) GTEST_SKIP() << "needs a second locale";
  struct state {
    std::atomic<int> spinning{0};
    std::atomic<bool> may_end{false};
  };
  per_locale<state> owner;
  const auto shared = owner.ref();
  auto busy = async_on(1, [shared] {
    coforall(num_workers(), [&](index_t) {
      for (++shared->spinning; !shared->may_end;) std::this_thread::yield();
    });
  });
  wait_until([&] { return fast_on(1, [shared] { return shared->spinning == num_workers(); }); });
  fast_on(1, [shared] { shared->may_end = true; });
  busy.get();
}

TEST(fast_on, may_wake_a_task_but_not_communicate) {
  per_locale<latch> gate(with(1));
  auto waiting = async_on(last_locale(), [gate = gate.ref()] { gate->wait(); });
  fast_on(last_locale(), [gate = gate.ref()] { gate->count_down(); });
  waiting.get();

  if (num_locales() == 1) return;
  const auto call_back = [] { fast_on(1, [] { on(0, [] {}, site("inner.cpp", 2)); }, site("outer.cpp", 1)); };
  EXPECT_THAT(call_back, ThrowsMessage<error>(AllOf(HasSubstr("inner.cpp:2"), HasSubstr("outer.cpp:1"))));
}

TEST(fast_on, has_task_local_values_of_its_own) {
  static const task_local<int> value;
  *value = 7;
  EXPECT_EQ(fast_on(here(), [] { return (*value)++; }), 0);
  EXPECT_EQ(fast_on(last_locale(), [] { return *value; }), 0);
  EXPECT_EQ(*value, 7);
}

TEST(async_on, gives_results_and_exceptions_through_its_future) {
  std::vector<future<std::string>> all;
  all.reserve(static_cast<std::size_t>(num_locales()));
  for (int locale = 0; locale < num_locales(); ++locale) {
    all.push_back(async_on(locale, with(std::string(50'000, 'a')),
                           [](const std::string& text) { return text + std::to_string(here()); }));
  }
  for (std::size_t locale = 0; locale < all.size(); ++locale) {
    EXPECT_TRUE(all[locale].get() == std::string(50'000, 'a') + std::to_string(locale));
  }
  auto failing = async_on(last_locale(), []() -> int { throw std::range_error("far"); });
  EXPECT_THAT([&] { failing.get(); }, ThrowsMessage<std::range_error>(StrEq("far")));
  EXPECT_THROW(static_cast<void>(async_on(num_locales(), [] {})), error);
}

TEST(async_on, starts_while_the_caller_keeps_its_worker) {
  if (num_locales() == 1) GTEST_SKIP() << "needs a second locale";
  per_locale<std::atomic<bool>> started;
  auto call = async_on(1, [started = started.ref()] { fast_on(0, [started] { *started = true; }); });
  while (!*started) std::this_thread::yield();
  call.get();
}

TEST(async_on, can_be_polled_and_is_joined_by_its_destructor) {
  per_locale<latch> gate(with(1));
  const remote_block<int> ended(0);
  {
    const auto call = async_on(last_locale(), [gate = gate.ref(), ended = ended.ptr()] {
      gate->wait();
      ended.put(1);
    });
    EXPECT_FALSE(call.wait_for(std::chrono::milliseconds(1)));
    fast_on(last_locale(), [gate = gate.ref()] { gate->count_down(); });
  }
  EXPECT_EQ(ended.ptr().get(), 1);
}

int count_leaves(int depth) {
  if (depth == 0) return 1;
  auto left = async_on((here() + 1) % num_locales(), [depth] { return count_leaves(depth - 1); });
  return on((here() + 2) % num_locales(), [depth] { return count_leaves(depth - 1); }) + left.get();
}

TEST(async_on, nests) { EXPECT_EQ(count_leaves(7), 128); }

// Each takes a whole window, and none ends before all have started.
TEST(begin_on, tasks_that_wait_for_each_other_may_exceed_the_window) {
  constexpr int tasks = 6;
  per_locale<latch> all_started(with(tasks));
  const std::string load(1'100'000, 'x');
  sync([&](scope& each) {
    for (int task = 0; task < tasks; ++task) {
      each.begin_on(last_locale(), with(load), [all = all_started.ref()](const std::string&) {
        all->count_down();
        all->wait();
      });
    }
  });
  EXPECT_TRUE(on(last_locale(), [all = all_started.ref()] { return all->try_wait(); }));
}

TEST(local_only, allows_what_stays_here_and_returns_the_result) {
  const remote_block<int> own(0);
  const int sum = local_only([&] {
    own.ptr().put(3);
    return own.ptr().get() + on(here(), [] { return 4; }) + fast_on(here(), [] { return 5; });
  });
  EXPECT_EQ(sum, 12);
  EXPECT_THROW(local_only([] { throw std::domain_error(""); }), std::domain_error);
  EXPECT_EQ(on(last_locale(), [] { return here(); }), last_locale());
}

TEST(local_only, refuses_communication_and_names_both_sites) {
  if (num_locales() == 1) GTEST_SKIP() << "needs a second locale";
  const remote_block<std::int64_t> far(1);
  far.ptr().put(1);
  const site at("culprit.cpp", 2);
  const auto refuses = [](auto action) {
    EXPECT_THAT([&] { local_only(action, site("promise.cpp", 1)); },
                ThrowsMessage<error>(AllOf(HasSubstr("culprit.cpp:2"), HasSubstr("promise.cpp:1"))));
  };
  refuses([&] { on(1, [] {}, at); });
  refuses([&] { fast_on(1, [] {}, at); });
  refuses([&] { async_on(1, [] {}, at).get(); });
  refuses([&] { coforall_locales([] {}, at); });
  refuses([&] { sync([&](scope& tasks) { tasks.begin_on(1, [] {}, at); }); });
  refuses([&] { const per_locale<int> everywhere(at); });
  refuses([&] { const array<int> everywhere(block(range{0, 10}), "a", 0, at); });
  // Also in the tasks that it begins, at any depth.
  refuses([&] { forall(range{0, 100}, [&](index_t i) { on(i == 99 ? 1 : 0, [] {}, at); }); });
  refuses([&] { coforall(3, [&](index_t) { async([&] { on(1, [] {}, at); }).get(); }); });
  refuses([&] { on(here(), [] { on(1, [] {}, site("culprit.cpp", 2)); }); });
  EXPECT_EQ(far.ptr().get(), 1);
}

TEST(local_only, leaves_other_tasks_alone) {
  latch inside(1);
  latch called(1);
  auto other = async([&] {
    inside.wait();
    const int answer = on(last_locale(), [] { return here(); });
    called.count_down();
    return answer;
  });
  local_only([&] {
    inside.count_down();
    called.wait();
  });
  EXPECT_EQ(other.get(), last_locale());
}

std::atomic<int> living;

struct tracked {
  tracked(std::string text, int failing_locale) : name(std::move(text) + std::to_string(here())) {
    if (here() == failing_locale) throw std::invalid_argument(name);
    ++living;
  }
  tracked(const tracked&) = delete;
  tracked& operator=(const tracked&) = delete;
  ~tracked() { --living; }

  alignas(128) std::string name;
};

int living_everywhere() {
  int sum = 0;
  for (int locale = 0; locale < num_locales(); ++locale) sum += on(locale, [] { return living.load(); });
  return sum;
}

TEST(per_locale, builds_and_destroys_one_on_each_locale) {
  {
    per_locale<tracked> first(with(std::string("of "), -1));
    const per_locale<tracked> moved = std::move(first);
    EXPECT_EQ(living_everywhere(), num_locales());
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(&*moved) % 128, 0U);
    for (int locale = 0; locale < num_locales(); ++locale) {
      EXPECT_EQ(on(locale, [each = moved.ref()] { return each->name; }), "of " + std::to_string(locale));
    }
  }
  EXPECT_EQ(living_everywhere(), 0);
}

TEST(per_locale, is_undone_everywhere_if_one_constructor_throws) {
  EXPECT_THAT([] { per_locale<tracked>(with(std::string(), last_locale())); },
              ThrowsMessage<std::invalid_argument>(StrEq(std::to_string(last_locale()))));
  EXPECT_EQ(living_everywhere(), 0);
}

TEST(per_locale, catches_a_use_after_its_scope_even_when_the_slot_is_reused) {
  const auto stale = per_locale<int>(site("made.cpp", 1)).ref();
  const per_locale<int> successor;
  EXPECT_THAT([&] { on(last_locale(), [stale] { return stale.local(site("used.cpp", 2)); }); },
              ThrowsMessage<error>(HasSubstr("created at made.cpp:1, used at used.cpp:2")));
  EXPECT_THAT([] { return *per_locale_ref<int>(); }, ThrowsMessage<error>(HasSubstr("a ref to none")));
}

TEST(per_locale, can_be_made_by_every_locale_at_once) {
  coforall_locales([] {
    per_locale<int> owner(with(here()));
    coforall_locales([each = owner.ref(), maker = here()] {
      if (*each != maker) throw std::logic_error("another's instance");
    });
  });
}

}  // namespace
}  // namespace corbel::test
