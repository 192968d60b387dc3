// Small kernels: those that gain by their constants, those that cannot, and what a kernel adds to a loop.
#include <algorithm>
#include <corbel/array_reduce.hpp>
#include <corbel/distributions.hpp>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

#include "bench/array/triad.hpp"
#include "bench/jit/job.hpp"

namespace {

using bench::jit::from_input;
using corbel::array;
using corbel::constant;
using corbel::in;
using corbel::index_t;
using corbel::out;
using corbel::range;
using corbel::with;

// The same body, as an ordinary lambda.
template <class Body, class Text>
Body plain(corbel::detail::kernel<Body, Text> body) {
  return body;
}

template <bool Plain, class Kernel>
auto as(Kernel body) {
  if constexpr (Plain) {
    return plain(body);
  } else {
    return body;
  }
}

constexpr index_t points = 200'000;

double point_at(index_t i) { return static_cast<double>(i) / points; }

// Times `loop(y, x)`, and compares some of y with `expected(x)`, bit for bit.
template <class Loop, class Expected>
void time_function(Loop loop, Expected expected) {
  const auto space = corbel::block(range{0, points});
  array<double> x{space, "x"};
  array<double> y{space, "y"};
  corbel::forall(space, with(out(x)), [](index_t i, auto to) { to(i) = point_at(i); });
  const double seconds = bench::median_seconds<41>([&] { loop(y, x); });
  for (index_t i = 0; i < points; i += 997)
    bench::require(y.get(i) == expected(point_at(i)), "a value of the function");  // NOLINT(element-access): samples
  bench::report(seconds, points);
}

constexpr auto damped_steps = CORBEL_KERNEL((index_t i, auto y, auto x, int bound, double factor) {
  double sum = 0;
  for (int step = 0; step < bound; ++step) sum = factor * sum + x(i);
  y(i) = sum;
});

void inner_loop() {
  const int bound = from_input(20);
  const double factor = from_input(0.9);
  time_function(
      [&](auto& y, const auto& x) {
        corbel::forall(y.domain(), with(out(y), in(x), constant(bound), constant(factor)), damped_steps);
      },
      [&](double x) {
        double sum = 0;
        for (int step = 0; step < bound; ++step) sum = factor * sum + x;
        return sum;
      });
}

constexpr auto horner = CORBEL_KERNEL((index_t i, auto y, auto x, auto c) {
  double value = 0;
  for (index_t k = 0; k < c.size(); ++k) value = value * x(i) + c[k];
  y(i) = value;
});

std::vector<double> coefficients_of_order(int order) {
  std::vector<double> all(static_cast<std::size_t>(from_input(order)) + 1);
  for (std::size_t k = 0; k < all.size(); ++k) all[k] = 1 / (static_cast<double>(k) + 1.7);
  return all;
}

template <int Order>
void polynomial() {
  const std::vector<double> c = coefficients_of_order(Order);
  time_function([&](auto& y, const auto& x) { corbel::forall(y.domain(), with(out(y), in(x), constant(c)), horner); },
                [&](double x) {
                  return std::accumulate(c.begin(), c.end(), 0.0, [x](double v, double k) { return v * x + k; });
                });
}

template <bool Plain>
void triad() {
  namespace stream = bench::triad;
  const auto space = corbel::block(range{0, stream::elements});
  array<double> a{space, "a"};
  const array<double> b{space, "b", stream::b_value};
  const array<double> c{space, "c", stream::c_value};
  const double scalar = from_input(double{stream::passes});
  const double seconds = bench::median_seconds<stream::passes>([&] {
    corbel::forall(space, with(out(a), in(b), in(c), constant(scalar)),
                   as<Plain>(CORBEL_KERNEL((index_t i, auto x, auto y, auto z, double s) { x(i) = y(i) + s * z(i); })));
  });
  stream::check_and_report(corbel::sum(a), seconds);
}

// Each index has a part of the table, so that no update is lost, and an even number of passes restores it.
template <bool Plain>
void random_updates() {
  const index_t parts = 2;
  const index_t words = from_input(index_t{1} << 23U);
  const index_t updates = from_input(index_t{1} << 21U);
  array<std::uint64_t, 2> table{corbel::block(corbel::box<2>{range{0, parts}, range{0, words}}), "table"};
  const auto pass = [&] {
    corbel::forall(range{0, parts}, with(table.ref().local(corbel::inout), constant(words), constant(updates)),
                   as<Plain>(CORBEL_KERNEL((index_t part, auto x, index_t size, index_t count) {
                     auto random = std::uint64_t(part);
                     for (index_t n = 0; n < count; ++n) {
                       random = random * 6364136223846793005U + 1442695040888963407U;
                       x(part, index_t(random >> 32U) & (size - 1)) ^= random;
                     }
                   })));
  };
  const double seconds = bench::median_seconds<21>(pass);
  bench::require(corbel::sum(table) != 0, "the table has been updated");
  pass();
  bench::require(corbel::sum(table) == 0, "the table is restored");
  bench::report(seconds, static_cast<double>(parts * updates));
}

// How much longer `loop(kernel)` takes than `loop(lambda)`: the median over pairs of runs.
template <class Kernel, class Loop>
double added_seconds(const char* name, Kernel body, Loop loop) {
  constexpr int loops = 2000;
  const auto time = [&](auto given) {
    return bench::seconds_of([&] {
             for (int each = 0; each < loops; ++each) loop(given);
           }) /
           loops;
  };
  std::array<double, 101> added{};
  for (double& each : added) each = time(body) - time(plain(body));
  std::ranges::sort(added);
  std::printf("%s: %.1f ns on %.1f ns\n", name, 1e9 * added[added.size() / 2], 1e9 * time(plain(body)));
  return added[added.size() / 2];
}

// The bodies do next to nothing, so that no gain hides the cost. Each worker writes a cache line of its own.
void overhead() {
  const index_t workers = corbel_num_workers();
  array<double> y{corbel::block(range{0, 16 * workers}), "y"};
  const auto space = y.domain().slice(range{0, workers});
  const auto view = y.ref().local(out);
  const std::vector<double> c = coefficients_of_order(120);
  constexpr auto with_scalar = CORBEL_KERNEL((index_t i, auto to, double a) { to(16 * i) = a; });
  constexpr auto with_array = CORBEL_KERNEL((index_t i, auto to, auto a) { to(16 * i) = a[1]; });
  const double most = std::max({
      added_seconds("local, a scalar", with_scalar,
                    [&](auto body) { corbel::forall(range{0, workers}, with(view, constant(c[0])), body); }),
      added_seconds("domain, a scalar", with_scalar,
                    [&](auto body) { corbel::forall(space, with(out(y), constant(c[0])), body); }),
      added_seconds("local, 121 numbers", with_array,
                    [&](auto body) { corbel::forall(range{0, workers}, with(view, constant(c)), body); }),
      added_seconds("domain, 121 numbers", with_array,
                    [&](auto body) { corbel::forall(space, with(out(y), constant(c)), body); }),
  });
  bench::require(y.get(16 * (workers - 1)) == c[1], "the result");
  // The runner takes only a positive time, and on several workers a kernel can come out ahead.
  bench::report(std::max(most, 1e-9), 1);
}

// The first loop with new values, which waits for them. With `Fresh`, no earlier run has had these.
template <bool Fresh>
void first_use() {
  const auto space = corbel::block(range{0, 1});
  array<double> y{space, "y"};
  const array<double> x{space, "x"};
  const double last = Fresh ? static_cast<double>(std::chrono::system_clock::now().time_since_epoch().count()) : 1.0;
  bench::cases times;
  for (const int order : {8, 120}) {
    std::vector<double> c = coefficients_of_order(order);
    c.back() = last;
    times.add("order " + std::to_string(order),
              bench::seconds_of([&] { corbel::forall(space, with(out(y), in(x), constant(c)), horner); }));
    bench::require(y.get(0) == last, "the value at zero");
  }
  times.report();
}

}  // namespace

int main(int argc, char** argv) {
  return bench::jit::run_job(argc, argv, [&](int words) {
    return bench::run_case(words, argv,
                           {{"inner-loop", inner_loop},
                            {"polynomial-8", polynomial<8>},
                            {"polynomial-120", polynomial<120>},
                            {"triad", triad<false>},
                            {"triad-plain", triad<true>},
                            {"updates", random_updates<false>},
                            {"updates-plain", random_updates<true>},
                            {"overhead", overhead},
                            {"first-compile", first_use<true>},
                            {"first-load", first_use<false>}});
  });
}
