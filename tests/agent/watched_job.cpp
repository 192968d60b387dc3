// A job that allocates and communicates, says "ready", and waits for the end of its input. It leaks on its last locale.
#include <corbel/corbel.hpp>
#include <iostream>

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [] {
    const corbel::array<double> grid{corbel::block(corbel::range{0, 1000}), "grid", 1.0};
    double sum = 0;
    for (int round = 0; round < 10; ++round) sum += grid.ref().get(999);
    corbel::on(corbel::num_locales() - 1, [] { static_cast<void>(corbel::allocate(123)); });
    std::cout << (sum == 10 ? "ready" : "wrong") << std::endl;
    std::cin.get();
  });
}
