// Who owns what under each distribution, what making an array costs, and what is refused.
#include <corbel/collective_loop.hpp>
#include <corbel/memory.hpp>
#include <set>

#include "tests/array/support.hpp"

namespace {

using namespace array_tests;

TEST(Distribution, CyclicDealsTilesInTurnFromTheFirstIndex) {
  const auto ones = corbel::cyclic(range{-7, 30});
  const auto threes = corbel::block_cyclic(range{-7, 30}, 3);
  for (const index_t i : range{-7, 30}) {
    EXPECT_EQ(ones.owner(i), (i + 7) % corbel::num_locales());
    EXPECT_EQ(threes.owner(i), (i + 7) / 3 % corbel::num_locales());
  }
}

TEST(Distribution, BlockCutsTheLongestDimensionUnlessGivenAGrid) {
  const box<2> wide{{0, 10}, {0, 1000}};
  EXPECT_EQ(block(wide).owner({9, 0}), 0);
  EXPECT_EQ(block(wide).owner({0, 999}), last_locale());
  EXPECT_EQ(block(wide, {.grid = {0, 1}}).owner({9, 0}), last_locale());
  EXPECT_EQ(block(wide, {.grid = {1, 1}}).local_indices(0).size(), 10'000);
}

TEST(Distribution, TakesSomeLocalesInTheOrderGiven) {
  if (corbel::num_locales() < 3) GTEST_SKIP() << "it needs three locales";
  const auto space = block(range{0, 10}, {.locales = {2, 0}});
  EXPECT_EQ(range(space.local_indices(2)), (range{0, 5}));
  EXPECT_EQ(range(space.local_indices(0)), (range{5, 10}));
  EXPECT_TRUE(space.local_indices(1).empty());
  EXPECT_EQ(corbel::sum(numbered(space)), 45);
}

TEST(Distribution, BlockTakesBoundariesOfWhichSomeMayBeEqual) {
  std::vector<index_t> boundaries(other_locales(), 90);
  const auto space = block(range{0, 100}, {.boundaries = {boundaries}});
  EXPECT_EQ(space.owner(89), 0);
  EXPECT_EQ(space.owner(90), last_locale());
  // The list is not in the domain, and no array has carried it there.
  EXPECT_EQ(corbel::on(last_locale(), [space] { return space.owner(99); }), last_locale());
}

TEST(Distribution, TiledAsksTheProgramForEachTilesOwner) {
  const box<2> indices{{-4, 5}, {0, 7}};
  const auto skewed =
      corbel::tiled(indices, {2, 3}, [](index_t i, index_t j) { return (i + j) % corbel::num_locales(); });
  EXPECT_EQ(skewed.owner({4, 6}), (4 + 2) % corbel::num_locales());
  const auto items = numbered(skewed);
  EXPECT_EQ(contents(items), contents(numbered(block(indices))));
  corbel::on(skewed.owner({-2, 3}), [tile = items.slice({{-2, 0}, {3, 6}})] { EXPECT_EQ(tile.local(in)(-1, 5), -5); });
}

TEST(Distribution, ReplicatedIsReadWithNoMessageAndWrittenEverywhere) {
  auto table = numbered(corbel::replicated(range{0, 8}));
  table.put(0, 100);
  EXPECT_EQ(table.fetch_add(1, 10), 1);
  EXPECT_EQ(corbel::sum(table), 138);
  array<index_t> items{corbel::cyclic(range{0, 8}), "items"};
  EXPECT_TRUE(within({.gets = 0, .puts = 0}, [&] {
    corbel::coforall_locales([all = table.ref()] { EXPECT_EQ(all.get(0) + all.get(1), 111); });
    corbel::forall(items.domain(), with(out(items), in(table)), [](index_t i, auto x, auto y) { x(i) = y(7 - i); });
  }));
  EXPECT_THAT(contents(items), ElementsAre(7, 6, 5, 4, 3, 2, 11, 100));
  if (corbel::num_locales() == 1) return;
  EXPECT_THAT([&] { corbel::forall(items.domain(), with(out(table)), [](index_t, auto) {}); },
              throws_error("would not write every copy"));
}

TEST(Distribution, HasUpToSixDimensionsWithAnyLowerBounds) {
  const range pair{-1, 1};
  array<int, 6> items{block(box<6>{pair, pair, pair, range{INT64_MAX - 3, INT64_MAX}, pair, pair}), "items", 1};
  items.put({0, -1, 0, INT64_MAX - 1, -1, 0}, 5);
  EXPECT_EQ(corbel::sum(items), 100);
  EXPECT_EQ(corbel::sum(items.fix<3>(INT64_MAX - 1)), 36);
}

TEST(Distribution, AnEmptyRangeHasNoIterationAndReducesToTheIdentity) {
  for (const range none : {range{3, 3}, range{4, -4}}) {
    const box<2> indices{{0, 5}, none};
    for (const auto& space :
         {block(indices), corbel::cyclic(indices), corbel::stencil(indices, 1), corbel::local(indices),
          corbel::replicated(indices), corbel::tiled(indices, 2, [](auto...) { return 0; })}) {
      array<double, 2> items{space, "items", 1.0};
      double product = 1;
      corbel::forall(space, with(in(items), corbel::reduce_into(product, std::multiplies<>{})),
                     [](index_t, index_t, auto, double& own) { own = 0; });
      corbel::assign(items, items.clone());
      EXPECT_EQ(product, 1);
      EXPECT_EQ(space.size(), 0);
      EXPECT_EQ(corbel::sum(items), 0);
      EXPECT_EQ(items.local(in).data(), nullptr);
    }
  }
}

TEST(Distribution, RefusesWhatCannotBeAndSaysWhy) {
  const range line{0, 10};
  const int beyond = corbel::num_locales();
  EXPECT_THAT([&] { return block(line, {.locales = {beyond}}); },
              throws_error("lists locale " + std::to_string(beyond)));
  EXPECT_THAT([&] { return block(line, {.locales = {0, 0}}); }, throws_error("twice", line_at(0)));
  EXPECT_THAT([&] { return block(line, {.grid = {beyond + 1}}); }, throws_error("does not fit"));
  EXPECT_THAT([&] { return block(line, {.grid = {1, 1}}); }, throws_error("one entry for each dimension"));
  EXPECT_THAT([&] { return block(line, {.periodic = {true}}); }, throws_error("no halo"));
  EXPECT_THAT([&] { return corbel::block_cyclic(line, 0); }, throws_error("not positive"));
  EXPECT_THAT([&] { return corbel::stencil(line, -1); }, throws_error("-1 is not from 0"));
  EXPECT_THAT([&] { return corbel::tiled(line, 4, [&](index_t) { return beyond; }); },
              throws_error("tile 0 is given to"));
  EXPECT_THAT([&] { return corbel::tiled(range{0, 1 << 30}, 1, [](index_t) { return 0; }); }, throws_error("2^24"));
  EXPECT_THROW(static_cast<void>(corbel::tiled(line, 4, [](index_t) -> int { throw std::range_error(""); })),
               std::range_error);
  EXPECT_THAT([&] { return block(box<2>{{0, INT64_MAX}, {0, 2}}); }, throws_error("2^63"));
  EXPECT_THAT([&] { array<int>(block(line).slice(line.by(2)), "gaps"); }, throws_error("\"gaps\"", "has a stride"));
  if (corbel::num_locales() == 1) return;
  EXPECT_THAT([&] { return block(line, {.boundaries = {{11}}}); }, throws_error("boundary 11"));
  EXPECT_THAT([&] { return range(corbel::cyclic(line).local_indices()); }, throws_error("have gaps"));
}

TEST(Creation, GoesDownTheTree) {
  const auto space = block(range{0, 100});
  EXPECT_TRUE(within({.spawns = 4 * other_locales(), .operations = 4 * other_locales()},
                     [&] { const array<double> items{space, "items"}; }));
}

TEST(LocalArray, SendsNoMessage) {
  EXPECT_TRUE(within({.operations = 0}, [] {
    array<index_t, 2> items{{{-1, 2}, {0, 3}}, "items", 1};
    corbel::forall(items.domain(), with(inout(items)), [](index_t i, index_t j, auto x) { x(i, j) += i * j; });
    corbel::assign(items.fix<0>(0), items.fix<1>(2));
    EXPECT_THAT(contents(items.clone()), ElementsAre(1, 0, -1, -1, 1, 3, 1, 2, 3));
    EXPECT_EQ(corbel::sum(array<std::string>{range{0, 2}, "words", "ab"}), "abab");
  }));
}

TEST(LocalArray, IsReachedFromOtherLocalesUntilItsScopeEnds) {
  corbel::array_ref<index_t> stale;
  const std::string created = line_at(2);
  {
    array<index_t> counts{range{0, 4}, "counts"};
    corbel::coforall_locales([all = stale = counts.ref()] {
      all.fetch_add(1, 1);
      corbel::forall(all.domain().slice({2, 3}), [all](index_t i) { all.add(i, 2); });
    });
    EXPECT_THAT(contents(counts), ElementsAre(0, corbel::num_locales(), 2 * corbel::num_locales(), 0));
  }
  const array<index_t> successor{range{0, 4}, "successor"};
  const std::string used = line_at(1);
  const auto use = [stale] { return stale.get(0); };
  EXPECT_THAT([&] { corbel::on(last_locale(), use); }, throws_error("\"counts\" was used after", created, used));
}

TEST(LocalArray, CanBeMadeOnOneWorkerAndFreedOnAnother) {
  std::vector<array<index_t>> many(1000);
  for (int round = 0; round < 3; ++round) {
    corbel::forall(range{0, 1000}, [&](index_t i) {
      many[static_cast<std::size_t>(round % 2 == 0 ? i : 999 - i)] = {range{0, 1 + i % 5}, "small", i};
    });
    std::set<index_t> seen;
    for (const array<index_t>& each : many) seen.insert(each.get(0));
    EXPECT_EQ(seen.size(), many.size());
  }
}

}  // namespace
