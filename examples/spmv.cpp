// A sparse matrix times a vector. The matrix is the five-point Laplacian of a square grid, and the vector is one of its
// eigenvectors, so the product is known.
//
//   corbel run -n 4 spmv
#include <algorithm>
#include <cmath>
#include <corbel/corbel.hpp>
#include <iostream>
#include <numbers>
#include <vector>

namespace {

using corbel::index_t;
using corbel::range;
using matrix = corbel::sparse_array<double, 2>;

constexpr index_t side = 200;
constexpr index_t n = side * side;
constexpr double angle = std::numbers::pi / (side + 1);

// Each locale has whole rows, and lists the entries of its own.
matrix laplacian() {
  matrix a{corbel::block(corbel::box<2>{{0, n}, {0, n}}, {.grid = {0, 1}}), "laplacian"};
  corbel::coforall_locales([a = a.ref()] {
    std::vector<corbel::point<2>> entries;
    const range own_rows = a.parent().local_indices().bounds()[0];
    for (const index_t i : own_rows) {
      for (const index_t j : {i, i - 1, i + 1, i - side, i + side}) {
        if (j >= 0 && j < n && (j / side == i / side || j % side == i % side)) entries.push_back({i, j});
      }
    }
    a.add_indices(entries);
  });
  corbel::forall(a, [](index_t i, index_t j, double& entry) { entry = i == j ? 4 : -1; });
  return a;
}

// y = a x. A row may need any element of x, so each locale first gets a copy of it.
void multiply(corbel::array<double>& y, const matrix& a, const corbel::array<double>& x) {
  corbel::array<double> copies{corbel::replicated(range{0, n}), "copies of x"};
  corbel::assign(copies, x);
  corbel::forall(y.domain(), corbel::with(corbel::out(y), corbel::in(a), corbel::in(copies)),
                 [](index_t i, auto product, auto own, auto factor) {
                   const index_t* const columns = own.indices(1).data();
                   const double* const entries = own.values().data();
                   double total = 0;
                   // NOLINTNEXTLINE(indirection): a sparse row lists its columns
                   for (const index_t k : own.row(i)) total += entries[k] * factor(columns[k]);
                   product(i) = total;
                 });
}

int check_product() {
  const matrix a = laplacian();
  const auto rows = corbel::block(range{0, n});
  corbel::array<double> x{rows, "x"}, y{rows, "y"};
  corbel::forall(rows, corbel::with(corbel::out(x)), [](index_t i, auto element) {
    const auto wave = [](index_t at) { return std::sin(angle * static_cast<double>(at + 1)); };
    element(i) = wave(i / side) * wave(i % side);
  });
  multiply(y, a, x);

  const double eigenvalue = 4 - 4 * std::cos(angle);
  double error = 0;
  corbel::forall(rows, corbel::with(corbel::in(x), corbel::in(y), corbel::reduce_into(error, std::plus<>{})),
                 [eigenvalue](index_t i, auto factor, auto product, double& total) {
                   total += std::abs(product(i) - eigenvalue * factor(i));
                 });
  const bool is_right = error < 1e-9;
  std::cout << n << " rows, " << a.size() << " entries: the product is " << (is_right ? "right" : "WRONG") << '\n';
  return is_right ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) { return corbel::run(argc, argv, check_product); }
