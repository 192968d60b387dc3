// The barrier rows on POSIX threads, which sleep at every barrier and so never keep another thread from a core.
#include <pthread.h>

#include <thread>
#include <vector>

#include "bench/task/crowd.hpp"

namespace {

auto team_of(unsigned members) {
  return [members](auto body) {
    pthread_barrier_t barrier;
    bench::require(pthread_barrier_init(&barrier, nullptr, members) == 0, "a barrier can be made");
    const auto wait = [&barrier] { pthread_barrier_wait(&barrier); };
    std::vector<std::thread> others;
    for (unsigned member = 1; member < members; ++member) others.emplace_back(body, member, members, wait);
    body(0, members, wait);
    for (std::thread& each : others) each.join();
    pthread_barrier_destroy(&barrier);
  };
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_case(argc, argv,
                         {{"crowded", [] { bench::time_barriers(team_of(bench::crowded_members)); }},
                          {"two-jobs", [] { bench::time_barriers_beside_a_rival(team_of(2)); }},
                          {"rival", [] { bench::be_a_rival(team_of(2)); }}});
}
