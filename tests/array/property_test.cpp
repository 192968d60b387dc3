// Random shapes, distributions, slices, assignments, loops and halos agree with a plain serial array.
// For other cases, set RC_PARAMS, as in "seed=7 max_success=5000".
#include <gtest/gtest.h>

#include <corbel/array_reduce.hpp>
#include <corbel/checker.hpp>
#include <corbel/collective_loop.hpp>
#include <corbel/remote.hpp>
#include <cstdlib>
#include <set>

#include "tests/array/random_arrays.hpp"

namespace {

using namespace random_arrays;
using corbel::with;

void check_property(void (*property)()) {
  ::setenv("RC_PARAMS", "seed=20261225 max_success=40", 0);
  EXPECT_TRUE(rc::check(property));
}

// The pairs of different locales that share elements. Of a replicated side, the caller's choice of copy is not known.
template <class T, std::size_t R>
std::uint64_t most_transfers(const mirrored_slice<T, R>& to, const mirrored_slice<T, R>& from) {
  const auto targets = to.items.domain();
  const auto sources = from.items.domain();
  const auto locales = static_cast<std::uint64_t>(corbel::num_locales());
  if (corbel::detail::describe(targets, 0).copies > 1 || corbel::detail::describe(sources, 0).copies > 1)
    return locales * (locales - 1);
  std::vector<int> owners;
  to.for_each([&](const point<R>& at, const T&) { owners.push_back(targets.owner(at)); });
  std::set<std::pair<int, int>> pairs;
  auto next = owners.begin();
  from.for_each([&](const point<R>& at, const T&) {
    if (const int target = *next++; target != sources.owner(at)) pairs.emplace(target, sources.owner(at));
  });
  return pairs.size();
}

template <class T, std::size_t R>
void assign_both(const mirrored_slice<T, R>& to, const mirrored_slice<T, R>& from) {
  const int caller = pick_locale();
  const auto spent = corbel::measure(
      [&] { corbel::on(caller, [target = to.items, source = from.items] { corbel::assign(target, source); }); });
  RC_ASSERT(spent.gets() + spent.puts() <= most_transfers(to, from));
  const std::vector<T> read_first = from.expected();
  auto next = read_first.begin();
  to.for_each([&](const point<R>&, T& element) { element = *next++; });
}

template <class T, std::size_t R>
void assignments_agree() {
  const point<R> shape = random_shape<R>();
  mirrored_array<T, R> a(shape, 0);
  mirrored_array<T, R> b(shape, 5000);
  assign_both(a.whole().with_shape(shape), b.whole().with_shape(shape));
  assign_both(b.whole().with_shape(shape), b.whole().with_shape(shape));
  a.require_agreement();
  b.require_agreement();
}

void assignments_across_ranks_agree() {
  const index_t count = pick(1, 5);
  mirrored_array<index_t, 1> line({count}, 0);
  mirrored_array<index_t, 3> cube({count, count, count}, 5000);
  const auto some_line = [&] {
    const auto all = cube.whole();
    const auto plane = one_in(3) ? all.fixed<0>() : one_in(2) ? all.fixed<1>() : all.fixed<2>();
    return (one_in(2) ? plane.fixed<0>() : plane.fixed<1>()).with_shape({count});
  };
  assign_both(line.whole().with_shape({count}), some_line());
  assign_both(some_line(), some_line());
  assign_both(some_line(), line.whole().with_shape({count}));
  line.require_agreement();
  cube.require_agreement();
}

template <std::size_t R>
void elements_and_runs_agree() {
  const point<R> shape = random_shape<R>();
  mirrored_array<index_t, R> a(shape, 0);
  const auto part = a.whole().with_shape(shape);
  std::vector<point<R>> points;
  std::vector<index_t*> serial;
  part.for_each([&](const point<R>& at, index_t& element) {
    RC_ASSERT(part.items.get(at) == element);
    RC_ASSERT(part.items.fetch_add(at, 3) == std::exchange(element, element + 3));
    points.push_back(at);
    serial.push_back(&element);
  });
  if (!points.empty()) {
    const auto first = static_cast<std::size_t>(pick(0, std::ssize(points) - 1));
    std::vector<index_t> run(static_cast<std::size_t>(pick(0, static_cast<index_t>(points.size() - first))));
    part.items.get(points[first], run);
    for (std::size_t i = 0; i < run.size(); ++i) {
      RC_ASSERT(run[i] == *serial[first + i]);
      *serial[first + i] = run[i] = -run[i];
    }
    part.items.put(points[first], run);
  }
  a.require_agreement();
  a.items = a.items.clone();
  a.require_agreement();
}

template <std::size_t R>
index_t weight_of(const point<R>& at) {
  return std::accumulate(at.begin(), at.end(), index_t{1}, [](index_t sum, index_t i) { return sum * 101 + i; });
}

template <std::size_t R>
void loops_agree() {
  const point<R> shape = random_shape<R>();
  mirrored_array<index_t, R> a(shape, 0);
  const auto part = a.whole().with_shape(shape);
  const auto space = part.items.domain();
  const auto update = [space](const point<R>& at, auto x, index_t& total) {
    if (space.owner(at) != corbel::here()) throw std::logic_error("an index ran on another locale than its owner");
    total += x(at) += weight_of(at);
  };
  const corbel::detail::of_point<R, decltype(update)> body{update};
  const auto expected_total = [&] {
    index_t total = 0;
    part.for_each([&](const point<R>& at, index_t& element) { total += element += weight_of(at); });
    return total;
  };

  index_t total = 0;
  const corbel::schedule how = one_in(2) ? corbel::dynamic_schedule(pick(1, 7)) : corbel::schedule();
  corbel::forall(space, how, with(corbel::inout(part.items), corbel::reduce_into(total, std::plus<>{})), body);
  RC_ASSERT(total == expected_total());
  RC_ASSERT(total == corbel::sum(part.items));
  corbel::coforall_locales([space, items = part.items, body, expected = expected_total()] {
    index_t own = 0;
    corbel::forall(corbel::world(), space, with(corbel::inout(items), corbel::reduce_into(own, std::plus<>{})), body);
    if (own != expected) throw std::logic_error("a collective reduction differs");
  });
  a.require_agreement();

  std::multiset<point<R>> visited;
  for (int locale = 0; locale < corbel::num_locales(); ++locale) {
    for (const corbel::detail::position<R> at : space.local_indices(locale)) visited.insert(at);
  }
  const auto copies = static_cast<std::size_t>(corbel::detail::describe(space, 0).copies);
  part.for_each([&](const point<R>& at, index_t) { RC_ASSERT(visited.count(at) == copies); });
  RC_ASSERT(visited.size() == copies * static_cast<std::size_t>(space.size()));
}

// Two arrays that are aligned by chance, or else refused.
void loops_over_two_distributions_agree() {
  const box<1> indices = box_with_at_least<1>({1});
  const auto space = domain_over(indices).slice(indices.by(pick(1, 6)));
  corbel::array<index_t> numbers{domain_over(indices), "numbers"};
  corbel::forall(numbers.domain(), with(corbel::out(numbers)), [](index_t i, auto x) { x(i) = i; });
  const auto loop = [&] {
    corbel::forall(space, with(corbel::in(numbers)), [](index_t i, auto x) {
      if (x(i) != i) throw std::logic_error("a view shows another element");
    });
  };
  if (corbel::aligned(space, numbers)) return loop();
  RC_ASSERT_THROWS_AS(loop(), corbel::error);
}

// What a weighted sum over each index's whole neighbourhood should be.
struct halo_case {
  box<2> indices;
  point<2> halo;
  std::array<bool, 2> periodic;

  [[nodiscard]] index_t around(index_t i, index_t j, const auto& element) const {
    index_t total = 0;
    for (index_t di = -halo[0]; di <= halo[0]; ++di) {
      for (index_t dj = -halo[1]; dj <= halo[1]; ++dj) total += element(i + di, j + dj) * (di * 19 + dj + 200);
    }
    return total;
  }

  [[nodiscard]] std::vector<index_t> expected(const std::vector<index_t>& serial) const {
    const auto element = [&](index_t i, index_t j) {
      point<2> at{i - indices[0].first, j - indices[1].first};
      for (std::size_t d = 0; d < 2; ++d) {
        const index_t size = indices[d].size();
        if (periodic[d]) at[d] = (at[d] % size + size) % size;
        if (at[d] < 0 || at[d] >= size) return index_t{-1};
      }
      return serial[static_cast<std::size_t>(at[0] * indices[1].size() + at[1])];
    };
    std::vector<index_t> all;
    for (const index_t i : indices[0]) {
      for (const index_t j : indices[1]) all.push_back(around(i, j, element));
    }
    return all;
  }
};

void write_somehow(corbel::array<index_t, 2>& grid, const box<2>& indices, std::vector<index_t>& serial) {
  const index_t value = pick(0, 999);
  const point<2> at{pick(indices[0].first, indices[0].last - 1), pick(indices[1].first, indices[1].last - 1)};
  const box<2> one{{at[0], at[0] + 1}, {at[1], at[1] + 1}};
  const auto set = [value](index_t i, index_t j, auto x) { x(i, j) = value; };
  const index_t how = pick(0, 9);
  if (how <= 2) {
    corbel::forall(grid.domain().slice(one), with(corbel::out(grid)), set);
  } else if (how <= 5) {
    std::iota(serial.begin(), serial.end(), value);
    corbel::array<index_t, 2> source{domain_over(indices), "source"};
    source.put(first_of(indices), serial);
    return corbel::assign(grid, source);
  } else if (how == 6) {
    grid.put(at, value);
  } else if (how == 7) {
    corbel::on(pick_locale(), [all = grid.ref(), at, value] { all.store(at, value); });
  } else if (how == 8) {
    corbel::on(grid.domain().owner(at), [all = grid.ref(), at, value] { all.local(corbel::out)(at) = value; });
  } else {
    corbel::coforall_locales([all = grid.ref(), one, set] {
      corbel::forall(corbel::world(), all.domain().slice(one), with(corbel::inout(all)), set);
    });
  }
  serial[static_cast<std::size_t>((at[0] - indices[0].first) * indices[1].size() + at[1] - indices[1].first)] = value;
}

void halos_agree() {
  const halo_case shape{box_with_at_least<2>({1, 1}), {pick(0, 3), pick(1, 3)}, {one_in(2), one_in(2)}};
  corbel::distribution_options where = placement_for(shape.indices, true);
  const auto plain = corbel::block(shape.indices, where);
  where.periodic = {shape.periodic[0], shape.periodic[1]};
  corbel::array<index_t, 2> grid{corbel::stencil(shape.indices, shape.halo, where), "grid", -1};
  corbel::array<index_t, 2> sums{plain, "sums"};
  std::vector<index_t> serial(static_cast<std::size_t>(shape.indices.size()), -1);
  const auto add_up = [shape](index_t i, index_t j, auto x, auto y) { y(i, j) = shape.around(i, j, x); };
  for (int round = 0; round < 6; ++round) {
    if (!one_in(4)) write_somehow(grid, shape.indices, serial);
    if (one_in(8)) grid = grid.clone();
    const auto from = std::as_const(grid).ref();
    const auto to = sums.ref();
    const index_t how = pick(0, 4);
    if (how == 0) {
      corbel::forall(plain, with(corbel::inout(grid), corbel::out(to)), add_up);
    } else if (how <= 2) {
      corbel::on(how == 1 ? corbel::here() : pick_locale(),
                 [=] { corbel::forall(plain, with(corbel::in(from), corbel::out(to)), add_up); });
    } else {
      corbel::coforall_locales([=] {
        const auto items = with(corbel::in(from), corbel::out(to));
        how == 3 ? corbel::forall(corbel::world(), plain, items, add_up)
                 : corbel::forall(plain.local_indices(), items, add_up);
      });
    }
    std::vector<index_t> found(serial.size());
    sums.get(first_of(shape.indices), found);
    RC_ASSERT(found == shape.expected(serial));
  }
}

TEST(RandomArrays, AssignAtRank1) { check_property(assignments_agree<index_t, 1>); }
TEST(RandomArrays, AssignAtRank2) { check_property(assignments_agree<char, 2>); }
TEST(RandomArrays, AssignAtRank4) { check_property(assignments_agree<index_t, 4>); }
TEST(RandomArrays, AssignStrings) { check_property(assignments_agree<std::string, 2>); }
TEST(RandomArrays, AssignAcrossRanks) { check_property(assignments_across_ranks_agree); }
TEST(RandomArrays, ElementsAndRunsAtRank1) { check_property(elements_and_runs_agree<1>); }
TEST(RandomArrays, ElementsAndRunsAtRank3) { check_property(elements_and_runs_agree<3>); }
TEST(RandomArrays, LoopsAtRank1) { check_property(loops_agree<1>); }
TEST(RandomArrays, LoopsAtRank3) { check_property(loops_agree<3>); }
TEST(RandomArrays, LoopsOverTwoDistributions) { check_property(loops_over_two_distributions_agree); }
TEST(RandomArrays, Halos) { check_property(halos_agree); }

}  // namespace
