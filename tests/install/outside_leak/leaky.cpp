// A user's program that sums a distributed array, and leaks 100 bytes on each locale.
#include <corbel/corbel.hpp>
#include <iostream>

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [] {
    const corbel::array<int> ones{corbel::block(corbel::range{0, 1000}), "ones", 1};
    corbel::coforall_locales([] { (void)corbel::allocate(100); });
    std::cout << corbel::sum(ones) << '\n' << std::flush;
  });
}
