// Every body and handler here is harmless whatever bytes it is given.
#include "tests/comm/fuzz/workloads.hpp"

#include <array>
#include <corbel/aggregator.hpp>
#include <corbel/job.hpp>
#include <corbel/remote.hpp>
#include <corbel/team.hpp>
#include <corbel/wait_word.hpp>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include "rt/comm/network.hpp"
#include "rt/comm/shm/shm.hpp"

namespace corbel::fuzz {
namespace {

using word = std::uint64_t;
using table = std::map<std::string, std::vector<int>>;

constexpr std::size_t playground_words = playground_bytes / sizeof(word);

playgrounds own_playgrounds;
std::vector<playgrounds> all_playgrounds;

struct tally {
  // A request returns whether its result is right.
  template <class Request>
  void operator()(Request request) {
    try {
      if (!request()) ++faults;
    } catch (const std::exception&) {
      ++faults;
    }
  }

  int faults = 0;
};

void make_calls(tally& attempt, int locale) {
  const table values{{"one", {1}}, {"two", {2, 2}}};
  attempt([&] { return on(locale, with(values), [](table given) { return given; }) == values; });
  attempt([&] { return async_on(locale, [n = 7U] { return n + 1; }).get() == 8; });
  attempt([&] { return fast_on(locale, with(values), [](const table& given) { return given.size(); }) == 2; });
  attempt([&] {
    try {
      on(locale, [] { throw std::system_error(EDOM, std::generic_category()); });
    } catch (const std::system_error& caught) {
      return caught.code().value() == EDOM;
    }
    return false;
  });
  attempt([&] {
    try {
      coforall_locales(with(values), [](const table& given) { return given.at("none").size(); });
    } catch (const std::out_of_range&) {
      return true;
    }
    return false;
  });
}

// They end at the end of the playground, so that a length which is a little too large is past it.
void make_accesses(tally& attempt, corbel_gptr playground) {
  const std::array<word, 6> sent{1, 2, 3, 4, 5, 6};
  const std::array<std::int64_t, 6> indices{11, 0, 7, 3, 5, 1};
  const global_ptr<word> end = global_ptr<word>(playground) + playground_words;
  std::array<word, 6> seen{};
  attempt([&] { return (end - 6).put(sent), (end - 6).get(seen), seen == sent; });
  attempt([&] { return (end - 1).store(4), (end - 1).compare_swap(4, 5) == 4; });
  attempt([&] { return (end - 6).put_signal(sent, signal_set(end - 7, 9)), (end - 7).load() == 9; });
  attempt([&] {
    (end - 12).put_strided(sent.data(), {{2, 7, 3}, {3, 2, 1}});
    (end - 12).get_strided(seen.data(), {{2, 3, 7}, {3, 1, 2}});
    return seen == sent;
  });
  attempt([&] { return (end - 12).put_indexed(indices, sent), (end - 12).get_indexed(indices, seen), seen == sent; });
  attempt([&] {
    word before = 0;
    aggregator updates;
    updates.on(end.locale(), with(std::string("text")), [](const std::string& text) { return text.at(3); });
    updates.put(end - 6, sent);
    updates.get(end - 6, seen);
    for (int i = 1; i <= 14; ++i) updates.add(end - i, 1);
    updates.compare_swap(end - 1, 7, 8, before);
    updates.flush();
    return seen == sent && before == 7;
  });
  attempt([&] {
    aggregator updates;
    updates.on(end.locale(), [] {});
    updates.put(end, 1);
    return corbel_aggregator_flush(updates.handle()) == CORBEL_BAD_ADDRESS;
  });
}

}  // namespace

void share_playgrounds(playgrounds own) {
  own_playgrounds = own;
  world().barrier();
  for (int locale = 0; locale < num_locales(); ++locale) {
    all_playgrounds.push_back(on(locale, [] { return own_playgrounds; }));
  }
  world().barrier();
}

int make_requests(int locale, bool large) {
  tally attempt;
  make_calls(attempt, locale);
  make_accesses(attempt, all_playgrounds.at(static_cast<std::size_t>(locale)).in_heap);
  make_accesses(attempt, all_playgrounds.at(static_cast<std::size_t>(locale)).outside_heap);
  if (!large) return attempt.faults;
  // The second finds no memory when it is injected. The third has credit sent back.
  for (const std::size_t bytes : {std::size_t{17'000}, largest_allocation + 100, std::size_t{300'000}}) {
    const std::string text(bytes, 'x');
    attempt([&] { return on(locale, with(text), [](std::string given) { return given; }) == text; });
    attempt([&] { return aggregator().on(locale, with(text), [](const std::string& /*given*/) {}), true; });
  }
  return attempt.faults;
}

void wake_a_watcher() {
  // A near locale wakes a task of locale 0 by a message, if that is parked.
  const global_ptr<word> flag(all_playgrounds[0].in_heap);
  const int writer = num_locales() - 1;
  if (here() == 0) wait_word(flag.local(), comparison::equal, 1);
  if (here() == writer) {
    while (rt::comm::is_near(0) && rt::comm::board_of(0)->word_watchers == 0) yield();
    // The watcher may find the value that it waits for by itself, and leave before it is told. This one it cannot.
    flag.store(2);
    flag.store(1);
  }
  world().barrier();
}

void keep_pace() {
  for (int locale = 1; locale < num_locales(); ++locale) on(locale, [] {});
}

}  // namespace corbel::fuzz
