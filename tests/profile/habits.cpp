// Programs for two locales, each with one habit that draws advice, and one with none. They last by the wall clock, so
// the habit fills the profile on a loaded machine too.
#include <chrono>
#include <corbel/corbel.hpp>
#include <string_view>

namespace {

using namespace std::chrono_literals;
using corbel::index_t, corbel::out, corbel::with;

template <class Step>
void repeat(int times, std::chrono::milliseconds length, Step step) {
  const auto end = std::chrono::steady_clock::now() + length;
  for (long done = 0; done < times || std::chrono::steady_clock::now() < end; ++done) step();
}

void indulge(std::string_view habit) {
  const auto space = corbel::block(corbel::range{0, 2});
  corbel::array<long> table{space, "table"};
  const auto anywhere = table.ref();
  const auto body = [is_even = habit == "even"](index_t i, auto x) {
    if (is_even || i == 1) repeat(0, 600ms, [&] { ++x(i); });
  };
  if (habit == "makes") {
    repeat(10, 200ms, [&] { const corbel::array<long> scratch{space, "scratch"}; });  // makes
  } else if (habit == "reads") {
    repeat(1000, 200ms, [&] { static_cast<void>(anywhere.get(1)); });  // reads
  } else if (habit == "writes") {
    repeat(1000, 200ms, [&] { anywhere.put(1, 7); });  // writes
  } else if (habit == "meets") {
    corbel::coforall_locales([=] {
      corbel::forall(corbel::world(), space, with(out(anywhere)), body);  // meets
      corbel::world().barrier();
    });
  } else {
    corbel::forall(space, with(out(table)), body);  // uneven
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view habit = argc == 2 ? argv[1] : "";
  return corbel::run(argc, argv, [habit] { indulge(habit); });
}
