// A loop over three distributed arrays. It prints 7e+06 on any number of locales.
#include <corbel/corbel.hpp>
#include <iostream>

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [] {
    const auto space = corbel::block(corbel::range{0, 1'000'000});
    corbel::array<double> a{space, "a"}, b{space, "b", 1.0}, c{space, "c", 2.0};
    corbel::forall(space, corbel::with(corbel::out(a), corbel::in(b), corbel::in(c)),
                   [](corbel::index_t i, auto x, auto y, auto z) { x(i) = y(i) + 3.0 * z(i); });
    std::cout << corbel::sum(a) << '\n';
  });
}
