// When halos are refreshed, and loops in their collective form. The property test has what halos hold.
#include <corbel/collective_loop.hpp>
#include <corbel/sync.hpp>
#include <corbel/task.hpp>

#include "tests/array/support.hpp"

namespace {

using namespace array_tests;

corbel::domain<1> ring_of(index_t size) { return corbel::stencil(range{0, size}, 1, {.periodic = {true}}); }

// With two locales, both edges come from the same neighbour.
std::uint64_t transfers_round_a_ring() {
  return corbel::num_locales() <= 2 ? 2 * other_locales() : 2 * (other_locales() + 1);
}

// The sum of each element's left neighbour, weighted by the index.
template <class Array>
index_t read_left_neighbours(const Array& items) {
  index_t total = 0;
  corbel::forall(items.domain(), with(in(items), corbel::reduce_into(total, std::plus<>{})),
                 [](index_t i, auto x, index_t& own) { own += i * x(i - 1); });
  return total;
}

TEST(Halo, IsRefreshedOnlyAfterAWrite) {
  array<index_t> items{ring_of(20), "items", 1};
  const corbel::budget one_spawn{.spawns = other_locales(), .operations = other_locales()};
  EXPECT_TRUE(within(one_spawn, [&] { EXPECT_EQ(read_left_neighbours(items), 190); }));
  const auto rewrites = {
      +[](array<index_t>& all) { corbel::assign(all, array<index_t>{range{0, 20}, "twos", 2}); },
      +[](array<index_t>& all) { corbel::forall(all.domain(), with(inout(all)), [](index_t i, auto x) { ++x(i); }); }};
  index_t expected = 190;
  for (const auto rewrite : rewrites) {
    rewrite(items);
    expected += 190;
    const auto spent = corbel::measure([&] { EXPECT_EQ(read_left_neighbours(items), expected); });
    EXPECT_EQ(spent.gets(), transfers_round_a_ring());
    EXPECT_EQ(spent.operations(), transfers_round_a_ring() + other_locales());

    EXPECT_EQ(items.get(19) * 20, corbel::sum(items));
    EXPECT_EQ(corbel::sum(std::as_const(items).slice({0, 1})), items.local(in)(0));
    EXPECT_TRUE(within(one_spawn, [&] { read_left_neighbours(items); }));
    EXPECT_TRUE(within({.gets = 0}, [&] {
      corbel::on(last_locale(), [all = std::as_const(items).ref()] { read_left_neighbours(all); });
    }));
  }
}

TEST(Halo, IsLeftAloneByALoopThatDoesNotReadIt) {
  auto items = numbered(ring_of(20));
  EXPECT_TRUE(within({.operations = 2 * other_locales()}, [&] {
    corbel::forall(items.domain(), with(inout(items, corbel::no_halo)), [](index_t i, auto x) { x(i) *= 2; });
    EXPECT_EQ(corbel::sum(items), 380);
  }));
}

TEST(Halo, OfSmallArraysIsNotMadeStaleByReadingThem) {
  array<std::vector<index_t>> lists{ring_of(10), "lists"};
  array<array<index_t>> rows{ring_of(10), "rows"};
  corbel::forall(lists.domain(), with(out(lists), out(rows)), [](index_t i, auto list, auto row) {
    list(i).assign(static_cast<std::size_t>(i) + 1, i);
    row(i) = {range{0, i + 1}, "row", i};
  });
  const auto read = [&] {
    corbel::forall(lists.domain(), with(in(lists), in(rows)), [](index_t i, auto list, auto row) {
      const index_t next = (i + 1) % 10;
      EXPECT_EQ(list(i + 1), std::vector<index_t>(static_cast<std::size_t>(next) + 1, next));
      EXPECT_EQ(row(i + 1).get(next), next);
    });
  };
  EXPECT_EQ(corbel::measure(read).gets(), 2 * transfers_round_a_ring());
  EXPECT_EQ(corbel::measure(read).gets(), 0U);
}

TEST(Halo, ShowsAWriteThroughAViewThatWasTakenBeforeTheLastRefresh) {
  array<index_t> items{ring_of(20), "items"};
  const auto own = items.local(out);
  const index_t edge = own.indices().last - 1;
  for (const index_t value : {1, 2}) {
    own(edge) = value;
    EXPECT_EQ(read_left_neighbours(items), (edge + 1) % 20 * value);
    corbel::on(items.domain().owner((edge + 1) % 20), [all = std::as_const(items).ref(), edge, value] {
      EXPECT_EQ(all.local(in)((edge + 1) % 20 - 1), value);
    });
  }
}

TEST(Halo, ThatWasReadDuringAWriteIsNotTakenForFresh) {
  array<index_t> items{ring_of(20), "items"};
  const auto read_only = std::as_const(items).ref();
  corbel::forall(items.domain().slice({19, 20}), with(out(items)), [read_only](index_t i, auto x) {
    corbel::on(0, [read_only] { EXPECT_EQ(read_only.local(in)(-1), 0); });
    x(i) = 7;
  });
  EXPECT_EQ(read_only.local(in)(-1), 7);
}

TEST(Halo, OfAnArrayThatTheLoopWritesShowsItAsItWasBefore) {
  auto items = numbered(ring_of(corbel::num_locales()));
  for (int round = 0; round < 20; ++round) {
    corbel::forall(items.domain(), with(inout(items)), [](index_t i, auto x) { x(i) = x(i + 1); });
  }
  for (const index_t i : items.domain().indices()) EXPECT_EQ(items.get(i), (i + 20) % corbel::num_locales());
}

TEST(DomainLoop, CostsOneTreeSpawnWhateverItsArrays) {
  const auto space = corbel::cyclic(box<2>{{0, 20}, {0, 20}});
  const auto from = numbered(space);
  array<index_t, 2> to{space, "to"};
  index_t most = 0;
  const auto spent = corbel::measure([&] {
    corbel::forall(space.slice({{1, 19}, {1, 19}}),
                   with(out(to), in(from), corbel::reduce_into(most, corbel::maximum{})),
                   [](index_t i, index_t j, auto x, auto y, index_t& own) { own = std::max(own, x(i, j) = y(i, j)); });
  });
  EXPECT_EQ(spent.spawns(), other_locales());
  EXPECT_EQ(spent.operations(), other_locales());
  EXPECT_EQ(most, 198);
}

TEST(DomainLoop, GivesWholeChunksOnRequest) {
  auto items = numbered(corbel::block_cyclic(range{0, 100}, 8));
  index_t covered = 0;
  corbel::forall_chunks(items.domain(), with(inout(items), corbel::reduce_into(covered, std::plus<>{})),
                        [](range chunk, auto x, index_t& own) {
                          std::fill_n(&x(chunk.first), chunk.size(), 3);
                          own += chunk.size();
                        });
  EXPECT_EQ(covered, 100);
  EXPECT_THAT(contents(items), testing::Each(3));
}

TEST(CollectiveLoop, SpawnsNothingAndSendsEachNeighbourOneTransfer) {
  static constexpr int rounds = 51;
  auto items = numbered(ring_of(corbel::num_locales()));
  const auto all = items.ref();
  const auto spent = corbel::measure([&] {
    corbel::coforall_locales([all] {
      int ran = 0;
      for (int round = 0; round < rounds; ++round) {
        corbel::forall(corbel::world(), all.domain(), with(inout(all)), [&](index_t i, auto x) {
          x(i) = x(i + 1);
          ++ran;
        });
      }
      EXPECT_EQ(ran, rounds);
    });
  });
  EXPECT_EQ(spent.spawns(), other_locales());
  EXPECT_EQ(spent.operations(), other_locales() + rounds * transfers_round_a_ring());
  EXPECT_EQ(items.get(0), rounds % corbel::num_locales());
}

TEST(CollectiveLoop, ExchangesEdgesOfManyPackets) {
  auto items = numbered(corbel::stencil(box<2>{{0, 3 * corbel::num_locales()}, {0, 3000}}, 2, {.grid = {0, 1}}));
  corbel::coforall_locales([all = items.ref()] {
    const index_t rows = all.domain().indices()[0].last;
    corbel::forall(corbel::world(), all.domain().slice({{0, rows - 2}, {0, 3000}}), with(in(all)),
                   [](index_t i, index_t j, auto x) { ASSERT_EQ(x(i + 2, j), x(i, j) + 20); });
  });
}

TEST(CollectiveLoop, LetsOneMemberReadTheHaloAloneWhileTheOthersWaitInIt) {
  auto items = numbered(ring_of(20));
  corbel::coforall_locales([all = items.ref()] {
    for (int round = 0; round < 5; ++round) {
      if (corbel::here() == 0) {
        EXPECT_EQ(read_left_neighbours(all), 2280);
      }
      corbel::forall(corbel::world(), all.domain(), with(in(all)), [](index_t, auto) {});
    }
  });
}

TEST(CollectiveLoop, ShowsTheEdgesAsTheyWereThoughAMemberExposesTheArrayRightAfterIt) {
  static array<index_t> items;
  items = numbered(ring_of(20));
  corbel::coforall_locales([all = std::as_const(items).ref()] {
    if (corbel::here() != 0) corbel::yield();
    corbel::forall(corbel::world(), all.domain(), with(in(all)),
                   [](index_t i, auto x) { EXPECT_EQ(x(i + 1), (i + 1) % 20); });
    if (corbel::here() == 0) items.put(0, -1);
  });
  items = {};
}

TEST(CollectiveLoop, ThatOneLocaleCallsAloneIsRefused) {
  if (corbel::num_locales() == 1) GTEST_SKIP() << "it needs two locales";
  const auto alone = [] { corbel::forall(corbel::world(), block(range{0, 9}), [](index_t) {}); };
  EXPECT_THAT(alone, throws_error("coforall_locales"));
  EXPECT_THAT([&] { corbel::on(1, alone); }, throws_error("coforall_locales"));
}

TEST(CollectiveLoop, GivesEveryMemberItsReductions) {
  corbel::coforall_locales([space = block(range{0, 10})] {
    std::string digits = ">";
    double least = 100;
    corbel::forall(corbel::world(), space,
                   with(corbel::reduce_into(digits, std::plus<>{}), corbel::reduce_into(least, corbel::minimum{})),
                   [](index_t i, std::string& text, double& low) {
                     text += std::to_string(i);
                     low = std::min(low, 9.5 - static_cast<double>(i));
                   });
    EXPECT_EQ(digits, ">0123456789");
    EXPECT_EQ(least, 0.5);
  });
}

TEST(CollectiveLoop, RunsOnATeamThatHasAllItsOwners) {
  if (corbel::num_locales() < 3) GTEST_SKIP() << "it needs three locales";
  auto items = numbered(corbel::stencil(range{0, 10}, 1, {.locales = {2, 1}}));
  corbel::coforall_locales([all = items.ref()] {
    if (corbel::here() != 1 && corbel::here() != 2) return;
    const auto pair = corbel::team::create({1, 2});
    index_t total = 0;
    corbel::forall(pair, all.domain(), with(in(all), corbel::reduce_into(total, std::plus<>{})),
                   [](index_t i, auto x, index_t& own) { own += x(i + 1); });
    EXPECT_EQ(total, 45);
    EXPECT_THAT([&] { corbel::forall(pair, block(range{0, 10}), with(), [](index_t) {}); },
                throws_error("not in its team"));
    pair.destroy();
  });
}

TEST(CollectiveLoop, ThatOneMemberLeavesByAnExceptionDoesNotHangAndCanBeRunAgain) {
  auto items = numbered(ring_of(20));
  const auto run = [all = items.ref()](int failing_round) {
    corbel::coforall_locales([all, failing_round] {
      for (int round = 0; round < 10; ++round) {
        if (round == failing_round && corbel::here() == last_locale()) throw std::domain_error("the cause");
        corbel::forall(corbel::world(), all.domain(), with(in(all)),
                       [](index_t i, auto x) { EXPECT_EQ(x(i + 1), (i + 1) % 20); });
      }
    });
  };
  EXPECT_THROW(run(3), std::domain_error);
  run(-1);
}

}  // namespace
