// Sparse arrays, against a std::map.
#include <corbel/sparse_loop.hpp>
#include <map>
#include <random>

#include "tests/array/support.hpp"

namespace array_tests {
namespace {

using corbel::sparse_array;
using pairs = std::vector<corbel::point<2>>;
using entry_map = std::map<corbel::point<2>, index_t>;

// What the locales' views show, row by row.
entry_map entries_of(const sparse_array<index_t, 2>& matrix) {
  entry_map all;
  for (int locale = 0; locale <= last_locale(); ++locale) {
    all.merge(corbel::on(locale, [matrix = matrix.ref()] {
      entry_map found;
      const auto own = matrix.local(in);
      for (const index_t i : own.rows()) {
        for (const index_t k : own.row(i)) {
          const auto number = static_cast<std::size_t>(k);
          EXPECT_EQ(own.indices(0)[number], i);
          EXPECT_EQ(matrix.parent().owner({i, own.indices(1)[number]}), corbel::here());
          found[{i, own.indices(1)[number]}] = own.values()[number];
        }
      }
      EXPECT_EQ(own.row_starts().back(), std::ssize(found));
      return found;
    }));
  }
  return all;
}

TEST(Sparse, KeepsItsValuesAsUnsortedIndicesAreAdded) {
  const box<2> bounds{{-5, 12}, {3, 30}};
  std::minstd_rand random(1);
  for (const auto& parent :
       {corbel::local(bounds), block(bounds), block(bounds, {.locales = {last_locale()}}), corbel::cyclic(bounds)}) {
    sparse_array<index_t, 2> matrix{parent, "matrix"};
    entry_map expected;
    EXPECT_EQ(entries_of(matrix), expected);
    for (int round = 0; round < 3; ++round) {
      pairs added;
      while (added.size() < 90) added.push_back({index_t(random() % 17) - 5, index_t(random() % 27) + 3});
      matrix.add_indices(added);
      for (const auto& at : added) expected.try_emplace(at, 0);
      EXPECT_EQ(entries_of(matrix), expected);
      EXPECT_EQ(matrix.size(), std::ssize(expected));

      std::vector<index_t> values;
      for (const auto& at : added) values.push_back(expected[at] = index_t(random() % 1000));
      matrix.put(added, values);
      for (const auto& at : added) EXPECT_EQ(matrix.get(at), expected[at]);
    }
  }
}

TEST(Sparse, AnAbsentElementReadsAsZeroAndCannotBeWritten) {
  sparse_array<index_t, 2> matrix{block(box<2>{{0, 10}, {0, 10}}), "links"};
  matrix.add_indices(pairs{{9, 9}});
  EXPECT_EQ(matrix.get({9, 8}), 0);
  EXPECT_THAT([&] { matrix.put({9, 8}, 1); }, throws_error("\"links\": index (9, 8) is not stored", line_at(0)));
  EXPECT_FALSE(matrix.contains({9, 8}));
  EXPECT_TRUE(matrix.contains({9, 9}));
  EXPECT_THAT([&] { return matrix.get({10, 0}); }, throws_error("\"links\": index (10, 0) is outside"));
  EXPECT_THAT([&] { matrix.add_indices(pairs{{0, 0}, {3, -1}}); }, throws_error("index (3, -1) is outside"));
  EXPECT_THAT([&] { matrix.put(pairs{{9, 9}}, {}); }, throws_error("one value for each index"));
  EXPECT_THAT([&] { return matrix.local(in).row(10); }, throws_error("\"links\": row 10 is outside"));
  EXPECT_EQ(matrix.size(), 1);
  EXPECT_THAT([] { return sparse_array<index_t>(corbel::replicated(range{0, 5}), "twins").size(); },
              testing::Conditional(last_locale() > 0, throws_error("replicated"), testing::Not(throws_error())));
}

TEST(Sparse, AnAbsentArrayReadsAsACopyOfTheZeroValue) {
  sparse_array<array<index_t>> vectors{block(range{0, 100}), "vectors", array<index_t>{range{0, 3}, "zero"}};
  vectors.add_indices(std::vector<index_t>{99, 5});
  corbel::forall(vectors, [](index_t i, array<index_t>& each) { each.put(1, i); });
  vectors.add_indices(std::vector<index_t>{98, 99});
  vectors.get(97).put(0, 42);
  EXPECT_THAT(contents(vectors.get(97)), ElementsAre(0, 0, 0));
  EXPECT_THAT(contents(vectors.get(98)), ElementsAre(0, 0, 0));
  EXPECT_THAT(contents(vectors.get(99)), ElementsAre(0, 99, 0));
  vectors.put(98, numbered(block(range{4, 6})));
  EXPECT_THAT(contents(vectors.get(98)), ElementsAre(4, 5));
  EXPECT_EQ(vectors.size(), 3);
}

TEST(Sparse, AllLocalesAddAtOnceToAHugeParent) {
  constexpr index_t far = index_t{1} << 50U;
  sparse_array<index_t> marks{block(range{0, 1000 * far}), "marks", -1};
  corbel::coforall_locales([marks = marks.ref()] {
    corbel::coforall(3, [&](index_t task) {
      std::vector<index_t> added;
      for (index_t n = 999; n >= 0; --n) added.insert(added.end(), {n * far, n * far + 1 + 3 * corbel::here() + task});
      marks.add_indices(added);
    });
  });
  EXPECT_EQ(marks.size(), 1000 * (1 + 3 * corbel::num_locales()));
  EXPECT_EQ(marks.get(far - 1), -1);
  EXPECT_EQ(marks.get(far), -1);
}

TEST(Sparse, AddingTakesOneMessageForEachOwnerAndALocalOneNone) {
  const range indices{0, 5000};
  const std::vector<index_t> all(indices.begin(), indices.end());
  sparse_array<index_t> spread{block(indices), "spread"};
  EXPECT_TRUE(within({.operations = other_locales()}, [&] { spread.add_indices(all); }));
  EXPECT_TRUE(within({.operations = 0}, [&] {
    sparse_array<index_t> own{indices, "own"};
    own.add_indices(all);
    EXPECT_EQ(own.size(), 5000);
  }));
}

TEST(Sparse, ALocalOneIsReachedFromAnotherLocale) {
  sparse_array<index_t> own{range{0, 10}, "own"};
  corbel::on(last_locale(), [own = own.ref()] {
    own.add_indices(std::vector<index_t>{4});
    own.put(4, 20);
    corbel::forall(own, [](index_t, index_t& value) { ++value; });
  });
  EXPECT_EQ(own.get(4), 21);
}

TEST(Sparse, ALoopVisitsEachStoredElementOnItsOwner) {
  sparse_array<index_t, 3> cube{block(box<3>{{0, 9}, {0, 9}, {0, 9}}), "cube"};
  cube.add_indices(std::vector<corbel::point<3>>{{8, 8, 8}, {0, 1, 2}, {4, 0, 7}, {0, 1, 2}});
  corbel::forall(cube, with(std::vector<index_t>{100, 10, 1}),
                 [parent = cube.parent()](index_t i, index_t j, index_t k, index_t& value, const auto& weights) {
                   EXPECT_EQ(parent.owner({i, j, k}), corbel::here());
                   value += weights[0] * i + weights[1] * j + weights[2] * k;
                 });
  index_t total = 0;
  corbel::forall(std::as_const(cube), with(corbel::reduce_into(total, std::plus<>{})),
                 [](index_t, index_t, index_t, const index_t& value, index_t& partial) { partial += value; });
  EXPECT_EQ(total, 888 + 12 + 407);
}

// Row i of 20 has a 1 in each column up to i % 4.
sparse_array<index_t, 2> ragged_rows() {
  sparse_array<index_t, 2> matrix{block(box<2>{{0, 20}, {0, 4}}, {.grid = {0, 1}}), "ragged"};
  pairs stored;
  for (const index_t i : range{0, 20}) {
    for (const index_t j : range{0, i % 4 + 1}) stored.push_back({i, j});
  }
  matrix.add_indices(stored);
  matrix.put(stored, std::vector<index_t>(stored.size(), 1));
  return matrix;
}

TEST(Sparse, EachFormOfALoopOverItsRowsGetsTheLocalView) {
  auto matrix = ragged_rows();
  const auto rows = block(range{0, 20});
  const auto add_row = [](index_t i, auto own) {
    for (const index_t k : own.row(i)) own.values()[static_cast<std::size_t>(k)] += i;
  };
  EXPECT_TRUE(within({.operations = other_locales()}, [&] { corbel::forall(rows, with(inout(matrix)), add_row); }));
  corbel::coforall_locales([=, matrix = matrix.ref()] {
    corbel::forall(corbel::world(), rows, with(inout(matrix)), add_row);
    corbel::forall(rows.local_indices(), with(inout(matrix)), add_row);
  });
  array<index_t> sums{rows, "sums"};
  corbel::forall(rows, with(in(std::as_const(matrix)), out(sums)), [](index_t i, auto own, auto sum) {
    static_assert(std::is_same_v<decltype(own), corbel::sparse_view<const index_t, 2>>);
    sum(i) = 0;
    for (const index_t k : own.row(i)) sum(i) += own.values()[static_cast<std::size_t>(k)];
  });
  for (const index_t i : range{0, 20}) EXPECT_EQ(sums.get(i), (i % 4 + 1) * (1 + 3 * i));
}

TEST(Sparse, ALoopThatHasItsViewRefusesNewIndicesAnotherLocalesRowAndAnEndedScope) {
  auto matrix = ragged_rows();
  const auto items = matrix.ref();
  const auto run = [items](const auto& body) { corbel::forall(block(range{0, 20}), with(in(items)), body); };
  EXPECT_THAT([&] { run([items](index_t i, auto) { items.add_indices(pairs{{i, 3}}); }); },
              throws_error("\"ragged\"", "under a loop"));
  EXPECT_THAT([&] { run([](index_t, auto own) { static_cast<void>(own.row(own.rows().last)); }); },
              throws_error("\"ragged\"", "is outside this locale's view"));
  matrix.add_indices(pairs{{0, 3}, {16, 3}});
  EXPECT_EQ(matrix.size(), 52);
  matrix = {};
  EXPECT_THAT([&] { run([](index_t, auto) {}); }, throws_error("\"ragged\" was used after its scope ended"));
}

TEST(SparseDeathTest, EndingItsScopeUnderALoopThatHasItsViewEndsTheJob) {
  const auto misuse = [] {
    corbel::sync([](corbel::scope& tasks) {
      const auto doomed = ragged_rows();
      static corbel::latch running(1);
      tasks.begin([items = doomed.ref()] {
        corbel::forall(corbel::local(range{0, 1}), with(in(items)), [](index_t, auto) {
          running.count_down();
          corbel::sleep_for(std::chrono::hours(1));
        });
      });
      running.wait();
    });
  };
  EXPECT_DEATH(misuse(),
               "array \"ragged\": its scope ended while a loop was using it\n"
               "  created at .*sparse_test.cpp:[0-9]+, used at .*sparse_test.cpp:" +
                   std::to_string(__LINE__ - 11));
}

TEST(Sparse, AddingUnderItsOwnLoopIsAnError) {
  sparse_array<index_t> marks{block(range{0, 100}), "marks"};
  marks.add_indices(std::vector<index_t>{98});
  const auto add_next = [marks = marks.ref()](index_t i, index_t&) { marks.add_indices(std::vector{i + 1}); };
  EXPECT_THAT([&] { corbel::forall(marks, add_next); }, throws_error("\"marks\"", "under a loop"));
  marks.add_indices(std::vector<index_t>{99});
  EXPECT_EQ(marks.size(), 2);
}

TEST(Sparse, AUseAfterTheScopeNamesIt) {
  const auto stale = sparse_array<index_t>{block(range{0, 10}), "brief"}.ref();
  const auto is_named = throws_error("\"brief\" was used after its scope ended", "created at " + line_at(-1));
  EXPECT_THAT([&] { corbel::on(last_locale(), [stale] { return stale.get(3); }); }, is_named);
  EXPECT_THAT([&] { return stale.get(11); }, is_named);
  EXPECT_THAT([&] { stale.add_indices({}); }, is_named);
  EXPECT_THAT([&] { return stale.local(in); }, is_named);
  EXPECT_THAT([&] { corbel::forall(stale, [](index_t, index_t&) {}); }, is_named);
}

TEST(Sparse, ALeakHasItsName) {
  corbel::leak_checker checker;
  sparse_array<index_t> kept{block(range{0, 1000}), "kept"};
  const range indices{0, 1000};
  kept.add_indices(std::vector<index_t>(indices.begin(), indices.end()));
  std::uint64_t bytes = 0;
  for (const auto& leak : checker.leaks()) {
    EXPECT_EQ(leak.name, "kept");
    bytes += leak.bytes;
  }
  EXPECT_GE(bytes, 16'000U);
}

}  // namespace
}  // namespace array_tests
