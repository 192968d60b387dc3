// Built with -O3, at which the compiler vectorises all that it is told it may.
#include <gtest/gtest.h>

#include <array>
#include <corbel/array_loop.hpp>
#include <corbel/distributions.hpp>
#include <numeric>

namespace corbel {
namespace {

TEST(accumulator, of_several_numbers_links_the_iterations) {
  using bins = std::array<int, 32>;
  const auto add = [](bins sum, const bins& more) {
    for (std::size_t bin = 0; bin < sum.size(); ++bin) sum[bin] += more[bin];
    return sum;
  };
  const volatile std::size_t unknown_distance = 1;
  const std::size_t given = unknown_distance;
  bins totals{};
  forall(block(range{0, 30}), with(reduce_into(totals, add, {}), given),
         [](index_t i, bins& own, std::size_t distance) {
           const auto at = static_cast<std::size_t>(i);
           const int left = own[at] + 1;
           const int right = own[at + distance] + 3;
           own[at] = left;
           own[at + distance] = right;
         });
  EXPECT_EQ(std::accumulate(totals.begin(), totals.end(), 0), 120);
}

}  // namespace
}  // namespace corbel
