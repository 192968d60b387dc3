// Heat spreads along a rod that is shared out among the locales, and the result is checked against a serial one.
// It leaks one block on purpose, to show the report.
//
//   corbel run -n 4 heat [--pause]
//
// With --pause it stops halfway until Enter is pressed: time to try `corbel leaks` and `corbel comm`.
#include <algorithm>
#include <cmath>
#include <corbel/corbel.hpp>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace {

using corbel::index_t;

constexpr index_t points = 200'000;
constexpr int steps = 400;

// Hot and cold stripes, so that heat flows across the boundary of any two locales.
double start_temperature(index_t i) { return 50 + 50 * std::sin(static_cast<double>(i) / 20); }

double next_temperature(double left, double middle, double right) {
  return middle + 0.25 * (left - 2 * middle + right);
}

// Each locale works on the points that it owns. Only the first and the last of them need a neighbour's.
void step(corbel::array<double>& next, const corbel::array<double>& now) {
  const auto inner = now.domain().slice({1, points - 1});
  corbel::forall(inner, corbel::with(corbel::out(next), corbel::in(now)),
                 [rod = now.ref()](index_t i, auto after, auto before) {
                   const double left = before.indices().contains(i - 1) ? before(i - 1) : rod.get(i - 1);
                   const double right = before.indices().contains(i + 1) ? before(i + 1) : rod.get(i + 1);
                   after(i) = next_temperature(left, before(i), right);
                 });
}

std::vector<double> solve_serially() {
  std::vector<double> now;
  for (const index_t i : corbel::range{0, points}) now.push_back(start_temperature(i));
  std::vector<double> next = now;
  for (int done = 0; done < steps; ++done) {
    for (std::size_t i = 1; i + 1 < now.size(); ++i) next[i] = next_temperature(now[i - 1], now[i], now[i + 1]);
    std::swap(now, next);
  }
  return now;
}

int simulate(bool pause) {
  const auto rod = corbel::block(corbel::range{0, points});
  corbel::array<double> now{rod, "rod"};
  corbel::array<double> next{rod, "spare rod"};
  corbel::forall(rod, corbel::with(corbel::out(now), corbel::out(next)),
                 [](index_t i, auto first, auto second) { first(i) = second(i) = start_temperature(i); });

  for (int done = 0; done < steps; ++done) {
    if (pause && done == steps / 2) {
      std::cout << "halfway, after " << done << " steps; press Enter to go on" << std::endl;
      std::string ignored;
      corbel::blocking([&] { std::getline(std::cin, ignored); });
    }
    step(next, now);
    std::swap(now, next);
  }

  std::vector<double> result(points);
  now.get(0, result);
  const std::vector<double> expected = solve_serially();
  const bool matches = std::ranges::equal(result, expected, [](double a, double b) { return std::abs(a - b) < 1e-9; });
  std::cout << points << " points, " << steps << " steps, " << corbel::num_locales() << " locales: mean temperature "
            << corbel::sum(now) / points << ", " << (matches ? "matches" : "DIFFERS FROM") << " the serial result\n";

  corbel::on(corbel::num_locales() - 1, [] {
    [[maybe_unused]] void* const forgotten = corbel::allocate(1000);  // the leak
  });
  return matches ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  const bool pause = argc == 2 && std::string_view(argv[1]) == "--pause";
  if (argc > 1 && !pause) {
    std::cerr << "usage: heat [--pause]\n";
    return 2;
  }
  return corbel::run(argc, argv, [=] { return simulate(pause); });
}
