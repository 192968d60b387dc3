// A breadth-first search of a graph with skewed degrees, as in Graph500, which is checked against a serial search. The
// graph has 2^SCALE vertices, and 16 random edges for each.
//
//   corbel run -n 4 bfs [SCALE]
#include <algorithm>
#include <corbel/corbel.hpp>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

using corbel::in;
using corbel::index_t;
using corbel::inout;
using corbel::range;
using corbel::with;
using edge = corbel::point<2>;
using graph = corbel::sparse_array<char, 2>;  // row u stores the neighbours of u

constexpr index_t none = -1;
constexpr index_t root = 0;

// Edge number `number` of an R-MAT graph. Its hubs have low numbers, so an odd factor scatters them over the locales.
edge random_edge(index_t number, int scale) {
  std::minstd_rand random(static_cast<std::uint64_t>(number) * 0x9e3779b97f4a7c15 >> 33);
  index_t u = 0, v = 0;
  for (int bit = 0; bit < scale; ++bit) {
    const auto percent = random() % 100;
    u = 2 * u + (percent >= 76 ? 1 : 0);
    v = 2 * v + ((percent >= 57 && percent < 76) || percent >= 95 ? 1 : 0);
  }
  const index_t n = index_t{1} << scale;
  return {u * 0x61c88647 % n, v * 0x61c88647 % n};
}

// Each locale draws its share of the edges, and sends each other locale one message with those that it owns.
graph make_graph(int scale) {
  const index_t n = index_t{1} << scale;
  graph edges{corbel::block(corbel::box<2>{{0, n}, {0, n}}, {.grid = {0, 1}}), "edges"};
  corbel::coforall_locales([scale, numbers = corbel::block(range{0, 16 * n}), edges = edges.ref()] {
    std::vector<edge> drawn;
    for (const index_t number : numbers.local_indices()) {
      const auto [u, v] = random_edge(number, scale);
      drawn.insert(drawn.end(), {{u, v}, {v, u}});
    }
    edges.add_indices(drawn);
  });
  return edges;
}

struct tree {
  corbel::array<index_t> parent, depth;  // `none` where the search did not come
};

// To ask each neighbour's owner whether it is new would be a round trip for each edge. So a level has two loops: the
// frontier sends its claims in batches and awaits no answers, and then each owner looks at what has been claimed.
tree search(const graph& edges) {
  const auto vertices = corbel::block(edges.parent().indices()[0]);
  tree found{{vertices, "parent", none}, {vertices, "depth", none}};
  found.parent.put(root, root);
  for (index_t level = 0;; ++level) {
    index_t frontier = 0;
    corbel::forall(vertices, with(inout(found.depth), in(found.parent), corbel::reduce_into(frontier, std::plus<>{})),
                   [level](index_t v, auto depth, auto parent, index_t& count) {
                     if (depth(v) != none || parent(v) == none) return;
                     depth(v) = level;
                     ++count;
                   });
    if (frontier == 0) return found;

    // The profiler does not see which array an aggregator writes.
    const corbel::statement mark{corbel::writes(found.parent), corbel::reads(found.depth)};
    corbel::forall(vertices, corbel::dynamic_schedule(),
                   with(in(edges), in(found.depth), corbel::per_task([] { return corbel::aggregator(); })),
                   [level, parent = found.parent.ref()](index_t u, auto own, auto depth, corbel::aggregator& claims) {
                     if (depth(u) != level) return;
                     const index_t* const neighbours = own.indices(1).data();
                     for (const index_t k : own.row(u)) claims.compare_swap(parent, neighbours[k], none, u);
                   });
  }
}

// The depths are those of a serial search, and each parent is a neighbour that is one level nearer to the root.
bool is_right(const tree& found, int scale) {
  const auto n = static_cast<std::size_t>(found.depth.size());
  std::vector<std::vector<std::size_t>> neighbours(n);
  for (const index_t number : range{0, 16 * found.depth.size()}) {
    const edge ends = random_edge(number, scale);
    const auto u = static_cast<std::size_t>(ends[0]), v = static_cast<std::size_t>(ends[1]);
    neighbours[u].push_back(v);
    neighbours[v].push_back(u);
  }
  std::vector<index_t> expected(n, none), depth(n), parent(n);
  found.depth.get(0, depth);
  found.parent.get(0, parent);
  expected[root] = 0;
  std::vector<std::size_t> queue{root};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const std::size_t u = queue[next];
    bool has_parent = u == root;
    for (const std::size_t v : neighbours[u]) {
      has_parent = has_parent || (parent[u] == static_cast<index_t>(v) && depth[v] == depth[u] - 1);
      if (expected[v] != none) continue;
      expected[v] = expected[u] + 1;
      queue.push_back(v);
    }
    if (!has_parent) return false;
  }
  return depth == expected;
}

int check_search(int scale) {
  const tree found = search(make_graph(scale));
  const bool passes = is_right(found, scale);
  std::cout << found.depth.size() << " vertices, " << corbel::reduce(found.depth, corbel::maximum{}) + 1
            << " levels: the tree is " << (passes ? "right" : "WRONG") << '\n';
  return passes ? 0 : 1;
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] { return check_search(argc > 1 ? std::clamp(std::stoi(argv[1]), 1, 30) : 12); });
}
