// The put and get rows on Corbel: locale 0 reaches into locale 1's heap.
#include <corbel/corbel.hpp>

#include "bench/comm/workloads.hpp"

namespace {

template <class Timer>
void with_remote_words(Timer timer) {
  bench::require(corbel::num_locales() == 2, "the job has two locales");
  const auto remote = corbel::on(1, [] {
    return corbel::to_global(static_cast<std::int64_t*>(corbel::allocate(bench::words * sizeof(std::int64_t))));
  });
  timer([remote](std::int64_t i, std::int64_t value) { (remote + i).put(value); },
        [remote](std::int64_t i) { return (remote + i).get(); });
  corbel::on(1, [remote] { corbel::deallocate(remote.local()); });
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] {
    return bench::run_case(argc, argv,
                           {{"put", [] { with_remote_words([](auto put, auto get) { bench::time_put(put, get); }); }},
                            {"get", [] { with_remote_words([](auto put, auto get) { bench::time_get(put, get); }); }}});
  });
}
