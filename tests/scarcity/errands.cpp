// Locale 0 runs each errand, and locale 1 is its other end. Those named bad_* must get an error, whatever is refused.
#include "tests/scarcity/errands.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <corbel/corbel.hpp>
#include <cstdio>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

namespace corbel::test {
namespace {

// Too many for one message, or for an aggregator's batch.
constexpr std::size_t many = 40'000;
constexpr index_t elements = 600;

struct places {
  global_ptr<index_t> heap;
  global_ptr<index_t> outside;  // of the heap, so its owner serves every access
  global_ptr<index_t> nowhere;
  array_ref<index_t, 1> grid;
  array_ref<index_t, 1> dealt;
  array_ref<index_t, 1> reversed;  // the indices from last to first
};

// Static, so that a call which fails leaves no result on its way to a dead frame.
std::array<index_t, many> sent;
std::array<index_t, many> got;
index_t round = 0;

void next_values() { sent.fill(++round); }

void put_and_get(global_ptr<index_t> far) {
  next_values();
  far.put(std::span<const index_t>(sent));
  far.get(std::span<index_t>(got));
  require(got == sent && far.fetch_add(1) == round, "a transfer has a wrong value");
}

void scatter_and_gather(global_ptr<index_t> far) {
  next_values();
  const std::array<std::int64_t, 3> indices{2, 0, 198};
  far.put_strided(sent.data(), {{100, 2, 1}});
  far.get_indexed(indices, std::span(got).first(3));
  require(std::count(got.begin(), got.begin() + 3, round) == 3, "a scattered transfer has a wrong value");
}

void overlap(global_ptr<index_t> far) {
  next_values();
  try {
    transfer first = far.put(nonblocking, std::span<const index_t>(sent).first(100));
    (far + 100).put(unordered, round);
    first.wait();
    far.get(unordered, std::span<index_t>(got).first(100));
  } catch (const std::exception&) {
    fence();
    throw;
  }
  fence();
  require(got[99] == round && (far + 100).get() == round, "an overlapped transfer has a wrong value");
}

void aggregate(global_ptr<index_t> far) {
  next_values();
  aggregator updates;
  updates.put(far, std::span<const index_t>(sent));
  for (index_t at = 0; at < 10; ++at) updates.add(far + at, 1);
  updates.on(1, with(std::string(40, 'x')), [](const std::string& text) { require(text.size() == 40, "a lost text"); });
  updates.get(far + 9, got[0]);
  updates.flush();
  require(got[0] == round + 1, "an aggregator has a wrong value");
}

template <class Action>
void expect_error(Action action) {
  try {
    action();
  } catch (const std::exception&) {
    return;
  }
  require(false, "an error was lost");
}

void bad_transfers(const places& at) {
  expect_error([&] { at.nowhere.put(1); });
  expect_error([&] { at.nowhere.get(nonblocking, got[0]).wait(); });
  expect_error([&] {
    at.nowhere.put(unordered, 1);
    fence();
  });
  expect_error([&] { async([&] { at.outside.get(unordered, got[0]); }).get(); });
  expect_error([&] { async([&] { static_cast<void>(at.nowhere.get(nonblocking, got[0])); }).get(); });
}

void bad_aggregates(const places& at) {
  for (const std::size_t count : {std::size_t{1}, many}) {
    expect_error([&] {
      aggregator updates;
      updates.put(at.nowhere, std::span<const index_t>(sent).first(count));
      updates.flush();
    });
  }
}

void bad_calls(const places& /*at*/) {
  static constexpr auto fail = [] { throw std::out_of_range("a message that is too long for a short string"); };
  expect_error([] { async([] { fail(); }).get(); });
  expect_error([] { forall(range{0, 100}, [](index_t) { fail(); }); });
  expect_error([] { blocking([] { fail(); }); });
  expect_error([] { on(1, [] { fail(); }); });
  expect_error([] { coforall_locales([] { fail(); }); });
}

void tasks(const places& /*at*/) {
  index_t total = 0;
  forall(range{0, 1000}, with(reduce_into(total, std::plus<>{})), [](index_t, index_t& own) { ++own; });
  std::array<int, 4> done{};
  coforall(4, [&](index_t i) {
    yield();
    done.at(static_cast<std::size_t>(i)) = 1;
  });
  channel<int> numbers(2);
  sync([&](scope& each) { each.begin([&] { numbers.send(blocking([] { return 5; })); }); });
  require(total == 1000 && std::ranges::count(done, 1) == 4 && numbers.receive() == 5, "a task has a wrong value");
}

void calls(const places& /*at*/) {
  const auto copies = [](const std::string& text) { return std::vector<std::string>(3, text); };
  auto later = async_on(1, [] { return here(); });
  const std::vector<std::string> answer = on(1, with(std::string(100'000, 'x')), copies);
  sync([](scope& each) { each.begin_on(1, [] {}); });
  require(answer.size() == 3 && answer[2].size() == 100'000 && later.get() == 1, "a call has a wrong value");
}

void collectives(const places& /*at*/) {
  // The argument comes in fragments.
  coforall_locales(with(std::string(20'000, 'x')), [](const std::string& /*text*/) {
    world().barrier();
    require(world().all_reduce(1, std::plus<>{}) == num_locales(), "a reduction has a wrong value");
    require(world().all_gather(here()).at(1) == 1, "a gather has a wrong value");
    std::vector<index_t> large(many, here());
    world().broadcast(std::span(large), 1);
    world().all_reduce(large, large, std::plus<>{});
    std::vector<index_t> all(many * static_cast<std::size_t>(num_locales()));
    world().all_gather(all, large);
    require(all.back() == num_locales(), "a large collective has a wrong value");
  });
}

// A failure leaves the team and its blocks behind.
void teams(const places& /*at*/) {
  coforall_locales([] {
    const team backwards = world().split(0, -here());
    const auto blocks = backwards.allocate<int>(1);
    const std::vector<int> own(static_cast<std::size_t>(num_locales()), here());
    std::vector<int> theirs(own.size());
    backwards.all_to_all(theirs, own);
    const int lowest = backwards.inclusive_scan(here(), [](int left, int right) { return std::min(left, right); });
    require(theirs.back() == 0 && lowest == here() && blocks[0].get() == 0, "a team has a wrong value");
    backwards.deallocate(blocks);
    backwards.destroy();
  });
}

void objects(const places& /*at*/) {
  const per_locale<std::string> names(with(std::string(40, 'x')));
  require(on(1, [ref = names.ref()] { return ref->size(); }) == 40, "an object has a wrong value");
  sparse_array<index_t> items{block(range{0, elements}), "items"};
  items.add_indices(std::vector<index_t>{0, elements - 1});
  forall(items, [](index_t i, index_t& value) { value = i; });
  require(items.get(elements - 1) == elements - 1, "a sparse array has a wrong value");
}

// The first question about the world makes its record.
void world_size(const places& /*at*/) {
  coforall_locales([] { require(world().size() == num_locales(), "the world has a wrong size"); });
}

void free_anothers_array(const places& /*at*/) {
  const corbel_array theirs = on(1, [] {
    corbel_array made{};
    constexpr corbel_range indices{0, elements};
    detail::check(corbel_array_create_local(&made, 1, &indices, 1, nullptr, nullptr));
    return made;
  });
  detail::check(corbel_array_destroy(theirs, nullptr));
}

void waits(const places& /*at*/) {
  using std::chrono::microseconds;
  mutex lock;
  condition_variable never;
  int turns = 0;
  coforall(8, [&](index_t) {
    sleep_for(microseconds(50));
    std::unique_lock hold(lock);
    static_cast<void>(never.wait_for(hold, microseconds(50)));
    ++turns;
  });
  require(turns == 8, "a wait has a wrong value");
}

void loops(const places& at) {
  const index_t value = ++round;
  forall(at.grid.domain(), with(out(at.grid)), [value](index_t i, auto x) { x(i) = value; });
  index_t total = 0;
  forall(at.grid.domain().slice(range{1, elements - 1}), with(in(at.grid), reduce_into(total, std::plus<>{})),
         [](index_t i, auto x, index_t& own) { own += x(i - 1) + x(i + 1); });
  require(total == 2 * value * (elements - 2), "a loop has a wrong value");
}

void moves(const places& at) {
  const index_t value = ++round;
  forall(at.dealt.domain(), with(out(at.dealt)), [value](index_t i, auto x) { x(i) = value + i; });
  assign(at.grid, at.dealt);
  require(at.grid.get(elements - 1) == value + elements - 1, "an assignment has a wrong value");
  gather(at.grid, at.dealt, at.reversed);
  require(at.grid.get(elements - 1) == value, "a gather has a wrong value");
  const index_plan plan(at.dealt.domain(), at.reversed);
  scatter(at.dealt, plan, at.grid);
  require(at.dealt.get(0) == value, "a scatter has a wrong value");
  require(inclusive_scan(at.grid, at.grid) == sum(at.dealt), "a scan has a wrong value");
}

// Only the first call of a process looks for drivers.
void gpus(const places& /*at*/) {
  int count = 0;
  detail::check(corbel_gpu_count(&count));
}

template <void (*Use)(global_ptr<index_t>)>
void in_both_places(const places& at) {
  Use(at.heap);
  Use(at.outside);
}

global_ptr<index_t> map_on_other_locale(int access) {
  return on(1, [access] {
    void* const place = ::mmap(nullptr, sizeof sent, access, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(place != MAP_FAILED, "cannot map a place");
    return to_global(static_cast<index_t*>(place));
  });
}

}  // namespace

void require(bool holds, const char* what) {
  constexpr int wrong_status = 99;
  if (holds) return;
  std::fprintf(stderr, "WRONG: %s\n", what);
  ::_exit(wrong_status);
}

bool with_errand(std::string_view name, const std::function<void(const errand&)>& use) {
  const std::map<std::string_view, void (*)(const places&)> all{{"transfers", in_both_places<put_and_get>},
                                                                {"scattered", in_both_places<scatter_and_gather>},
                                                                {"overlapped", in_both_places<overlap>},
                                                                {"aggregates", in_both_places<aggregate>},
                                                                {"bad_transfers", bad_transfers},
                                                                {"bad_aggregates", bad_aggregates},
                                                                {"bad_calls", bad_calls},
                                                                {"tasks", tasks},
                                                                {"calls", calls},
                                                                {"collectives", collectives},
                                                                {"teams", teams},
                                                                {"objects", objects},
                                                                {"waits", waits},
                                                                {"gpus", gpus},
                                                                {"world", world_size},
                                                                {"far_free", free_anothers_array},
                                                                {"loops", loops},
                                                                {"moves", moves}};
  const auto found = all.find(name);
  if (found == all.end()) return false;

  const range indices{0, elements};
  array<index_t> grid{stencil(indices, 1), "grid"};
  array<index_t> dealt{cyclic(indices), "dealt"};
  array<index_t> reversed{grid.domain(), "reversed"};
  forall(reversed.domain(), with(out(reversed)), [](index_t i, auto x) { x(i) = elements - 1 - i; });
  const places at{on(1, [] { return to_global(static_cast<index_t*>(allocate(sizeof sent))); }),
                  map_on_other_locale(PROT_READ | PROT_WRITE),
                  map_on_other_locale(PROT_NONE),
                  grid.ref(),
                  dealt.ref(),
                  reversed.ref()};
  use([&] { found->second(at); });
  on(1, [block = at.heap] { deallocate(block.local()); });
  return true;
}

}  // namespace corbel::test
