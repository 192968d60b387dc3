// Gathers, scatters and scans; sparse arrays; objects on each locale.
#include <corbel/array.hpp>
#include <corbel/array_reduce.hpp>
#include <corbel/gather.hpp>
#include <corbel/loop.hpp>
#include <corbel/owned.hpp>
#include <corbel/per_locale.hpp>
#include <corbel/remote.hpp>
#include <corbel/sparse_array.hpp>
#include <corbel/sparse_loop.hpp>
#include <map>
#include <numeric>
#include <stdexcept>
#include <vector>

#include "tests/soak/check.hpp"
#include "tests/soak/domains.hpp"
#include "tests/soak/mixes.hpp"

namespace soak {
namespace {

corbel::box<1> first_indices(std::size_t count) {
  return corbel::box<1>(corbel::range{0, static_cast<corbel::index_t>(count)});
}

void expect_holds(const corbel::array<word>& items, const std::vector<word>& model,
                  std::source_location where = std::source_location::current()) {
  std::vector<word> got(model.size());
  items.ref().get(0, got);
  expect_all(got, model, where);
}

struct tally {
  explicit tally(int refusing_locale) {
    if (corbel::here() == refusing_locale) throw std::length_error("refused");
  }
  corbel::owned<word> count = corbel::make_owned<word>(word{0});
};

}  // namespace

void mix_irregular(step given) {
  dice roll(given.seed);
  std::vector<word> table_model(roll.size(20'000));
  std::vector<word> list_model(roll.size(20'000));
  std::vector<corbel::index_t> places(list_model.size());
  for (word& each : table_model) each = roll.next();
  for (corbel::index_t& each : places) each = roll.between(0, std::ssize(table_model) - 1);

  corbel::array<word> table(any_domain(roll, first_indices(table_model.size())), "table");
  corbel::array<word> list(any_partition(roll, first_indices(list_model.size())), "list");
  corbel::array<corbel::index_t> indices(list.domain(), "indices");
  table.ref().put(0, std::span<const word>(table_model));
  indices.ref().put(0, std::span<const corbel::index_t>(places));
  const corbel::index_plan plan(table.domain(), indices);

  for (std::size_t turns = 1 + roll.below(3); turns > 0; --turns) {
    roll.one_in(2) ? corbel::gather(list, table, plan) : corbel::gather(list, table, indices);
    for (std::size_t at = 0; at < places.size(); ++at)
      list_model[at] = table_model[static_cast<std::size_t>(places[at])];
    if (roll.one_in(2)) {
      std::inclusive_scan(list_model.begin(), list_model.end(), list_model.begin());
      expect(corbel::inclusive_scan(list, list), list_model.back());
    }
    expect_holds(list, list_model);
    roll.one_in(2) ? corbel::scatter(table, plan, list, std::plus<>())
                   : corbel::scatter(table, indices, list, std::plus<>());
    for (std::size_t at = 0; at < places.size(); ++at)
      table_model[static_cast<std::size_t>(places[at])] += list_model[at];
    expect_holds(table, table_model);
  }
  if (!roll.one_in(4)) return;
  indices.ref().put(roll.between(0, std::ssize(places) - 1), -1);
  expect_throw<corbel::error>("outside", [&] { corbel::scatter(table, indices, list); });
  expect_holds(table, table_model);
}

void mix_sparse_array(step given) {
  dice roll(given.seed);
  const std::size_t parent = roll.size(100'000);
  corbel::sparse_array<word, 1> items(any_partition(roll, first_indices(parent)), "sparse");
  const auto indices_of = [parent](word seed) {
    dice own(seed);
    std::vector<corbel::index_t> made(own.size(500));
    for (corbel::index_t& each : made) each = static_cast<corbel::index_t>(own.below(parent));
    return made;
  };
  std::map<corbel::index_t, word> model;
  for (std::size_t turns = 1 + roll.below(3); turns > 0; --turns) {
    corbel::sync([&](corbel::scope& adders) {
      for (std::size_t count = 1 + roll.below(3); count > 0; --count) {
        const std::vector<corbel::index_t> added = indices_of(roll.next());
        for (const corbel::index_t each : added) model.try_emplace(each);
        adders.begin_on(roll.locale(), corbel::with(added),
                        [stored = items.ref()](const std::vector<corbel::index_t>& own) { stored.add_indices(own); });
      }
    });
    const word salt = roll.next();
    word total = 0;
    corbel::forall(items, corbel::with(corbel::reduce_into(total, std::plus<>())),
                   [salt](corbel::index_t i, word& x, word& sum) { sum += x += hash(salt, static_cast<word>(i)); });
    word wanted = 0;
    for (auto& [i, x] : model) wanted += x += hash(salt, static_cast<word>(i));
    expect(total, wanted);
    expect(static_cast<word>(items.size()), model.size());
    const auto probe = static_cast<corbel::index_t>(roll.below(parent));
    expect(items.get(probe), model.contains(probe) ? model[probe] : 0);
  }
}

void mix_per_locale(step given) {
  dice roll(given.seed);
  if (roll.one_in(3)) {
    expect_throw<std::length_error>("refused",
                                    [&] { const corbel::per_locale<tally> none(corbel::with(roll.locale())); });
  }
  corbel::per_locale<tally> tallies(corbel::with(-1));
  std::vector<int> targets(roll.size(60));
  std::vector<word> model(static_cast<std::size_t>(corbel::num_locales()));
  for (word amount = 0; int& target : targets) model[static_cast<std::size_t>(target = roll.locale())] += amount++;
  // Handlers of one locale never run beside each other, so the counts need no lock.
  corbel::coforall(targets.size(), [&](corbel::index_t at) {
    corbel::fast_on(targets[static_cast<std::size_t>(at)],
                    [own = tallies.ref(), at] { *own->count += static_cast<word>(at); });
  });
  corbel::coforall_locales(corbel::with(model), [own = tallies.ref()](const std::vector<word>& wanted) {
    expect(*own->count, wanted[static_cast<std::size_t>(corbel::here())]);
  });
}

}  // namespace soak
