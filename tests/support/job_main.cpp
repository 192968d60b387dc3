// Runs GoogleTest cases as the main task of locale 0, while the other locales serve.
#include <gtest/gtest.h>

#include <corbel/job.hpp>

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  return corbel::run(argc, argv, [] { return RUN_ALL_TESTS(); });
}
