// Heat spreads over an unstructured mesh. The result is right, but two common faults make the program slow.
// docs/profile-walk.md finds them with the profiler, and arrives at mesh_fixed.cpp.
//
//   corbel run -n 2 --transport ofi --profile mesh.json mesh [STEPS]
#include "mesh.hpp"

namespace {

using corbel::in, corbel::inout, corbel::out, corbel::with;
using corbel::index_t;

void solve(corbel::array<double>& temperature, const corbel::array<fin::node>& mesh, int steps) {
  const auto nodes = mesh.domain();
  corbel::array<double> conductivity{nodes, "conductivity"};
  for (int step = 0; step < steps; ++step) {
    if (step % fin::steps_of_a_conductivity == 0) {
      corbel::forall(nodes, with(out(conductivity), in(temperature, corbel::no_halo)),
                     [](index_t i, auto k, auto t) { k(i) = fin::conductivity_at(t(i)); });
    }
    corbel::array<double> inflow{nodes, "inflow"};  // NOLINT(array-in-loop): the first fault
    corbel::forall(nodes, with(out(inflow), in(mesh), in(temperature), in(conductivity)),
                   [anywhere = conductivity.ref()](index_t i, auto heat, auto node, auto t, auto k) {
                     double total = 0;
                     for (const fin::edge& each : node(i).edges()) {
                       const double beyond = anywhere.get(each.to);  // NOLINT(element-access): the second fault
                       total += fin::flow(each, k(i), beyond, t(each.to) - t(i));
                     }
                     heat(i) = total;
                   });
    corbel::forall(nodes, with(inout(temperature, corbel::no_halo), in(inflow)),
                   [](index_t i, auto t, auto heat) { t(i) += fin::time_step * heat(i); });
  }
}

}  // namespace

int main(int argc, char** argv) { return fin::run(argc, argv, solve); }
