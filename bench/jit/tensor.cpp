// The mass operator of hexahedral finite elements, by sum factorisation: from n values along each edge to q quadrature
// points, times the weights there, and back. It is a kernel, or with TEMPLATES one of 30 instances of a template.
#include <corbel/distributions.hpp>
#include <string>
#include <utility>
#include <vector>

#include "bench/jit/job.hpp"

// Contracts the fastest dimension of `from` with the basis, and makes the new one the slowest.
#define CONTRACT(to, from, rest, old_size, new_size, basis_at)                             \
  for (int b = 0; b < (new_size); ++b) {                                                   \
    for (int r = 0; r < (rest); ++r) {                                                     \
      double sum = 0;                                                                      \
      for (int a = 0; a < (old_size); ++a) sum += (basis_at) * (from)[r * (old_size) + a]; \
      (to)[b * (rest) + r] = sum;                                                          \
    }                                                                                      \
  }

// One text for both forms.
#define APPLY_TO_ELEMENT                                       \
  double one[q * q * q];                                       \
  double other[q * q * q];                                     \
  CONTRACT(one, &x(e, 0), n* n, n, q, basis[b * n + a])        \
  CONTRACT(other, one, q* n, n, q, basis[b * n + a])           \
  CONTRACT(one, other, q* q, n, q, basis[b * n + a])           \
  for (int k = 0; k < q * q * q; ++k) one[k] *= weights(e, k); \
  CONTRACT(other, one, q* q, q, n, basis[a * n + b])           \
  CONTRACT(one, other, n* q, q, n, basis[a * n + b])           \
  CONTRACT(&y(e, 0), one, n* n, q, n, basis[a * n + b])

namespace {

using corbel::index_t;
using corbel::range;
using corbel::with;
using table = corbel::array<double, 2>;

struct operands {
  range elements;
  corbel::local_view<double, 2> y;
  corbel::local_view<const double, 2> x;
  corbel::local_view<const double, 2> weights;
  const std::vector<double>& basis;
};

#ifdef TEMPLATES

template <int n, int q>
void apply_instance(const operands& all) {
  corbel::forall(all.elements, with(all.y, all.x, all.weights, all.basis.data()),
                 [](index_t e, auto y, auto x, auto weights, const double* __restrict basis) { APPLY_TO_ELEMENT });
}

// Orders 1 to 10, each with three rules of quadrature.
void apply(const operands& all, int n, int q) {
  constexpr auto instances = []<int... K>(std::integer_sequence<int, K...> /*all*/) {
    return std::array{apply_instance<K / 3 + 2, K / 3 + 2 + K % 3>...};
  }(std::make_integer_sequence<int, 30>{});
  instances.at(static_cast<std::size_t>((n - 2) * 3 + q - n))(all);
}

#else

void apply(const operands& all, int values, int points) {
  using corbel::constant;
  // NOLINTBEGIN(clang-analyzer-core.*): it supposes that q * n is less than one of its factors
  constexpr auto body =
      CORBEL_KERNEL((index_t e, auto y, auto x, auto weights, auto basis, int n, int q){APPLY_TO_ELEMENT});
  // NOLINTEND(clang-analyzer-core.*)
  corbel::forall(all.elements, with(all.y, all.x, all.weights, constant(all.basis), constant(values), constant(points)),
                 body);
}

#endif

// Lagrange polynomials on even nodes, at the midpoints of q even intervals.
std::vector<double> basis_for(int n, int q) {
  std::vector<double> basis;
  for (int b = 0; b < q; ++b) {
    for (int a = 0; a < n; ++a) {
      double value = 1;
      for (int other = 0; other < n; ++other) value *= other == a ? 1 : ((b + 0.5) / q * (n - 1) - other) / (a - other);
      basis.push_back(value);
    }
  }
  return basis;
}

// Of one element.
double seconds_at_order(int order) {
  const int n = bench::jit::from_input(order + 1);
  const int q = n + 1;
  const range elements{0, 400'000 / (q * q * q)};
  const auto rows_of = [&](int edge) { return corbel::local(corbel::box<2>{elements, range{0, edge * edge * edge}}); };
  table y{rows_of(n), "y"};
  table x{rows_of(n), "x"};
  const table weights{rows_of(q), "weights", 1.0 / (q * q * q)};
  const auto field = x.ref().local(corbel::out);
  for (const index_t e : elements) {
    for (int k = 0; k < n * n * n; ++k) field(e, k) = static_cast<double>(e) + (k % n) / (n - 1.0);
  }
  const std::vector<double> basis = basis_for(n, q);
  const operands all{elements, y.ref().local(corbel::out), field, weights.ref().local(corbel::in), basis};
  std::printf("order %d: the first loop took %.3f s\n", order, bench::seconds_of([&] { apply(all, n, q); }));
  const double seconds = bench::median_seconds<31>([&] { apply(all, n, q); });

  // The basis sums to one, so an element's results sum to the integral of its linear field.
  for (const index_t e : elements) {
    double integral = 0;
    for (int k = 0; k < n * n * n; ++k) integral += all.y(e, k);
    bench::require(std::abs(integral / (static_cast<double>(e) + 0.5) - 1) < 1e-9, "the integral over an element");
  }
  return seconds / static_cast<double>(elements.size());
}

}  // namespace

int main(int argc, char** argv) {
  return bench::jit::run_job(argc, argv, [](int /*words*/) {
    bench::cases times;
    for (int order = 2; order <= 8; ++order) times.add("order " + std::to_string(order), seconds_at_order(order));
    times.report();
    return 0;
  });
}
