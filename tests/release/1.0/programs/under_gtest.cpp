// A test under the leak listener.
#include <corbel/corbel.hpp>
#include <corbel/gtest.hpp>

TEST(release, a_budget_holds_or_not) {
  const auto allocate = [] { corbel::deallocate(corbel::allocate(8)); };
  EXPECT_TRUE(corbel::gtest::within({.gets = 0}, allocate));
  EXPECT_FALSE(corbel::gtest::within({.allocations = 0}, allocate));
}

int main(int argc, char** argv) { return corbel::gtest::run(argc, argv); }
