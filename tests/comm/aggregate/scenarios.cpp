// Jobs that job_test.cpp watches from outside.
#include <corbel/corbel.hpp>
#include <cstdint>
#include <string_view>

#include "tests/comm/aggregate/support.hpp"

namespace {

using corbel::aggregator;
using corbel::site;

void count() {
  const auto blocks = corbel::test::block_on_each<std::int64_t>(1);
  aggregator few(site("counted.cpp", 1));
  aggregator many(site("counted.cpp", 2));
  aggregator handlers(site("counted.cpp", 3));
  std::int64_t seen = 0;
  for (const auto& block : blocks) {
    few.put(block.ptr(), 1);
    few.add(block.ptr(), 1);
    few.get(block.ptr(), seen);
    for (std::int32_t i = 0; i < 100'000; ++i) many.add(block.ptr(), 1);
    for (std::int32_t i = 0; i < 2000; ++i) handlers.on(block.ptr().locale(), [i] { return i; });
    for (aggregator* const each : {&few, &many, &handlers}) each->flush();
  }
}

// With more locales than the aggregator has buffers.
bool crowd() {
  const auto blocks = corbel::test::block_on_each<std::int64_t>(1);
  constexpr std::size_t rounds = 200;
  std::vector<std::int64_t> seen(rounds * blocks.size());
  aggregator updates(corbel::test::least_memory);
  for (std::size_t step = 0; step < seen.size(); ++step) {
    const auto word = blocks[step % blocks.size()].ptr();
    updates.on(word.locale(), [word] { ++*word.local(); });
    updates.get(word, seen[step]);
  }
  updates.flush();
  for (std::size_t step = 0; step < seen.size(); ++step) {
    if (std::cmp_not_equal(seen[step], step / blocks.size() + 1)) return false;
  }
  return true;
}

void wait_in_handler() {
  aggregator().on(corbel::num_locales() - 1, [] { corbel::yield(); }, site("waits.cpp", 9));
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run([&] {
    const std::string_view name = argc == 2 ? argv[1] : "";
    if (name == "crowd") return crowd() ? 0 : 1;
    if (name == "count") {
      count();
    } else if (name == "wait") {
      wait_in_handler();
    } else if (name == "forget") {
      corbel_aggregator* forgotten = nullptr;
      return corbel_aggregator_create(&forgotten, 0, site("forgets.c", 5).handle());
    } else {
      return 2;
    }
    return 0;
  });
}
