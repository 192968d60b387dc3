// A job to watch. It says "ready", goes on until its input has a line, and then ends in the way that that names.
// Meanwhile its last locale leaks at one line and has temporaries at another, each locale reads from the next, and
// seven tasks wait on locale 0.
#include <poll.h>

#include <chrono>
#include <corbel/corbel.hpp>
#include <csignal>
#include <iostream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

constexpr corbel::index_t part = 1000;

void leak_and_churn(int round) {
  static std::vector<void*> temporaries;
  static_cast<void>(corbel::allocate(10'000));  // the leak
  temporaries.push_back(corbel::allocate(50'000));
  if (round % 7 != 0) return;
  for (void* const each : std::exchange(temporaries, {})) corbel::deallocate(each);
}

bool has_input() {
  pollfd input{0, POLLIN, 0};
  return ::poll(&input, 1, 0) != 0;
}

void live() {
  const int locales = corbel::num_locales();
  const corbel::array<double> grid{corbel::block(corbel::range{0, part * locales}), "grid", 1.0};
  for (int round = 0; round < 2 || !has_input(); ++round) {
    corbel::coforall_locales([cells = grid.ref(), round, locales] {
      static_cast<void>(cells.get((corbel::here() + 1) % locales * part));
      if (corbel::here() == locales - 1) leak_and_churn(round);
    });
    corbel::sleep_for(std::chrono::milliseconds(10));
    if (round == 1) std::cout << "ready" << std::endl;
  }
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [] {
    corbel::latch over(1);
    corbel::sync([&](corbel::scope& tasks) {
      for (int count = 0; count < 7; ++count) tasks.begin([&] { over.wait(); });
      live();
      over.count_down();
    });
    std::string order;
    std::cin >> order;
    if (order == "crash") corbel::on(corbel::num_locales() - 1, [] { std::raise(SIGSEGV); });
    if (order == "throw") throw std::runtime_error("no convergence\n  after 9 steps\n  Try a finer grid.");
    if (order == "table") throw std::runtime_error("2 leaks\n  bytes  blocks\n     16       2");
    if (order == "misuse") corbel::on(corbel::num_locales() - 1, [] { corbel::mutex().unlock(); });
    if (order == "recover") corbel_fail(CORBEL_BAD_ARGUMENT, "dealt with", nullptr, 0);
    if (order == "exit") corbel::on(corbel::num_locales() - 1, [] { std::exit(3); });
  });
}
