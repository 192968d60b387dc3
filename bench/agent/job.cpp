// The job that cost.py watches. Each locale holds blocks of 1,000 sites, and has read from another locale at each,
// so that all talk to all.
// It says "ready". Then, for each line of its input, it allocates and frees for 0.1 s and prints the time of one pair.
// With an argument it only allocates once, as the shortest of jobs.
#include <corbel/corbel.hpp>
#include <iostream>
#include <string>
#include <vector>

#include "bench/support/measure.hpp"

namespace {

constexpr std::uint32_t site_count = 1000;

std::vector<corbel::site> make_sites() {
  std::vector<corbel::site> sites;
  sites.reserve(site_count);
  for (std::uint32_t at = 0; at < site_count; ++at) {
    sites.emplace_back(("src/solver/kernels/part_" + std::to_string(at / 20) + ".cpp").c_str(), 10 + at % 20 * 7);
  }
  return sites;
}

double time_of_a_pair(const std::vector<corbel::site>& sites) {
  constexpr int sweeps = 100;
  double seconds = 0;
  double pairs = 0;
  for (; seconds < 0.1; pairs += sweeps * site_count) {
    seconds += bench::seconds_of([&] {
      for (int sweep = 0; sweep < sweeps; ++sweep) {
        for (const corbel::site& each : sites) corbel::deallocate(corbel::allocate(200, each));
      }
    });
  }
  return seconds / pairs;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) return corbel::run([] { corbel::deallocate(corbel::allocate(100)); });
  return corbel::run(argc, argv, [] {
    const corbel::array<double> cells{corbel::block(corbel::range{0, corbel::num_locales()}), "cells"};
    corbel::coforall_locales([all = cells.ref()] {
      int peer = corbel::here();
      for (const corbel::site& each : make_sites()) {
        bench::keep(corbel::allocate(static_cast<std::size_t>(++peer % 200 + 1), each));
        bench::keep(all.get(peer % corbel::num_locales(), each));  // NOLINT(element-access): traffic to watch
      }
    });
    std::cout << "ready" << std::endl;
    const std::vector<corbel::site> sites = make_sites();
    for (std::string line; std::getline(std::cin, line);) std::cout << time_of_a_pair(sites) << std::endl;
  });
}
