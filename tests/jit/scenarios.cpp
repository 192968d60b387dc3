// Programs with kernels, for process_test.cpp. GCC and Clang each compile this file.
#include <unistd.h>

#include <array>
#include <bit>
#include <complex>
#include <corbel/distributions.hpp>
#include <corbel/job.hpp>
#include <csignal>
#include <cstdio>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "version.hpp"

// The test's header has a function of this name.
inline int from_header() { return -1; }
inline int unknown_to_kernels() { return 5; }

CORBEL_KERNEL_PREAMBLE(
    helpers, inline double blend(double a, double b, double w) { return a * w + b * (1 - w) + std::cos(w); });

CORBEL_KERNEL_PREAMBLE(
    gas, constexpr double weight = 1; struct cursor { double* at; };
    inline double size_of(double v) { return abs(v); } inline auto root_of(float v) { return sqrt(v); });
CORBEL_KERNEL_PREAMBLE(
    seeded, inline int next() {
      static int seed = 1;
      return seed;
    });
CORBEL_KERNEL_PREAMBLE(tunable, inline int level = 1;);

namespace {

using corbel::constant;
using corbel::index_t;
using corbel::range;
using corbel::with;

auto summing(index_t& total) { return corbel::reduce_into(total, std::plus<>{}); }

// Prints its result, and the version that all iterations ran.
void scale(int factor, int offset = 0) {
  index_t total = 0;
  index_t specialised = 0;
  corbel::forall(corbel::block(range{0, 100}),
                 with(constant(factor), constant(offset), summing(total), summing(specialised)),
                 TELLING_KERNEL((index_t i, int by, int plus, index_t& sum, index_t& count) {
                   sum += i * by + plus;
                   count += is_specialised && __builtin_constant_p(plus) ? 1 : 0;
                 }));
  std::printf("%ld %s\n", total, specialised == 100 ? "specialised" : specialised == 0 ? "general" : "mixed");
  std::fflush(stdout);
}

void print_digest(std::span<const double> values) {
  std::uint64_t digest = 0;
  for (const double each : values) digest = digest * 31 + std::bit_cast<std::uint64_t>(each);
  std::printf("%lx\n", digest);
}

// GCC 12 fuses these products even under -ffp-contract=off.
void rotation() {
  std::vector<double> parts(2000);
  for (std::size_t k = 0; k < parts.size(); ++k) parts[k] = 1 / (static_cast<double>(k) + 0.3);
  corbel::forall(range{0, 1000}, with(parts.data(), std::complex<double>(0.6, 0.8)),
                 CORBEL_KERNEL((index_t i, double* z, std::complex<double> turn) {
                   const double real = z[2 * i];
                   const double imaginary = z[2 * i + 1];
                   z[2 * i] = real * turn.real() - imaginary * turn.imag();
                   z[2 * i + 1] = real * turn.imag() + imaginary * turn.real();
                 }));
  print_digest(parts);
}

// A digest of the bits of each column: sums of products, which could be fused, and functions of constants, which could
// be worked out by the compiler.
void arithmetic() {
  constexpr index_t rows = 4096;
  constexpr index_t columns = 6;
  std::vector<double> angles(100);
  for (std::size_t k = 0; k < angles.size(); ++k) angles[k] = 0.37 * static_cast<double>(k) + 0.011;
  std::vector<double> table(rows * columns);
  corbel::forall(range{0, rows}, with(table.data(), constant(rows), constant(angles), constant(2.0), constant(0.3F)),
                 CORBEL_KERNEL_USING(
                     helpers, (index_t i, double* to, index_t n, auto c, double two, float small) {
                       const double x = double(i) / 4093.0 + 0.1;
                       double value = 0;
                       for (int k = 0; k < 9; ++k) value = value * x + c[k];
                       to[i] = value;
                       to[n + i] = helpers::blend(x, value, c[3]);
                       to[2 * n + i] = pow(x, two) + std::pow(x, -two / 2);
                       to[3 * n + i] = double(sqrt(float(x)) + exp(small)) + abs(x - 0.5) + min(x, 0.5);
                       to[4 * n + i] = cbrt(c[1]) + sinh(c[2]) + std::tanh(c[4]) + erfc(c[5]) + tgamma(c[6]) * x;
                       to[5 * n + i] = 0;
                       for (int k = 0; k < 16; ++k) to[5 * n + i] += i % 16 == k ? cbrt(c[k]) - tgamma(c[k]) : 0;
                     }));
  for (index_t column = 0; column < columns; ++column) print_digest({table.data() + column * rows, rows});

  const auto space = corbel::block(range{0, rows});
  corbel::array<double> terms{space, "terms"};
  double total = 0;
  corbel::forall(space, with(corbel::out(terms), constant(0.7), corbel::reduce_into(total, std::plus<>{})),
                 CORBEL_KERNEL((index_t i, auto y, double a, double& sum) {
                   y(i) = a * double(i) + 0.1;
                   sum += (y(i) - 0.7 * double(i)) * a;
                 }));
  std::printf("%a\n", total);
}

// Neighbouring iterations meet in an accumulator, and through a pointer in a struct.
void overlap(int step) {
  using bins = std::array<double, 1100>;
  const auto add = [](bins left, const bins& right) {
    for (std::size_t k = 0; k < left.size(); ++k) left[k] += right[k];
    return left;
  };
  bins all{};
  corbel::forall(range{0, 1024}, with(corbel::reduce_into(all, add, bins{}), step, constant(0.25)),
                 CORBEL_KERNEL((index_t i, auto& sums, int s, double w) {
                   const double left = sums[i] + w;
                   const double right = sums[i + s] + (1 - w);
                   sums[i] = left;
                   sums[i + s] = right;
                 }));
  std::printf("%g\n", std::accumulate(all.begin(), all.end(), 0.0));
  all = {};
  corbel::forall(range{0, 1024}, corbel::dynamic_schedule(1024), with(gas::cursor{all.data()}, step),
                 CORBEL_KERNEL_USING(gas, (index_t i, gas::cursor to, int s) { to.at[i + s] = to.at[i] + 1; }));
  std::printf("%g\n", all[1024]);
}

constexpr double weight = 10;

void names() {
  std::array<double, 3> found{};
  corbel::forall(range{0, 1}, with(found.data(), constant(-2.75)),
                 CORBEL_KERNEL_USING(
                     gas, (index_t, double* to, double c) {
                       to[0] = gas::size_of(c);
                       to[1] = sizeof gas::root_of(2);
                       to[2] = gas::weight;
                     }));
  std::printf("%g %g %g\n", found[0], found[1], found[2]);
}

// What one compiler or version would work out, and another leave to a library. The numbers are 0, 1 and 7.
void folding(const std::vector<int>& numbers) {
  std::array<double, 24> found{};
  const double zero = numbers[0];
  corbel::forall(range{0, 1}, with(found.data(), constant(zero), -zero),
                 CORBEL_KERNEL((index_t, double* to, double plus, double minus) {
                   double a = 0.7;
                   const double b{4.3};
                   *to++ = tanh(a);
                   *to++ = std::tanh(0.7);
                   *to++ = tgamma(b);
                   *to++ = sinhf(0.7F);
                   for (int k = 0; k < 4; ++k) *to++ = cbrt(k + 2.0);
                   *to++ = fmax(plus, minus);
                   *to++ = std::fmax(minus, plus);
                   *to++ = fmin(plus, minus);
                   *to++ = fminf(float(minus), float(plus));
                   *to++ = fmax(plus / minus, 1) + fmin(2, plus / minus);
                 }));
  corbel::forall(range{0, 1}, with(found.data() + 13, constant(numbers[1] / 10.0), constant(numbers[2] / 10.0)),
                 CORBEL_KERNEL((index_t, double* to, double a, double b) {
                   const std::complex<double> u(a, b);
                   const std::complex<double> w(b / 3, a / 7);
                   const std::complex<double> z(a / 3, b * b);
                   for (const std::complex<double> each : {u / w, z / u, sqrt(w), std::exp(z)}) {
                     *to++ = each.real();
                     *to++ = each.imag();
                   }
                 }));
  for (const double each : found) std::printf("%a ", each);
}

template <class Kernel>
void print_sum(Kernel body, const std::vector<int>& values = {1}) {
  index_t total = 0;
  corbel::forall(corbel::block(range{0, 10}), with(constant(values), summing(total)), body);
  std::printf("%ld\n", total);
}

void run_scenario(const std::string& name, const std::vector<int>& numbers) {
  if (name == "scale") {
    for (const int factor : numbers) scale(factor);
  } else if (name == "changing") {
    for (int factor = 0; factor < 50; ++factor) scale(factor, 7);
  } else if (name == "combined") {
    for (int both = 0; both < 100; ++both) scale(both / 5, both % 5);
  } else if (name == "each-line" || name == "each-line-then-exit") {
    for (int factor = 0; std::scanf("%d", &factor) == 1;) scale(factor);
    if (name != "each-line") std::exit(0);
  } else if (name == "arithmetic") {
    arithmetic();
  } else if (name == "rotation") {
    rotation();
  } else if (name == "broken") {
    for (const int value : numbers) {
      print_sum(CORBEL_KERNEL((index_t, auto c, index_t& sum) { sum += c[0] * unknown_to_kernels(); }), {value});
    }
    scale(2);
  } else if (name == "static") {
    print_sum(CORBEL_KERNEL((index_t, auto c, index_t& sum) {
      static int first = c[0];
      sum += first;
    }));
  } else if (name == "static-const") {
    for (const int value : {1, 2}) {
      print_sum(CORBEL_KERNEL((index_t, auto c, index_t& sum) {
                  static const int twice = c[0] * 2;
                  sum += twice;
                }),
                {value});
    }
  } else if (name == "seeded") {
    print_sum(CORBEL_KERNEL_USING(seeded, (index_t, auto, index_t& sum) { sum += seeded::next(); }));
  } else if (name == "tuned") {
    tunable::level = 2;
    print_sum(CORBEL_KERNEL_USING(tunable, (index_t, auto, index_t& sum) { sum += tunable::level; }));
  } else if (name == "hidden") {
    print_sum(CORBEL_KERNEL_USING(gas, (index_t, auto, index_t& sum) { sum += index_t(weight); }));
  } else if (name == "directive") {
    print_sum(CORBEL_KERNEL_USING(
        gas, (index_t, auto, index_t& sum) {
          using namespace gas;
          sum += index_t(size_of(-1));
        }));
  } else if (name == "overlap") {
    overlap(numbers[0]);
  } else if (name == "names") {
    names();
  } else if (name == "folding") {
    folding(numbers);
  } else if (name == "header") {
    print_sum(
        CORBEL_KERNEL_USING("#include <the header.hpp>", (index_t, auto, index_t& sum) { sum += from_header(); }));
  } else if (name == "large") {
    print_sum(TELLING_KERNEL((index_t i, auto c, index_t& sum) { sum += is_specialised ? c[i] + c.size() : 0; }),
              std::vector<int>(100'000, 2));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (std::getenv("IGNORE_CHILDREN") != nullptr) std::signal(SIGCHLD, SIG_IGN);
  std::vector<int> numbers;
  for (int at = 2; at < argc; ++at) numbers.push_back(std::stoi(argv[at]));
  return corbel::run([&] { run_scenario(argv[1], numbers); });
}
