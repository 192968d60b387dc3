// The solver and the search of the examples, under the leak listener, at sizes that leave some locales nothing.
#include <gtest/gtest.h>

// Before the macro, since it has a parameter of that name.
#include <corbel/corbel.hpp>

// NOLINTBEGIN(bugprone-suspicious-include, readability-identifier-naming): each example is one file, with its own main
#define main main_of_search
#include "examples/bfs.cpp"
#undef main
#define main main_of_solver
#include "examples/cg.cpp"
#undef main
// NOLINTEND(bugprone-suspicious-include, readability-identifier-naming)

TEST(Examples, TheSolverIsRightAndLeaksNothing) {
  for (const int side : {1, 2, 7}) EXPECT_EQ(check_solver(side), 0) << side;
}

TEST(Examples, TheSearchIsRightAndLeaksNothing) {
  for (const int scale : {1, 2, 8}) EXPECT_EQ(check_search(scale), 0) << scale;
}
