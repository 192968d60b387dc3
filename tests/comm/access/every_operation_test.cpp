// What holds for each one-sided operation, in each of its forms and by each route.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <corbel/aggregator.hpp>
#include <corbel/future.hpp>
#include <corbel/loop.hpp>
#include <corbel/task.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tests/comm/access/memories.hpp"

namespace corbel::test {
namespace {

// More than one message holds.
constexpr std::size_t words_used = 4000;

// Calls `run(name, operation)` for each. An operation returns its status once it is complete, and reads or writes the
// word at `first`.
void for_each_operation(global_ptr<std::uint64_t> first, site where,
                        const std::function<void(const std::string&, const std::function<corbel_status()>&)>& run) {
  const corbel_gptr at = first.handle();
  const corbel_gptr signal = (first + words_used).handle();
  const corbel_site from = where.handle();
  std::vector<std::uint64_t> buffer(words_used, 1);
  std::uint64_t* const data = buffer.data();
  constexpr std::size_t all = 8 * words_used;
  const corbel_dimension shape{2, 16, 16};
  const std::array<std::int64_t, 2> indices{3, 0};

  run("corbel_put", [&] { return corbel_put(at, data, 8, from); });
  run("corbel_get", [&] { return corbel_get(data + 1, at, 8, from); });
  run("corbel_fetch_add", [&] { return corbel_fetch_add(at, CORBEL_UINT64, data, data + 1, from); });

  using how = corbel_transfer*;
  const std::map<std::string, std::function<corbel_status(how)>> starts{
      {"put of a word", [&](how h) { return corbel_start_put(at, data, 8, h, from); }},
      {"long put", [&](how h) { return corbel_start_put(at, data, all, h, from); }},
      {"get of a word", [&](how h) { return corbel_start_get(data + 1, at, 8, h, from); }},
      {"long get", [&](how h) { return corbel_start_get(data, at, all, h, from); }},
      {"strided put", [&](how h) { return corbel_put_strided(at, data, 8, 1, &shape, h, from); }},
      {"strided get", [&](how h) { return corbel_get_strided(data, at, 8, 1, &shape, h, from); }},
      {"indexed put", [&](how h) { return corbel_put_indexed(at, data, 8, indices.data(), 2, 8, h, from); }},
      {"indexed get", [&](how h) { return corbel_get_indexed(data, at, 8, indices.data(), 2, 8, h, from); }},
      {"atomic", [&](how h) { return corbel_atomic(at, CORBEL_UINT64, CORBEL_MAX, data, nullptr, nullptr, h, from); }},
      {"load", [&](how h) { return corbel_atomic(at, CORBEL_UINT64, CORBEL_LOAD, nullptr, nullptr, data, h, from); }},
      {"signal", [&](how h) { return corbel_put_signal({}, nullptr, 0, at, CORBEL_ADD, 1, h, from); }},
      {"put with signal", [&](how h) { return corbel_put_signal(at, data, 8, signal, CORBEL_ADD, 1, h, from); }},
      {"long put with signal",
       [&](how h) { return corbel_put_signal(at, data, all, signal, CORBEL_ADD, 1, h, from); }}};
  for (const auto& each : starts) {
    const auto& start = each.second;
    run(each.first, [&] { return start(CORBEL_BLOCKING); });
    run(each.first + ", unordered", [&] {
      const corbel_status status = start(CORBEL_UNORDERED);
      return status != CORBEL_OK ? status : corbel_fence();
    });
    run(each.first + ", with a handle", [&] {
      corbel_transfer handle = nullptr;
      const corbel_status status = start(&handle);
      return status != CORBEL_OK ? status : corbel_transfer_wait(handle);
    });
  }

  aggregator updates;
  const auto flushed = [&](corbel_status status) {
    return status != CORBEL_OK ? status : corbel_aggregator_flush(updates.handle());
  };
  run("aggregated put", [&] { return flushed(corbel_aggregate_put(updates.handle(), at, data, 8, from)); });
  run("long aggregated put", [&] { return flushed(corbel_aggregate_put(updates.handle(), at, data, all, from)); });
  run("aggregated get", [&] { return flushed(corbel_aggregate_get(updates.handle(), data, at, 8, from)); });
  run("aggregated atomic", [&] {
    return flushed(
        corbel_aggregate_atomic(updates.handle(), at, CORBEL_UINT64, CORBEL_ADD, data, nullptr, nullptr, from));
  });
}

// Each runs outside first, which opens its fast path.
TEST(every_operation, is_refused_inside_local_only_without_effect_unless_it_stays_here) {
  in_each_memory<std::uint64_t>(words_used + 1, [](global_ptr<std::uint64_t> first) {
    for_each_operation(first, site("culprit.cpp", 2), [&](const std::string& name, const auto& operation) {
      SCOPED_TRACE(name);
      ASSERT_EQ(operation(), CORBEL_OK);
      first.put(0);
      const corbel_status status = local_only(operation, site("promise.cpp", 1));
      ASSERT_EQ(status, first.locale() == here() ? CORBEL_OK : CORBEL_BAD_STATE);
      if (status == CORBEL_OK) return;
      EXPECT_THAT(corbel_last_error()->message,
                  testing::AllOf(testing::HasSubstr("culprit.cpp:2"), testing::HasSubstr("promise.cpp:1")));
      fence();
      EXPECT_EQ(first.get(), 0U);
    });
  });
}

std::atomic<int> computing_workers;
std::atomic<bool> may_stop_computing;

TEST(every_operation, completes_while_all_the_owners_workers_compute_without_yielding) {
  if (num_locales() == 1) GTEST_SKIP() << "needs a second locale";
  in_each_memory<std::uint64_t>(words_used + 1, [](global_ptr<std::uint64_t> first) {
    const int owner = first.locale();
    if (owner == here()) return;
    auto computation = async_on(owner, [] {
      coforall(num_workers(), [](index_t /*worker*/) {
        for (++computing_workers; !may_stop_computing;) {
        }
      });
      computing_workers = 0;
      may_stop_computing = false;
    });
    while (!fast_on(owner, [] { return computing_workers == num_workers(); })) yield();
    for_each_operation(first, site("busy.cpp", 1), [](const std::string& name, const auto& operation) {
      EXPECT_EQ(operation(), CORBEL_OK) << name;
    });
    EXPECT_EQ((first + words_used).get(), 6U);
    fast_on(owner, [] { may_stop_computing = true; });
    computation.get();
  });
}

}  // namespace
}  // namespace corbel::test
