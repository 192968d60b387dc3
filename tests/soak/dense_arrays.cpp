// Matrices of any distribution, each beside a serial one: loops, slices, assignment, elements, reductions and halos.
#include <corbel/aggregator.hpp>
#include <corbel/array.hpp>
#include <corbel/array_loop.hpp>
#include <corbel/array_reduce.hpp>
#include <corbel/collective_loop.hpp>
#include <corbel/remote.hpp>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "tests/soak/check.hpp"
#include "tests/soak/domains.hpp"
#include "tests/soak/mixes.hpp"

namespace soak {
namespace {

using corbel::index_t;

corbel::box<2> any_box(dice& roll, index_t least) {
  const index_t most = roll.one_in(10) ? 250 : 24;
  corbel::box<2> indices;
  for (corbel::range& along : indices.ranges) {
    along.first = roll.between(-9, 9);
    along.last = along.first + roll.between(least, most);
  }
  return indices;
}

word element_for(word salt, index_t i, index_t j) { return hash(salt + static_cast<word>(i), static_cast<word>(j)); }

struct matrix {
  explicit matrix(const corbel::domain<2>& over)
      : indices(over.indices()), items(over, "matrix"), model(static_cast<std::size_t>(extent(0) * extent(1))) {}

  [[nodiscard]] index_t extent(std::size_t d) const { return indices[d].last - indices[d].first; }
  [[nodiscard]] corbel::point<2> point_at(std::size_t place) const {
    const auto number = static_cast<index_t>(place);
    return {indices[0].first + number / extent(1), indices[1].first + number % extent(1)};
  }
  word& at(index_t i, index_t j) {
    return model[static_cast<std::size_t>((i - indices[0].first) * extent(1) + j - indices[1].first)];
  }

  void stir(word salt) {
    corbel::forall(items.domain(), corbel::with(corbel::inout(items)),
                   [salt](index_t i, index_t j, auto x) { x(i, j) = 3 * x(i, j) + element_for(salt, i, j); });
    for (std::size_t place = 0; place < model.size(); ++place) {
      const auto [i, j] = point_at(place);
      model[place] = 3 * model[place] + element_for(salt, i, j);
    }
  }

  void check(std::source_location where = std::source_location::current()) const {
    std::vector<word> got(model.size());
    items.ref().get(point_at(0), got);
    expect_all(got, model, where);
  }

  corbel::box<2> indices;
  corbel::array<word, 2> items;
  std::vector<word> model;
};

corbel::strided<2> any_section(dice& roll, const matrix& of, corbel::point<2> counts) {
  corbel::strided<2> chosen{};
  for (std::size_t d = 0; d < 2; ++d) {
    const index_t room = of.extent(d) - 1;
    chosen.steps[d] = counts[d] == 1 || roll.one_in(2) ? 1 : roll.between(1, room / (counts[d] - 1));
    const index_t span = (counts[d] - 1) * chosen.steps[d];
    const index_t first = of.indices[d].first + roll.between(0, room - span);
    chosen.bounds.ranges[d] = {first, first + span + 1};
  }
  return chosen;
}

// The two may be one matrix. Any locale may be the one that asks.
void assign_section(dice& roll, matrix& to, matrix& from) {
  corbel::point<2> counts{};
  for (std::size_t d = 0; d < 2; ++d) counts[d] = roll.between(1, std::min(to.extent(d), from.extent(d)));
  const auto element = [&](matrix& of, const corbel::strided<2>& section, index_t number) -> word& {
    return of.at(section.bounds[0].first + number / counts[1] * section.steps[0],
                 section.bounds[1].first + number % counts[1] * section.steps[1]);
  };
  const corbel::strided<2> target = any_section(roll, to, counts);
  const corbel::strided<2> source = any_section(roll, from, counts);
  corbel::on(roll.locale(),
             [written = to.items.slice(target), read = from.items.slice(source)] { corbel::assign(written, read); });
  std::vector<word> moved(static_cast<std::size_t>(counts[0] * counts[1]));
  for (index_t number = 0; word & value : moved) value = element(from, source, number++);
  for (index_t number = 0; const word value : moved) element(to, target, number++) = value;
}

void update_elements(dice& roll, matrix& of) {
  const corbel::array_ref<word, 2> items = of.items.ref();
  const std::size_t count = roll.size(of.model.size());
  const std::size_t first = roll.below(of.model.size() - count + 1);
  const std::span<word> run = std::span(of.model).subspan(first, count);
  for (word& each : run) each = roll.next();
  items.put(of.point_at(first), std::span<const word>(run));
  expect(items.fetch_add(of.point_at(first), count), run[0]);
  run[0] += count;
  corbel::aggregator batches;
  for (std::size_t left = roll.size(2000); left > 0; --left) {
    const std::size_t place = roll.below(of.model.size());
    batches.add(items, of.point_at(place), left);
    of.model[place] += left;
  }
  batches.flush();
}

void reduce_matrix(dice& roll, matrix& of) {
  expect(corbel::sum(of.items), std::reduce(of.model.begin(), of.model.end()));
  const index_t j = of.point_at(roll.below(of.model.size()))[1];
  word column = 0;
  for (index_t i = of.indices[0].first; i < of.indices[0].last; ++i) column += of.at(i, j);
  expect(corbel::sum(of.items.fix<1>(j)), column);
}

void provoke_errors(dice& roll, const matrix& of) {
  expect_throw<std::overflow_error>("in a loop", [&] {
    const corbel::array<word, 2> copy = of.items.clone();
    const std::size_t place = roll.below(of.model.size());
    corbel::forall(copy.domain(), corbel::with(corbel::in(copy)),
                   [at = of.point_at(place), model = of.model[place]](index_t i, index_t j, auto x) {
                     if (i == at[0] && j == at[1] && x(i, j) == model) throw std::overflow_error("in a loop");
                   });
  });
  corbel::array_ref<word, 2> stale;
  {
    corbel::array<word, 2> brief(of.items.domain(), "brief");
    stale = brief.ref();
  }
  expect_throw<corbel::error>("after its scope ended", [&] {
    corbel::on(roll.locale(), [stale, at = of.point_at(0)] { return stale.get(at); });
  });
}

// The sum of each element and four diagonal neighbours at that distance.
struct relaxation {
  index_t reach;

  template <class Read>
  word around(index_t i, index_t j, const Read& x) const {
    return x(i, j) + 2 * x(i - reach, j - 1) + 3 * x(i - 1, j + reach) + 5 * x(i + reach, j) + 7 * x(i + 1, j - reach);
  }
  void operator()(index_t i, index_t j, auto y, auto x) const { y(i, j) = around(i, j, x); }
};

void relax_model(matrix& to, matrix& from, relaxation rule, const std::vector<bool>& periodic) {
  const auto read = [&](index_t i, index_t j) -> word {
    corbel::point<2> at{i, j};
    for (std::size_t d = 0; d < 2; ++d) {
      const index_t offset = at[d] - from.indices[d].first;
      if (!periodic[d] && (offset < 0 || offset >= from.extent(d))) return 0;
      at[d] = from.indices[d].first + (offset + from.extent(d)) % from.extent(d);
    }
    return from.at(at[0], at[1]);
  };
  for (std::size_t place = 0; place < to.model.size(); ++place) {
    const auto [i, j] = to.point_at(place);
    to.model[place] = rule.around(i, j, read);
  }
}

}  // namespace

void mix_dense_arrays(step given) {
  dice roll(given.seed);
  std::vector<matrix> all;
  for (int count = 0; count < 2; ++count) all.emplace_back(any_domain(roll, any_box(roll, 1))).stir(roll.next());
  for (std::size_t turns = 1 + roll.below(6); turns > 0; --turns) {
    matrix& one = all[roll.below(2)];
    const std::size_t kind = roll.below(7);
    if (kind == 0) one.stir(roll.next());
    if (kind == 1) update_elements(roll, one);
    if (kind == 2) reduce_matrix(roll, one);
    if (kind == 3) provoke_errors(roll, one);
    if (kind >= 4) assign_section(roll, one, all[roll.below(2)]);
    one.check();
  }
}

void mix_halos(step given) {
  dice roll(given.seed);
  const relaxation rule{roll.between(1, 2)};
  corbel::distribution_options where = any_placement(roll);
  where.periodic = {roll.one_in(2), roll.one_in(2)};
  const corbel::domain<2> plate = corbel::stencil(any_box(roll, 2), rule.reach, where);
  matrix even(plate);
  matrix odd(plate);
  even.stir(roll.next());
  for (std::size_t turns = 1 + roll.below(4); turns > 0; --turns) {
    if (roll.one_in(3)) {
      corbel::coforall_locales([everyone = given.everyone, plate, rule, x = even.items.ref(), y = odd.items.ref()] {
        corbel::forall(everyone, plate, corbel::with(corbel::out(y), corbel::in(x)), rule);
        corbel::forall(everyone, plate, corbel::with(corbel::out(x), corbel::in(y)), rule);
      });
    } else {
      corbel::forall(plate, corbel::with(corbel::out(odd.items), corbel::in(even.items)), rule);
      corbel::forall(plate, corbel::with(corbel::out(even.items), corbel::in(odd.items)), rule);
    }
    relax_model(odd, even, rule, where.periodic);
    relax_model(even, odd, rule, where.periodic);
    if (roll.one_in(4)) update_elements(roll, even);
    if (roll.one_in(4)) assign_section(roll, even, odd);
  }
  even.check();
}

}  // namespace soak
