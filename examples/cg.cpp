// Solves A x = b by conjugate gradients, and checks x against the known solution. A is sparse and banded: it couples
// each cell of a square grid to its four neighbours.
//
//   corbel run -n 4 cg [SIDE]
#include <algorithm>
#include <cmath>
#include <corbel/corbel.hpp>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using corbel::in;
using corbel::index_t;
using corbel::inout;
using corbel::out;
using corbel::range;
using corbel::reduce_into;
using corbel::with;
using matrix = corbel::sparse_array<double, 2>;
using vector = corbel::array<double>;

// Each locale has whole rows, the same as of a block vector, and lists the entries of its own.
matrix make_matrix(index_t side) {
  const index_t n = side * side;
  matrix a{corbel::block(corbel::box<2>{{0, n}, {0, n}}, {.grid = {0, 1}}), "A"};
  corbel::coforall_locales([n, side, a = a.ref()] {
    std::vector<corbel::point<2>> entries;
    const range own_rows = a.local(in).rows();
    for (const index_t i : own_rows) {
      for (const index_t j : {i - side, i - 1, i, i + 1, i + side}) {
        if (j >= 0 && j < n && (j / side == i / side || j % side == i % side)) entries.push_back({i, j});
      }
    }
    a.add_indices(entries);
  });
  corbel::forall(a, [](index_t i, index_t j, double& entry) { entry = i == j ? 4 : -1; });
  return a;
}

// Sets q to A p, and returns the dot product of p and q. The halo of p holds what the rows need from other locales, so
// there is one transfer from each neighbour. A matrix without a band would gather those elements with an index_plan.
double multiply(vector& q, const matrix& a, const vector& p) {
  double dot = 0;
  corbel::forall(q.domain(), with(out(q), in(a), in(p), reduce_into(dot, std::plus<>{})),
                 [](index_t i, auto product, auto own, auto factor, double& total) {
                   const index_t* const columns = own.indices(1).data();
                   const double* const entries = own.values().data();
                   double row = 0;
                   // NOLINTNEXTLINE(indirection): a sparse row lists its columns
                   for (const index_t k : own.row(i)) row += entries[k] * factor(columns[k]);
                   product(i) = row;
                   total += factor(i) * row;
                 });
  return dot;
}

// Each loop is a message to every locale and back, so the dot products share the loops that make their operands.
vector solve(const matrix& a, const vector& b, index_t bandwidth) {
  const auto rows = b.domain();
  vector x{rows, "x"}, q{rows, "q"}, r = b.clone("r");
  vector p{corbel::stencil(rows.indices(), bandwidth), "p"};
  double residual = 0;  // the square of the norm of r
  corbel::forall(rows, with(out(p), in(r), reduce_into(residual, std::plus<>{})),
                 [](index_t i, auto direction, auto rest, double& total) {
                   direction(i) = rest(i);
                   total += rest(i) * rest(i);
                 });
  const double small_enough = 1e-24 * residual;
  for (index_t step = 0; residual > small_enough; ++step) {
    if (step > 2 * b.size()) throw std::runtime_error("the solver does not converge");
    const double alpha = residual / multiply(q, a, p);
    double next = 0;
    corbel::forall(rows, with(inout(x), inout(r), in(p), in(q), reduce_into(next, std::plus<>{})),
                   [alpha](index_t i, auto guess, auto rest, auto direction, auto product, double& total) {
                     guess(i) += alpha * direction(i);
                     rest(i) -= alpha * product(i);
                     total += rest(i) * rest(i);
                   });
    corbel::forall(rows, with(inout(p, corbel::no_halo), in(r)),
                   [beta = next / residual](index_t i, auto direction, auto rest) {
                     direction(i) = rest(i) + beta * direction(i);
                   });
    residual = next;
  }
  return x;
}

int check_solver(index_t side) {
  const matrix a = make_matrix(side);
  const auto rows = corbel::block(range{0, side * side});
  vector b{rows, "b"}, known{corbel::stencil(rows.indices(), side), "known"};
  corbel::forall(rows, with(out(known)), [](index_t i, auto element) { element(i) = static_cast<double>(i % 7); });
  multiply(b, a, known);

  const vector x = solve(a, b, side);
  index_t wrong = 0;
  corbel::forall(rows, with(in(x), in(known), reduce_into(wrong, std::plus<>{})),
                 [](index_t i, auto found, auto expected, index_t& count) {
                   count += std::abs(found(i) - expected(i)) < 1e-6 ? 0 : 1;
                 });
  std::cout << x.size() << " unknowns: the solution is " << (wrong == 0 ? "right" : "WRONG") << '\n';
  return wrong == 0 ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] { return check_solver(argc > 1 ? std::clamp(std::stoi(argv[1]), 1, 9999) : 32); });
}
