// A job for a benchmark of kernels.
#pragma once

#include <corbel/job.hpp>
#include <corbel/kernel.hpp>
#include <cstdlib>
#include <string>
#include <string_view>

#include "bench/support/cases.hpp"

namespace bench::jit {

inline constexpr bool is_specialised = false;

// As if it came from an input file: the compiler of the program cannot know it.
template <class T>
T from_input(T value) {
  asm volatile("" : "+m"(value));
  return value;
}

// With a cache that goes when the runner ends. It fails unless kernels are specialised exactly if `general` is not
// among the arguments, so a missing compiler cannot pass for a tie. That kernel also takes the cost of finding the
// compiler.
template <class Main>
int run_job(int argc, char** argv, Main main) {
  const bool is_general = argc > 1 && argv[argc - 1] == std::string_view("general");
  corbel_set_option("jit", is_general ? "off" : "wait");
  if (const char* const folder = std::getenv("CORBEL_RUN_DIR")) {
    corbel_set_option("jit-cache", (std::string(folder) + "/kernels").c_str());
  }
  return corbel::run([&] {
    bool found = false;
    corbel::forall(
        corbel::range{0, 1}, corbel::with(&found),
        CORBEL_KERNEL_USING("constexpr bool is_specialised = true;", (index_t, bool* to) { *to = is_specialised; }));
    require(found != is_general, "kernels are specialised, unless the general version was asked for");
    return main(is_general ? argc - 1 : argc);
  });
}

}  // namespace bench::jit
