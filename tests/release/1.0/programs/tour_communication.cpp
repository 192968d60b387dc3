// Remote calls, one-sided operations and teams.
#include <array>
#include <chrono>
#include <vector>

#include "tour.hpp"

namespace tour {
struct label {
  std::string text;
};
}  // namespace tour

template <>
struct corbel::serializer<tour::label> {
  static std::string pack(const tour::label& from) { return from.text; }
  static tour::label unpack(std::string text) { return {std::move(text)}; }
};

namespace tour {
namespace {

using namespace corbel;
using word = std::uint64_t;

void calls(int last) {
  expect(on(last, with(label{"ab"}), [](const label& given) { return given.text + "c"; }) == "abc");
  expect(fast_on(last, [] { return here(); }) == last && async_on(last, [] { return here(); }).get() == last);
  per_locale<int> count(with(5));
  const per_locale_ref<int> own = count.ref();
  sync([&](scope& tasks) { tasks.begin_on(last, [own] { ++own.local(); }); });
  expect(on(last, [own] { return *own; }) == 6 && local_only([] { return 1; }) == 1 && state_of(last) == CORBEL_OK);
  try {
    on(last, [] { throw label{}; });
    expect(false);
  } catch (const remote_error& thrown) {
    const error& general = thrown;
    expect(general.status() == CORBEL_EXCEPTION && general.locale() == last && general.payload().empty());
  }
  static_cast<void>(&publish_state);
}

void transfers(global_ptr<word> first) {
  const std::array<word, 2> pair{1, 2};
  const std::array<std::int64_t, 2> places{3, 1};
  std::array<word, 2> got{};
  first.put_strided(pair.data(), {{2, 2, 1}});
  first.put_indexed(places, pair);
  first.get_indexed(places, got);
  expect(got == pair);
  transfer reading = first.get_strided(nonblocking, got.data(), strides{dimension{2, 1, 2}});
  reading.wait();
  expect(reading.test() && got == pair && (first + 1).get() == 2 && (first + 1) - first == 1);
  first.put(unordered, 4);
  fence();
  expect(first.fetch_add(1) == 4 && first.exchange(6) == 5 && first.compare_swap(6, 7) == 6 && first.load() == 7);
  expect(first.fetch_min(3) == 7 && first.fetch_max(6) == 3 && first.fetch_and(4) == 6 && first.fetch_or(1) == 4);
  expect(first.fetch_xor(1) == 5);
  first.store(1), first.add(2), first.min(9), first.max(1), first.bit_and(2), first.bit_or(8), first.bit_xor(1);
  const global_ptr<const word> fixed = first;
  expect(const_pointer_cast<word>(fixed).get() == 11 &&
         reinterpret_pointer_cast<char>(first).locale() == first.locale());

  (first + 1).put_signal(pair, signal_set(first, 20));
  (first + 1).put_signal(pair, signal_add(first));
  on(first.locale(), [first] {
    expect(wait_word(first.local(), comparison::equal, 21) == 21);
    expect(!wait_word_for(first.local(), comparison::less, 21, std::chrono::seconds(0)));
  });

  aggregator batch(1U << 16U);
  word before = 0;
  batch.put(first, 1);
  batch.add(first, 2);
  batch.fetch_max(first, 9, before);
  batch.compare_swap(first, 9, 10);
  batch.get(first, got[0]);
  batch.on(first.locale(), [first] { ++first.local()[1]; });
  batch.flush();
  expect(before == 3 && got[0] == 10 && (first + 1).get() == 2);
}

void collectives() {
  const team all = world();
  const int size = all.size();
  const int rank = all.rank();
  const std::plus<> add;
  expect(all.rank_of(here()) == rank && all.locale_at(rank) == here() && all.broadcast(rank + 7, 0) == 7);
  expect(all.all_reduce(1, add) == size && all.reduce(1, add, 0).value_or(size) == size);
  expect(all.inclusive_scan(1, add) == rank + 1 && all.exclusive_scan(1, add).value_or(0) == rank);
  expect(all.all_gather(rank).back() == size - 1 && all.gather(rank, 0).empty() == (rank != 0));

  const auto members = static_cast<std::size_t>(size);
  const std::vector<int> from(members, rank + 1);
  const std::vector<std::size_t> ones(members, 1);
  std::vector<int> to(members);
  all.reduce(to, from, add, 0);
  all.exclusive_scan(to, from, add);
  all.inclusive_scan(to, from, add);
  all.all_reduce(to, from, maximum());
  expect(to[0] == size);
  all.gather(to, ones, std::span(from).first(1), 0);
  all.all_gather(to, ones, std::span(from).first(1));
  all.all_to_all(to, ones, from, ones);
  expect(to[0] == 1 && to.back() == size);

  const team same = all.split(0, rank);
  const team_blocks<word> blocks = same.allocate<word>(4);
  if (rank == 0) transfers(blocks[size - 1]);
  expect(to_global(blocks[rank].local()) == blocks[rank]);
  same.barrier();
  same.deallocate(blocks);
  same.destroy();
  team::create({here()}).destroy();
}

}  // namespace

void communication() {
  calls(corbel::num_locales() - 1);
  corbel::coforall_locales([] { collectives(); });
}

}  // namespace tour
