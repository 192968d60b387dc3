// The rows on Corbel. Locale 0 drives those of two locales, and reaches into locale 1's heap.
#include <atomic>
#include <corbel/corbel.hpp>
#include <random>

#include "bench/comm/collectives.hpp"
#include "bench/comm/workloads.hpp"

namespace {

using word_ptr = corbel::global_ptr<std::int64_t>;

struct corbel_remote {
  void put(std::int64_t index, std::int64_t value) const { (first + index).put(value); }
  void put_block(const std::int64_t* source) const {
    (first + bench::words).put(std::span(source, bench::block_words));
  }
  [[nodiscard]] std::int64_t get(std::int64_t index) const { return (first + index).get(); }
  void get_block(std::int64_t* target) const { (first + bench::words).get(std::span(target, bench::block_words)); }
  [[nodiscard]] std::int64_t fetch_add(std::int64_t index, std::int64_t value) const {
    return (first + index).fetch_add(value);
  }

  word_ptr first;
};

template <void (*Time)(const corbel_remote&)>
void on_remote_heap() {
  bench::require(corbel::num_locales() == 2, "the job has two locales");
  const word_ptr first = corbel::on(1, [] {
    void* block = nullptr;
    const corbel_status status =
        corbel_allocate_aligned(&block, bench::remote_bytes, bench::page_bytes, corbel::site::current().handle());
    bench::require(status == CORBEL_OK, "the heap has room");
    std::memset(block, 0, bench::remote_bytes);
    return corbel::to_global(static_cast<std::int64_t*>(block));
  });
  Time({first});
  corbel::on(1, [first] { corbel::deallocate(first.local()); });
}

// `update_all(first, indices)` adds one to the word at each index, and returns when all have arrived.
template <class UpdateAll>
void time_updates(const corbel_remote& remote, std::size_t updates_in_a_pass, UpdateAll update_all) {
  std::minstd_rand random(1);
  std::vector<std::uint32_t> indices(updates_in_a_pass);
  std::vector<std::int64_t> hits(bench::block_words);
  for (std::uint32_t& index : indices) ++hits[index = random() % bench::block_words];
  std::int64_t passes = 0;
  bench::repeat_and_report(static_cast<double>(updates_in_a_pass), [&] {
    update_all(remote.first + bench::words, indices);
    ++passes;
  });
  std::vector<std::int64_t> arrived(bench::block_words);
  remote.get_block(arrived.data());
  for (std::int64_t& each : hits) each *= passes;
  bench::require(arrived == hits, "each update arrived once");
}

void time_aggregated(const corbel_remote& remote) {
  time_updates(remote, 500'000, [](word_ptr first, const std::vector<std::uint32_t>& indices) {
    corbel::aggregator updates;
    for (const std::uint32_t index : indices) updates.add(first + index, 1);
    updates.flush();
  });
}

void time_pipelined(const corbel_remote& remote) {
  time_updates(remote, 10'000, [](word_ptr first, const std::vector<std::uint32_t>& indices) {
    for (const std::uint32_t index : indices) (first + index).add(corbel::unordered, 1);
    corbel::fence();
  });
}

void time_fast_on() {
  bench::time_round_trip([](std::int64_t number) { return corbel::fast_on(1, [number] { return number + 1; }); });
}

void time_on() {
  bench::time_round_trip([](std::int64_t number) { return corbel::on(1, [number] { return number + 1; }); });
}

// What a call costs its sender when it need not wait for the one before.
void time_begin_on() {
  static std::atomic<std::int64_t> ran;
  std::int64_t begun = 0;
  bench::time_sweeps([&] {
    corbel::sync([](corbel::scope& calls) {
      for (std::int64_t i = 0; i < bench::words; ++i) calls.begin_on(1, [] { ++ran; });
    });
    begun += bench::words;
  });
  bench::require(corbel::on(1, [] { return ran.load(); }) == begun, "each call ran once");
}

struct corbel_team_of_all {
  [[nodiscard]] static int rank() { return corbel::here(); }
  [[nodiscard]] static int size() { return corbel::num_locales(); }
  void barrier() const { all.barrier(); }
  [[nodiscard]] double sum(double own) const { return all.all_reduce(own, std::plus<>()); }
  [[nodiscard]] double max(double own) const { return all.all_reduce(own, corbel::maximum()); }

  corbel::team all = corbel::world();
};

template <void (*Time)(const corbel_team_of_all&)>
void on_every_locale() {
  corbel::coforall_locales([] { Time({}); });
}

}  // namespace

int main(int argc, char** argv) {
  return corbel::run(argc, argv, [&] {
    return bench::run_case(argc, argv,
                           {{"put", on_remote_heap<bench::time_put>},
                            {"get", on_remote_heap<bench::time_get>},
                            {"fetch-add", on_remote_heap<bench::time_fetch_add>},
                            {"put-block", on_remote_heap<bench::time_block_put>},
                            {"aggregated", on_remote_heap<time_aggregated>},
                            {"pipelined", on_remote_heap<time_pipelined>},
                            {"fast-on", time_fast_on},
                            {"on", time_on},
                            {"begin-on", time_begin_on},
                            {"barrier", on_every_locale<bench::time_barrier>},
                            {"all-reduce", on_every_locale<bench::time_all_reduce>}});
  });
}
