// Distributed arrays and loops over their domains, on any number of locales.
#include <gmock/gmock.h>

#include <corbel/array_reduce.hpp>
#include <corbel/job.hpp>
#include <corbel/memory.hpp>
#include <corbel/remote.hpp>
#include <numeric>
#include <string>
#include <vector>

namespace {

using corbel::array;
using corbel::block;
using corbel::in;
using corbel::index_t;
using corbel::inout;
using corbel::out;
using corbel::range;
using corbel::with;
using testing::AllOf;
using testing::HasSubstr;
using testing::ThrowsMessage;

array<index_t> indices_of(range indices) {
  array<index_t> made{block(indices), "indices"};
  corbel::forall(made.domain(), with(out(made)), [](index_t i, auto x) { x(i) = i; });
  return made;
}

std::vector<index_t> line_of(const array<index_t>& items) {
  const range indices = items.domain().indices();
  std::vector<index_t> all(static_cast<std::size_t>(indices.size()));
  items.get(indices.first, all);
  return all;
}

std::string line(int number) { return "array_test.cpp:" + std::to_string(number); }

TEST(Domain, CutsEvenlyAndInOrder) {
  for (const range indices : {range{0, 0}, range{4, -4}, range{7, 8}, range{-3, 0}, range{-20, 83}}) {
    const auto space = block(indices);
    index_t next = indices.first;
    for (int locale = 0; locale < corbel::num_locales(); ++locale) {
      const range owned = corbel::on(locale, [space] { return space.local_indices(); });
      if (owned.empty()) continue;
      EXPECT_EQ(owned.first, next);
      EXPECT_LE(owned.size() - indices.size() / corbel::num_locales(), 1);
      for (const index_t i : owned) EXPECT_EQ(space.owner(i), locale);
      next = owned.last;
    }
    EXPECT_EQ(next - indices.first, indices.size());
    EXPECT_THROW(static_cast<void>(space.owner(next)), corbel::error);
  }
}

TEST(Domain, ASliceKeepsItsOwners) {
  const auto space = block(range{0, 100});
  const auto part = space.slice({37, 500});
  EXPECT_EQ(part.indices(), (range{37, 100}));
  for (const index_t i : part.indices()) EXPECT_EQ(part.owner(i), space.owner(i));
  EXPECT_EQ(space.slice({200, 300}).size(), 0);
}

TEST(Array, StartsZeroedOrFilledAlsoInUsedMemory) {
  struct triple {
    char a, b, c;
  };
  for (const index_t size : {0, 1, 3, 400'001}) {
    const auto space = block(range{0, size});
    EXPECT_EQ(corbel::sum(array<index_t>{space, "sevens", 7}), 7 * size);
    EXPECT_EQ(corbel::sum(array<index_t>{space, "zeros"}), 0);
    const array<triple> odd{space, "odd", {1, 2, 3}};
    index_t right = 0;
    corbel::forall(
        space, with(in(odd), corbel::reduce_into(right, std::plus<>{})),
        [](index_t i, auto x, index_t& count) { count += x(i).a == 1 && x(i).b == 2 && x(i).c == 3 ? 1 : 0; });
    EXPECT_EQ(right, size);
  }
}

TEST(Array, HasTheSizeOfItsDomain) {
  const array<int, 2> grid{block(corbel::box<2>{{-1, 4}, {0, 3}}), "grid"};
  EXPECT_EQ(grid.size(), 15);
  EXPECT_EQ(grid.fix<1>(2).size(), 5);
}

TEST(Array, IsMovedAndNeverCopied) {
  static_assert(!std::is_copy_constructible_v<array<int>> && std::is_nothrow_move_constructible_v<array<int>>);
  static_assert(std::is_same_v<decltype(std::declval<const array<int>&>().ref()), corbel::array_ref<const int>>);
  std::vector<array<index_t>> many;
  many.reserve(2);
  many.push_back(indices_of({0, 10}));
  const auto first = many[0].ref();
  for (int size = 1; size <= 40; ++size) many.push_back(indices_of({0, size}));
  EXPECT_EQ(corbel::sum(first), 45);
  many[0] = std::move(many[40]);
  EXPECT_EQ(corbel::sum(many[0]), 780);
  EXPECT_THROW(static_cast<void>(first.get(0)), corbel::error);
  EXPECT_THAT([&] { many[40].put(0, 1); }, ThrowsMessage<corbel::error>(HasSubstr("moved from")));
}

TEST(Array, IsReadAndWrittenFromEveryLocale) {
  array<index_t> items = indices_of({-17, 40});
  std::vector<index_t> expected(57);
  std::iota(expected.begin(), expected.end(), -17);
  EXPECT_EQ(line_of(items), expected);

  corbel::coforall_locales([all = items.ref()] {
    for (const index_t i : all.domain().indices()) all.fetch_add(i, 100);
  });
  for (const index_t i : range{-17, 40}) EXPECT_EQ(items.get(i), i + 100 * corbel::num_locales());

  std::ranges::reverse(expected);
  corbel::on(corbel::num_locales() - 1, with(expected),
             [all = items.ref()](const std::vector<index_t>& values) { all.put(-17, values); });
  items.put(corbel::point<1>{39}, expected.back() = 5);
  EXPECT_EQ(line_of(items), expected);
}

TEST(Array, RefusesAnIndexOutsideItAndChangesNothing) {
  array<index_t> items = indices_of({0, 10});
  const std::vector<index_t> too_many(6, -1);
  EXPECT_THAT([&] { items.put(10, 1); }, ThrowsMessage<corbel::error>(AllOf(
                                             HasSubstr("index 10"), HasSubstr("\"indices\""), HasSubstr("[0, 10)"))));
  EXPECT_THROW(items.put(5, too_many), corbel::error);
  EXPECT_THROW(items.fetch_add(-1, 1), corbel::error);
  EXPECT_EQ(corbel::sum(items), 45);
}

TEST(Array, AUseAfterItsScopeIsCaughtOnEveryLocaleAlsoWhenItsSlotIsReused) {
  corbel::array_ref<double> stale;
  const int created = __LINE__ + 2;
  {
    array<double> grid{block(range{0, 10}), "grid"};
    stale = grid.ref();
  }
  const array<double> successor{block(range{0, 10}), "successor"};
  for (int locale = 0; locale < corbel::num_locales(); ++locale) {
    const int used = __LINE__ + 1;
    const auto use = [stale] { return stale.get(3); };
    EXPECT_THAT([&] { corbel::on(locale, use); },
                ThrowsMessage<corbel::error>(AllOf(HasSubstr("array \"grid\" was used after its scope ended"),
                                                   HasSubstr(line(created)), HasSubstr(line(used)))));
  }
  EXPECT_THROW(static_cast<void>(corbel::sum(stale)), corbel::error);
  EXPECT_THROW(static_cast<void>(stale.local(in)), corbel::error);
  EXPECT_THROW(corbel::forall(successor.domain(), with(in(stale)), [](index_t, auto) {}), corbel::error);
}

TEST(Array, CanBeMadeByManyTasksOnManyLocalesAtOnce) {
  corbel::coforall_locales([] {
    corbel::coforall(3, [](index_t task) {
      for (int size = 1; size < 8; ++size)
        EXPECT_EQ(corbel::sum(array<index_t>{block(range{0, size}), "own", task}), task * size);
    });
    if (testing::Test::HasFailure()) throw std::runtime_error("a sum was wrong");
  });
}

// The job fails at its end if any locale kept its part.
TEST(Array, ThatOneLocaleHasNoRoomForIsFreedOnAll) {
  const int full = corbel::num_locales() - 1;
  const auto ballast = corbel::on(full, [] {
    return corbel::to_global(
        static_cast<char*>(corbel::allocate(corbel::memory_usage().limit - (std::size_t{8} << 20U))));
  });
  EXPECT_THROW(array<char>(block(range{0, corbel::num_locales() * (16 << 20)}), "large"), std::bad_alloc);
  corbel::on(full, [ballast] { corbel::deallocate(ballast.local()); });
  EXPECT_THROW(array<double>(block(range{0, INT64_MAX}), "absurd"), std::bad_alloc);
}

TEST(DomainLoop, RunsEachIndexOnItsOwnerAndLeavesTheRest) {
  const auto space = block(range{0, 53});
  array<index_t> owners{space, "owners", -1};
  corbel::forall(space.slice({20, 50}), with(out(owners)), [](index_t i, auto x) { x(i) = corbel::here(); });
  for (const index_t i : space.indices()) EXPECT_EQ(owners.get(i), i >= 20 && i < 50 ? space.owner(i) : -1);
}

TEST(DomainLoop, TakesValuesReductionsAndTaskState) {
  array<index_t> items = indices_of({0, 100});
  const std::vector<index_t> table{10, 20};
  index_t most = 0;
  std::string letters = ">";
  corbel::forall(items.domain(),
                 with(table, inout(items), corbel::reduce_into(most, corbel::maximum{}),
                      corbel::per_task([] { return std::string("ab"); }), corbel::reduce_into(letters, std::plus<>{})),
                 [scale = 2](index_t i, const std::vector<index_t>& add, auto x, index_t& high, std::string& own,
                             std::string& text) {
                   x(i) = x(i) * scale + add[static_cast<std::size_t>(i % 2)];
                   high = std::max(high, x(i));
                   if (i % 20 == 0) text += own + std::to_string(i);
                 });
  EXPECT_EQ(corbel::sum(items), 9900 + 1500);
  EXPECT_EQ(most, 218);
  EXPECT_EQ(letters, ">ab0ab20ab40ab60ab80");
}

TEST(DomainLoop, RefusesAnArrayThatIsNotAlignedBeforeAnyIteration) {
  array<index_t> small = indices_of({0, 50});
  array<index_t> large = indices_of({0, 100});
  const auto clear = [](index_t i, auto x, auto) { x(i) = 0; };
  EXPECT_THAT([&] { corbel::forall(large.domain(), with(out(large), in(small)), clear); },
              ThrowsMessage<corbel::error>(HasSubstr("not aligned")));
  if (corbel::num_locales() > 1) {
    EXPECT_THAT([&] { corbel::forall(small.domain(), with(out(small), in(large)), clear); },
                ThrowsMessage<corbel::error>(HasSubstr("other locales")));
  }
  EXPECT_EQ(corbel::sum(large) + corbel::sum(small), 4950 + 1225);
}

TEST(DomainLoop, ThrowsWhatAnyOwnerThrew) {
  int total = 3;
  const auto body = [](index_t i, int& partial) {
    if (i == 99) throw std::invalid_argument("the last");
    ++partial;
  };
  EXPECT_THROW(corbel::forall(block(range{0, 100}), with(corbel::reduce_into(total, std::plus<>{})), body),
               std::invalid_argument);
  EXPECT_EQ(total, 3);
}

TEST(DomainLoop, AndARemoteCallHaveTaskLocalsOfTheirOwnOnTheCallersLocaleToo) {
  static const corbel::task_local<int> calls;
  for (int round = 0; round < 2; ++round) {
    corbel::coforall_locales([] {
      if (++*calls != 1) throw std::logic_error("it saw another task's value");
    });
    corbel::forall(block(range{0, 10}), [](index_t) { ++*calls; });
  }
  EXPECT_EQ(*calls, 0);
}

TEST(LocalView, ShowsTheLocalesOwnElements) {
  array<index_t> items = indices_of({-5, 30});
  corbel::coforall_locales([all = items.ref()] {
    const auto own = all.local(inout);
    static_assert(std::is_same_v<decltype(all.local(in)(0)), const index_t&>);
    for (const index_t i : own.indices()) own(i) -= i - 1;
  });
  EXPECT_EQ(corbel::sum(items), 35);
}

}  // namespace
