// Times one version of a sweep, and checks its result.
#include <corbel/global_ptr.hpp>
#include <corbel/job.hpp>
#include <corbel/memory.hpp>
#include <corbel/remote.hpp>

#include "bench/abi/sweeps.h"
#include "bench/support/measure.hpp"

namespace {

constexpr std::int64_t sum_of_numbers = std::int64_t{sweep_calls} * (sweep_calls - 1) / 2;

template <class Sweep>
void time_sweeps(Sweep sweep) {
  constexpr int sweeps_in_a_pass = 200;
  bench::repeat_and_report(sweeps_in_a_pass * int{sweep_calls}, [&] {
    for (int done = 0; done < sweeps_in_a_pass; ++done) sweep();
  });
}

template <auto Sweep>
void time_allocate() {
  time_sweeps([] { bench::require(Sweep() == sum_of_numbers, "each block kept its number"); });
}

template <auto Sweep>
void time_spawn() {
  time_sweeps([] {
    std::int64_t total = 0;
    Sweep(&total);
    bench::require(total == sum_of_numbers, "each task ran once");
  });
}

template <auto Sweep>
void time_put() {
  bench::require(corbel::num_locales() == 2, "the job has two locales");
  const corbel::global_ptr<std::int64_t> words = corbel::on(1, [] {
    return corbel::to_global(static_cast<std::int64_t*>(corbel::allocate(sweep_calls * sizeof(std::int64_t))));
  });
  std::int64_t stamp = 0;
  time_sweeps([&] { Sweep(words.handle(), ++stamp); });
  for (std::int64_t i = 0; i < sweep_calls; ++i) {
    // NOLINTNEXTLINE(element-access): a check, after the timing
    bench::require((words + i).get() == stamp + i, "the last put to each word arrived");
  }
  corbel::on(1, [words] { corbel::deallocate(words.local()); });
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] {
    return bench::run_case(argc, argv,
                           {{"allocate-c", time_allocate<allocate_from_c>},
                            {"allocate-cpp", time_allocate<allocate_from_cpp>},
                            {"spawn-c", time_spawn<spawn_from_c>},
                            {"spawn-cpp", time_spawn<spawn_from_cpp>},
                            {"put-c", time_put<put_from_c>},
                            {"put-cpp", time_put<put_from_cpp>}});
  });
}
