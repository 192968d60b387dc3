// Making and freeing teams and their blocks, and using several teams at once.
#include <corbel/loop.hpp>
#include <corbel/memory.hpp>
#include <corbel/sync.hpp>
#include <functional>
#include <new>
#include <thread>
#include <vector>

#include "tests/comm/team/support.hpp"

namespace corbel::test {
namespace {

TEST(teams, are_made_by_their_members_alone_in_the_given_order) {
  coforall_locales([] {
    std::vector<int> list;
    for (int locale = num_locales() - 1; locale >= std::min(1, num_locales() - 1); --locale) list.push_back(locale);
    team made;
    if (here() >= list.back()) {
      made = team::create(list);
      verify(made.size() == std::ssize(list) && made.rank() == num_locales() - 1 - here());
      verify(made.locale_at(0) == list[0] && made.locale_at(made.size()) == -1 && made.rank_of(num_locales()) == -1);
      verify(made.all_gather(here()) == list);
    }
    const team known = world().broadcast(made, num_locales() - 1);
    if (made) {
      verify(known == made);
      made.destroy();
    }
    verify(known.size() == -1 && known.rank() == -1);
    verify_fails(CORBEL_BAD_ARGUMENT, {"barrier at user.cpp:1", "no member"}, [&] { known.barrier(line(1)); });
  });
}

TEST(teams, are_split_by_colour_and_ranked_by_key_and_then_by_rank) {
  coforall_locales([] {
    const team made = world().split(here() == 1 ? -1 : here() % 2, here() == 0 ? 1 : 0);
    verify(static_cast<bool>(made) == (here() != 1));
    if (!made) return;
    std::vector<int> expected;
    for (int locale = 2 + here() % 2; locale < num_locales(); locale += 2) expected.push_back(locale);
    if (here() % 2 == 0) expected.push_back(0);
    const team inner = made.split(0);
    made.destroy();
    verify(inner.all_gather(here()) == expected);
    inner.destroy();
  });
}

TEST(teams, of_the_same_locales_are_made_again_and_again_and_never_share_a_handle) {
  coforall_locales([] {
    const std::vector<int> list = world().all_gather(here());
    team last;
    for (int round = 0; round < 20; ++round) {
      const team made = team::create(list);
      verify(made != last && last.size() == -1 && made.all_reduce(round, std::plus<>()) == round * num_locales());
      made.destroy();
      last = made;
    }
  });
}

TEST(teams, run_their_collectives_at_once_on_different_tasks_and_threads) {
  coforall_locales([] {
    const std::array all{world(), world().split(0, -here()), world().split(here() % 2), world().split(0)};
    const auto use = [&](index_t index) {
      const team own = all.at(static_cast<std::size_t>(index));
      for (index_t round = 0; round < 30; ++round) {
        std::vector<index_t> sum(round % 10 == 0 ? 2000 : 1, round + index);
        own.all_reduce(sum, sum, std::plus<>());
        verify(sum.back() == (round + index) * own.size());
      }
    };
    latch ended(1);
    std::thread guest([&] {
      use(3);
      ended.count_down();
    });
    coforall(3, use);
    ended.wait();
    guest.join();
    for (const team each : std::span(all).subspan(1)) each.destroy();
  });
}

TEST(teams, refuse_a_bad_list_and_are_not_freed_while_in_use) {
  verify_fails(CORBEL_BAD_ARGUMENT, {"make at user.cpp:1", "repeats locale 0"},
               [] { return team::create({0, 0}, line(1)); });
  verify_fails(CORBEL_BAD_ARGUMENT, {"lacks the caller"}, [] { return team::create({1}); });
  verify_fails(CORBEL_BAD_ARGUMENT, {"lacks the caller"}, [] { return team::create(std::span<const int>()); });
  verify_fails(CORBEL_BAD_ARGUMENT, {"unknown locale"}, [] { return team::create({0, num_locales()}); });
  verify_fails(CORBEL_BAD_ARGUMENT, {"unknown locale -1"}, [] { return team::create({0, -1}); });
  coforall_locales([] {
    verify_fails(CORBEL_BAD_ARGUMENT, {"the world cannot be destroyed"}, [] { world().destroy(); });
    const team made = world().split(0);
    const auto blocks = made.allocate<char>(1);
    verify_fails(CORBEL_BAD_ARGUMENT, {"still has blocks"}, [&] { made.destroy(); });
    verify_fails(CORBEL_BAD_ARGUMENT, {"not allocated by this team"}, [&] { world().deallocate(blocks); });
    made.deallocate(blocks);
    made.destroy();
  });
}

TEST(blocks, have_one_handle_that_leads_to_every_member) {
  on_each_kind_of_team([](team all) {
    struct alignas(256) cell {
      int value;
    };
    const auto blocks = all.allocate<cell>(static_cast<std::size_t>(all.rank()) + 1);
    verify(all.broadcast(blocks, 0).handle().opaque == blocks.handle().opaque);
    const cell* const own = blocks[all.rank()].local();
    verify(reinterpret_cast<std::uintptr_t>(own) % alignof(cell) == 0 && own[all.rank()].value == 0);
    verify(!blocks[-1] && !blocks[all.size()]);
    all.barrier();
    for (int rank = all.rank(); rank < all.size(); ++rank) {
      verify(blocks[rank].locale() == all.locale_at(rank));
      (blocks[rank] + all.rank()).put({all.rank() + 1});
    }
    all.barrier();
    for (int rank = 0; rank <= all.rank(); ++rank) verify(own[rank].value == rank + 1);
    all.deallocate(blocks);
    verify(!blocks[0]);
    verify_fails(CORBEL_BAD_ARGUMENT, {"have been freed"}, [&] { all.deallocate(blocks); });
  });
}

TEST(blocks, may_be_empty_on_some_members) {
  on_each_kind_of_team([](team all) {
    const auto blocks = all.allocate<int>(static_cast<std::size_t>(all.rank()) % 2);
    if (all.size() > 1) blocks[1].fetch_add(1);
    all.barrier();
    verify(all.size() == 1 || blocks[1].get() == all.size());
    all.deallocate(blocks);
  });
}

TEST(blocks, that_one_member_cannot_have_are_kept_by_none) {
  coforall_locales([] {
    const std::uint64_t before = memory_usage().live;
    std::string message;
    try {
      static_cast<void>(world().allocate<double>(here() == num_locales() - 1 ? SIZE_MAX / 2 : 1000, line(1)));
    } catch (const std::bad_alloc& caught) {
      message = caught.what();
    }
    verify(message.starts_with("allocate at user.cpp:1") && memory_usage().live == before, message);
  });
}

}  // namespace
}  // namespace corbel::test
