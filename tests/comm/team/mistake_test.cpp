// Mistakes in collective calls: each fails on every member, and leaves the team fit for use.
#include <corbel/loop.hpp>
#include <corbel/sync.hpp>
#include <corbel/task.hpp>
#include <functional>
#include <vector>

#include "tests/comm/team/support.hpp"

namespace corbel::test {
namespace {

class mistake : public testing::Test {
 protected:
  void SetUp() override {
    if (num_locales() == 1) GTEST_SKIP() << "it takes two to disagree";
  }
  void TearDown() override {
    coforall_locales([] { verify(world().all_reduce(1, std::plus<>()) == num_locales()); });
  }
};

bool is_last() { return here() == num_locales() - 1; }

// The last locale calls from line 2, and the others from line 1.
site own_line() { return line(is_last() ? 2 : 1); }

template <class Action>
void verify_both_are_named(std::string_view usual, std::string_view odd, Action action,
                           std::source_location where = std::source_location::current()) {
  const std::string first = "at user.cpp:1" + std::string(usual);
  const std::string second = "locale " + std::to_string(num_locales() - 1) + " at user.cpp:2" + std::string(odd);
  verify_fails(CORBEL_BAD_ARGUMENT, {first, second}, action, where);
}

TEST_F(mistake, different_calls_sizes_roots_and_types_are_named_with_both_sites) {
  coforall_locales([] {
    std::vector<int> data(100'000);
    verify_both_are_named(": barrier", ": broadcast of 400,000 bytes from rank 0", [&] {
      is_last() ? world().broadcast(std::span(data), 0, own_line()) : world().barrier(own_line());
    });
    verify_both_are_named(": broadcast of 4 bytes", ": broadcast of 400,000 bytes", [&] {
      world().broadcast(std::span(data).first(is_last() ? data.size() : 1), 0, own_line());
    });
    verify_both_are_named(": reduce of 4 bytes to rank 0", ": reduce of 4 bytes to rank 1",
                          [] { return world().reduce(1, std::plus<>(), is_last() ? 1 : 0, own_line()); });
    verify_both_are_named(": all_reduce of 4 bytes by add on int32", ": all_reduce of 4 bytes by max on float32", [] {
      return is_last() ? static_cast<int>(world().all_reduce(1.0F, maximum(), own_line()))
                       : world().all_reduce(1, std::plus<>(), own_line());
    });
    std::vector<int> list = world().all_gather(here());
    if (is_last()) std::swap(list[0], list[1]);
    verify_both_are_named(": create", ": create, with the locales in another order",
                          [&] { return team::create(list, own_line()); });
    const std::array both{world().allocate<int>(1), world().allocate<int>(1)};
    verify_both_are_named(": deallocate", ": deallocate, with other blocks",
                          [&] { world().deallocate(both[is_last() ? 1 : 0], own_line()); });
    for (const auto each : both) world().deallocate(each);
  });
}

TEST_F(mistake, counts_that_two_members_disagree_on_are_named_with_both_sites) {
  coforall_locales([] {
    const auto members = static_cast<std::size_t>(num_locales());
    const std::vector<int> source(members + 1);
    std::vector<int> target(2 * members);
    const std::vector<std::size_t> ones(members, 1);
    std::vector<std::size_t> counts = ones;
    if (is_last()) counts[0] = 2;
    verify_both_are_named(" expects 4 bytes", " sends 8 bytes",
                          [&] { world().all_to_all(target, ones, source, counts, own_line()); });
    const std::span<const int> own(source.data(), counts[0]);
    verify_both_are_named(" expects 4 bytes", " sends 8 bytes", [&] { world().gather(target, own, 0, own_line()); });
    verify_both_are_named(": all_gather of", ": all_gather of", [&] { world().all_gather(target, own, own_line()); });
  });
}

TEST_F(mistake, one_members_bad_argument_fails_the_call_on_all) {
  coforall_locales([] {
    const auto verify_refused = [](std::string_view reason, auto action) {
      verify_fails(CORBEL_BAD_ARGUMENT, {is_last() ? reason : "gave a bad argument", "user.cpp:2"}, action);
    };
    verify_refused("the root is -1", [] { return world().broadcast(1, is_last() ? -1 : 0, own_line()); });
    const std::vector<int> source(2);
    std::vector<int> target(is_last() ? 1 : 2 * static_cast<std::size_t>(num_locales()));
    verify_refused("too short", [&] { world().all_reduce(target, source, std::plus<>(), own_line()); });
    std::vector<std::size_t> counts(static_cast<std::size_t>(num_locales()), 2);
    verify_refused("too short", [&] { world().all_gather(target, counts, source, own_line()); });
    const auto reduce_by = [](corbel_reduction odd, std::size_t count) {
      const corbel_reduction usual{sizeof usual, CORBEL_FLOAT64, CORBEL_ADD, nullptr, nullptr, 0, 0};
      double value = 1;
      detail::check(corbel_team_all_reduce(corbel_world(), &value, &value, is_last() ? count : 1,
                                           is_last() ? &odd : &usual, own_line().handle()));
    };
    constexpr std::size_t size = sizeof(corbel_reduction);
    verify_refused("lacks its size", [&] { reduce_by({}, 1); });
    verify_refused("operation", [&] { reduce_by({size, CORBEL_FLOAT64, CORBEL_XOR, nullptr, nullptr, 0, 0}, 1); });
    verify_refused("below 2^48",
                   [&] { reduce_by({size, CORBEL_INT64, CORBEL_ADD, nullptr, nullptr, 0, 0}, SIZE_MAX); });
  });
}

TEST_F(mistake, a_combining_function_that_throws_fails_the_call_on_all) {
  coforall_locales([] {
    for (const std::size_t count : {1U, 5000U}) {
      std::vector<int> data(count);
      int own_errors = 0;
      try {
        world().all_reduce(data, data, [](int, int) -> int { throw std::domain_error("no"); });
        verify(false);
      } catch (const std::domain_error&) {
        own_errors = 1;
      } catch (const error& caught) {
        verify(caught.status() == CORBEL_ABANDONED, caught.what());
      }
      verify(world().all_reduce(own_errors, std::plus<>()) > 0);
    }
  });
}

TEST_F(mistake, a_combining_function_that_throws_on_one_member_alone_fails_the_call_on_all) {
  coforall_locales([] {
    for (int thrower = 0; thrower < num_locales(); ++thrower) {
      bool has_thrown = false;
      const auto add = [&](int left, int right) {
        has_thrown = here() == thrower;
        return has_thrown ? throw std::domain_error("no") : left + right;
      };
      int failures = 1;
      try {
        const int sum = world().all_reduce(1, add);
        failures = sum == num_locales() ? 0 : -1;
      } catch (const std::domain_error&) {
        verify(has_thrown);
      } catch (const error& caught) {
        verify(!has_thrown && caught.status() == CORBEL_ABANDONED, caught.what());
      }
      // Not every member need fold.
      const bool has_failed = world().broadcast(has_thrown, thrower);
      verify(world().all_reduce(failures, std::plus<>()) == (has_failed ? num_locales() : 0));
    }
  });
}

TEST_F(mistake, blocks_can_be_freed_after_a_body_has_thrown_instead_of_freeing_them) {
  team_blocks<int> blocks;
  sync([&](scope& tasks) {
    for (int locale = 1; locale < num_locales(); ++locale) {
      tasks.begin_on(locale, [] { return world().allocate<int>(1); });
    }
    blocks = world().allocate<int>(1);
  });
  const auto body = [blocks] {
    if (is_last()) throw std::domain_error("the cause");
    world().deallocate(blocks);
  };
  EXPECT_THROW(coforall_locales(body), std::domain_error);
  coforall_locales([blocks] { world().deallocate(blocks); });
}

TEST_F(mistake, a_body_that_throws_instead_of_arriving_is_the_error_of_its_call) {
  // It throws before the others remind it, and after.
  for (const int delay : {0, 50}) {
    for (const int thrower : {0, num_locales() - 1}) {
      const auto body = [thrower, delay] {
        if (here() == thrower) {
          sleep_for(std::chrono::milliseconds(delay));
          throw std::domain_error("the cause");
        }
        verify_fails(CORBEL_ABANDONED, {"barrier at user.cpp:1", "coforall_locales at user.cpp:9"},
                     [] { world().barrier(line(1)); });
        static_cast<void>(world().all_gather(1));
      };
      EXPECT_THROW(coforall_locales(body, line(9)), std::domain_error);
    }
  }
}

TEST_F(mistake, a_body_that_throws_ends_the_making_of_a_team) {
  const auto body = [] {
    const std::vector<int> list = world().all_gather(here());
    if (is_last()) throw std::domain_error("the cause");
    static_cast<void>(team::create(list));
  };
  EXPECT_THROW(coforall_locales(body), std::domain_error);
}

TEST_F(mistake, a_body_that_throws_leaves_the_collectives_of_other_calls_alone) {
  sync([](scope& tasks) {
    tasks.begin([] {
      coforall_locales([] {
        if (is_last()) sleep_for(std::chrono::milliseconds(60));
        world().barrier();
      });
    });
    EXPECT_THROW(coforall_locales([] { throw std::domain_error("elsewhere"); }), std::domain_error);
  });
}

TEST_F(mistake, the_main_task_alone_does_not_wait_for_locales_that_only_serve) {
  // The other workers have started, and are idle again.
  coforall(num_workers(), [](index_t) {});
  verify_fails(CORBEL_STOPPED, {"barrier at user.cpp:1", "corbel_finalize", "coforall_locales"},
               [] { world().barrier(line(1)); });
}

TEST_F(mistake, the_main_task_does_wait_while_its_tasks_or_calls_may_bring_the_others) {
  const auto arrive_late = [] {
    sleep_for(std::chrono::milliseconds(60));
    world().barrier();
  };
  sync([&](scope& tasks) {
    for (int locale = 1; locale < num_locales(); ++locale) tasks.begin_on(locale, arrive_late);
    world().barrier();
  });
  sync([](scope& tasks) {
    tasks.begin([] {
      sleep_for(std::chrono::milliseconds(60));
      coforall_locales([] {
        if (here() != 0) world().barrier();
      });
    });
    world().barrier();
  });
}

TEST_F(mistake, a_collective_inside_local_only_is_refused_unless_the_team_is_local) {
  const team alone = team::create({0});
  local_only([&] {
    verify_fails(CORBEL_BAD_STATE, {"barrier at user.cpp:1", "local_only"}, [] { world().barrier(line(1)); });
    EXPECT_EQ(alone.all_reduce(5, std::plus<>()), 5);
  });
  alone.destroy();
}

}  // namespace
}  // namespace corbel::test
