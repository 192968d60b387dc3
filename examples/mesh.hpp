// What mesh.cpp and mesh_fixed.cpp share: the mesh of a cooling fin, its physics, and a check of the result.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <corbel/corbel.hpp>
#include <cstdint>
#include <iostream>
#include <span>
#include <string_view>
#include <vector>

namespace fin {

using corbel::index_t;

// The nodes are numbered along the fin, so the number of a neighbour differs by at most `bandwidth`.
constexpr index_t across = 8;
constexpr index_t node_count = across * 128;
constexpr index_t bandwidth = across + 1;

constexpr double time_step = 0.05;
// The conductivity follows the temperature slowly, so it is brought up to date once in so many steps.
constexpr int steps_of_a_conductivity = 500;

struct edge {
  std::int32_t to = 0;
  float coupling = 0;
};

struct node {
  std::array<edge, 8> slots = {};
  std::size_t degree = 0;

  [[nodiscard]] std::span<const edge> edges() const { return {slots.data(), degree}; }
};

// From 0 to 1, and the same on every locale.
inline double noise(index_t seed) {
  const std::uint64_t mixed = static_cast<std::uint64_t>(seed + 1) * 0x9e3779b97f4a7c15U;
  return static_cast<double>((mixed ^ mixed >> 29U) * 0xbf58476d1ce4e5b9U >> 40U) / (1U << 24U);
}

// In place of a mesh file: a lattice whose points are displaced, and whose cells are cut along either diagonal.
inline node node_at(index_t i) {
  const auto along = [](index_t at) { return at / across; };
  const auto x = [&](index_t at) { return static_cast<double>(along(at)) + 0.4 * noise(3 * at); };
  const auto y = [](index_t at) { return static_cast<double>(at % across) + 0.4 * noise(3 * at + 1); };
  node made;
  for (const index_t forward : {-1, 0, 1}) {
    for (const index_t sideways : {-1, 0, 1}) {
      const index_t j = i + forward * across + sideways;
      if (j == i || j < 0 || j >= node_count || along(j) != along(i) + forward) continue;
      const index_t cell = std::min(along(i), along(j)) * across + std::min(i % across, j % across);
      if (forward * sideways == (noise(3 * cell + 2) < 0.5 ? 1 : -1)) continue;
      const double length = std::hypot(x(i) - x(j), y(i) - y(j));
      made.slots[made.degree++] = {static_cast<std::int32_t>(j), static_cast<float>(1 / length)};
    }
  }
  return made;
}

// Hot bands lie across it.
inline double start_temperature(index_t i) { return i / across % 32 < 8 ? 100 : 20; }

inline double conductivity_at(double temperature) { return 1 - temperature / 400; }

// The heat that an edge brings to its node.
inline double flow(const edge& along, double own_conductivity, double other_conductivity, double difference) {
  return double{along.coupling} * (own_conductivity + other_conductivity) / 2 * difference;
}

inline std::vector<double> solve_serially(int steps) {
  constexpr auto count = static_cast<std::size_t>(node_count);
  std::vector<node> mesh;
  std::vector<double> t, k(count), inflow(count);
  for (const index_t i : corbel::range{0, node_count}) {
    mesh.push_back(node_at(i));
    t.push_back(start_temperature(i));
  }
  for (int step = 0; step < steps; ++step) {
    if (step % steps_of_a_conductivity == 0) std::ranges::transform(t, k.begin(), conductivity_at);
    for (std::size_t i = 0; i < count; ++i) {
      double total = 0;
      for (const edge& each : mesh[i].edges()) {
        const auto j = static_cast<std::size_t>(each.to);
        total += flow(each, k[i], k[j], t[j] - t[i]);
      }
      inflow[i] = total;
    }
    for (std::size_t i = 0; i < count; ++i) t[i] += time_step * inflow[i];
  }
  return t;
}

using solver = void(corbel::array<double>& temperature, const corbel::array<node>& mesh, int steps);

inline int solve_and_check(solver& solve, int steps) {
  const corbel::range all{0, node_count};
  corbel::array<node> mesh{corbel::block(all), "mesh"};
  corbel::array<double> temperature{corbel::stencil(all, bandwidth), "temperature"};
  corbel::forall(mesh.domain(), corbel::with(corbel::out(mesh), corbel::out(temperature)),
                 [](index_t i, auto nodes, auto t) {
                   nodes(i) = node_at(i);
                   t(i) = start_temperature(i);
                 });

  const auto started = std::chrono::steady_clock::now();
  solve(temperature, mesh, steps);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - started;

  std::vector<double> result(node_count);
  temperature.get(0, result);
  const bool matches =
      std::ranges::equal(result, solve_serially(steps), [](double a, double b) { return std::abs(a - b) < 1e-9; });
  std::cout << node_count << " nodes, " << steps << " steps: the hottest has " << std::ranges::max(result) << ", which "
            << (matches ? "matches" : "DIFFERS FROM") << " the serial result\n"
            << "the steps took " << taken.count() << " s\n";
  return matches ? 0 : 1;
}

inline int run(int argc, char** argv, solver& solve) {
  int steps = 0;
  const std::string_view word = argc > 1 ? argv[1] : "2000";
  if (argc > 2 || std::from_chars(word.data(), word.data() + word.size(), steps).ptr != word.data() + word.size() ||
      steps < 1) {
    std::cerr << "usage: " << argv[0] << " [STEPS]\n";
    return 2;
  }
  return corbel::run(argc, argv, [&] { return solve_and_check(solve, steps); });
}

}  // namespace fin
