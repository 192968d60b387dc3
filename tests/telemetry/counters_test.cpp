// Sites and counters, within one process. Each test has a file name of its own, so they can share a page.
// A process has one page and its counts only grow: repeat these with `ctest --repeat`, not with --gtest_repeat.
#include "rt/telemetry/counters.hpp"

#include <gmock/gmock.h>

#include <atomic>
#include <cstdlib>
#include <latch>
#include <thread>

#include "rt/base/process.hpp"
#include "rt/telemetry/page.hpp"
#include "rt/telemetry/page_log.hpp"
#include "tests/support/process.hpp"

namespace corbel::rt::telemetry {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsEmpty;

template <class Body>
void on_threads(int count, Body body) {
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int number = 0; number < count; ++number) threads.emplace_back(body, number);
}

template <class Row>
std::vector<Row> of_file(std::vector<Row> rows, std::string_view file) {
  std::erase_if(rows, [&](const Row& row) { return row.file != file; });
  return rows;
}

TEST(sites, equal_contents_give_one_site_and_the_text_is_copied) {
  std::string file = "equal.cpp";
  const site_id id = intern_site(file, 7, "grid");
  file[0] = 'x';
  EXPECT_EQ(intern_site("equal.cpp", 7, "grid"), id);
  EXPECT_NE(intern_site("equal.cpp", 8, "grid"), id);
  EXPECT_NE(site_of(intern_site("equal.cppg", 7, "rid")).hash, site_of(id).hash);
  EXPECT_EQ(describe_site(id), "equal.cpp:7");
  EXPECT_EQ(find_site(site_of(id).hash), id);
  EXPECT_EQ(find_site(site_of(id).hash + 1), std::nullopt);
}

TEST(sites, the_c_calls_take_null_for_anything) {
  const corbel_site plain = corbel_site_at("c.c", 3, nullptr);
  EXPECT_EQ(corbel_site_at("c.c", 3, ""), plain);
  EXPECT_EQ(corbel_site_named(plain, "x"), corbel_site_at("c.c", 3, "x"));
  EXPECT_EQ(corbel_site_named(corbel_site_named(plain, "x"), nullptr), plain);
  EXPECT_EQ(corbel_site_at(nullptr, 0, nullptr), nullptr);
  EXPECT_EQ(site_of(id_of(corbel_site_named(nullptr, "x"))).name, "x");
  EXPECT_EQ(describe_site(unknown_site), "(unknown)");
  EXPECT_EQ(find_site(site_of(other_sites).hash), other_sites);
}

TEST(sites, threads_that_race_to_make_a_site_get_the_same_one) {
  std::array<std::vector<site_id>, 4> seen;
  on_threads(4, [&](int thread) {
    for (std::uint32_t line = 1; line <= 2000; ++line) {
      const site_id id = intern_site("race.cpp", line, "");
      EXPECT_EQ(site_of(id).line, line);
      seen.at(static_cast<std::size_t>(thread)).push_back(id);
    }
  });
  EXPECT_THAT(seen, testing::Each(seen[0]));
}

class counters : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    if (log_header() != nullptr) return;
    const test::scratch_dir directory;
    ::setenv("CORBEL_RUN_DIR", directory.path().c_str(), 1);
    open_page({"0badcafe", 0, 2, max_locales, {}}, 1);
    ::unsetenv("CORBEL_RUN_DIR");
  }
};

TEST_F(counters, what_is_not_freed_is_listed_largest_first) {
  const site_id small = intern_site("live.cpp", 1, "");
  const site_id large = intern_site("live.cpp", 2, "big");
  const site_id freed = intern_site("live.cpp", 3, "");
  const site_id empty = intern_site("live.cpp", 4, "");
  for (int block = 0; block < 3; ++block) count_allocation(small, 10);
  count_free(small, 10);
  count_allocation(large, std::uint64_t{5} << 32U);
  count_allocation(freed, 100);
  count_free(freed, 100);
  count_allocation(empty, 0);
  EXPECT_THAT(of_file(snapshot().leaks, "live.cpp"),
              ElementsAre(leak{"live.cpp", 2, "big", 1, std::uint64_t{5} << 32U, {2}},
                          leak{"live.cpp", 1, "", 2, 20, {2}}, leak{"live.cpp", 4, "", 1, 0, {2}}));
}

TEST_F(counters, a_block_freed_by_another_thread_is_no_leak) {
  const site_id site = intern_site("crossing.cpp", 1, "");
  count_allocation(site, 64);
  on_threads(1, [&](int) { count_free(site, 64); });
  EXPECT_THAT(of_file(snapshot().leaks, "crossing.cpp"), IsEmpty());
}

TEST_F(counters, a_free_seen_before_its_allocation_is_not_negative_and_hides_no_other_leak) {
  count_free(intern_site("negative.cpp", 1, ""), 500);
  count_allocation(intern_site("negative.cpp", 2, ""), 8);
  EXPECT_THAT(of_file(snapshot().leaks, "negative.cpp"), ElementsAre(leak{"negative.cpp", 2, "", 1, 8, {2}}));
}

TEST_F(counters, totals_are_exact_while_threads_count_and_snapshots_are_taken) {
  constexpr std::uint32_t lines = 500;
  constexpr std::uint64_t rounds = 40;
  std::atomic<int> counting{4};
  on_threads(5, [&](int thread) {
    if (thread == 4) {
      while (counting > 0) {
        for (const leak& row : of_file(snapshot().leaks, "busy.cpp")) ASSERT_LE(row.bytes, 4 * rounds * 24);
      }
      return;
    }
    for (std::uint64_t step = 0; step < rounds * lines; ++step) {
      const site_id site = intern_site("busy.cpp", static_cast<std::uint32_t>(step % lines), "");
      count_allocation(site, 8);
      count_allocation(site, 16);
      count_free(site, 16);
      count_traffic(site, unknown_site, operation::atomic, 700, 4);
    }
    --counting;
  });
  const report after = snapshot();
  ASSERT_EQ(of_file(after.leaks, "busy.cpp").size(), lines);
  ASSERT_EQ(of_file(after.by_site, "busy.cpp").size(), lines);
  for (const leak& row : of_file(after.leaks, "busy.cpp")) ASSERT_EQ(row.bytes, 4 * rounds * 8);
  for (const site_traffic& row : of_file(after.by_site, "busy.cpp")) ASSERT_EQ(row.count, 4 * rounds);
  EXPECT_THAT(after.by_peer, Contains(peer_traffic{2, 700, "atomic", 4 * rounds * lines, 16 * rounds * lines}));
}

TEST_F(counters, threads_that_come_and_go_do_not_grow_the_page) {
  const site_id site = intern_site("churn.cpp", 1, "");
  const auto count_once = [&](int) { count_allocation(site, 1); };
  on_threads(1, count_once);
  const std::size_t before = copy_log().size();
  for (int round = 0; round < 100; ++round) on_threads(1, count_once);
  EXPECT_EQ(copy_log().size(), before);
  EXPECT_THAT(of_file(snapshot().leaks, "churn.cpp"), ElementsAre(leak{"churn.cpp", 1, "", 101, 101, {2}}));
}

TEST_F(counters, uniform_blocks_add_to_the_others_of_their_site) {
  const site_id site = intern_site("uniform.cpp", 1, "");
  format::memory_row* const row = keep_memory_row(site, []() noexcept {});
  row->uniform = {.bytes = 24, .step = 32, .allocated = 10 * 32, .freed = 3};
  count_allocation(site, 5);
  count_free(site, 24);
  EXPECT_THAT(of_file(snapshot().leaks, "uniform.cpp"), ElementsAre(leak{"uniform.cpp", 1, "", 7, (6 * 24) + 5, {2}}));
}

TEST_F(counters, a_late_site_costs_a_thread_no_rows_for_the_sites_before_it) {
  site_id late = 0;
  for (std::uint32_t line = 1; line <= 4 * detail::most_first_sites; ++line) late = intern_site("large.cpp", line, "");
  const std::size_t before = copy_log().size();
  count_allocation(late, 1);
  // Twice, since the record may not fit in what is left of an extent.
  EXPECT_LE(copy_log().size() - before, 2 * (detail::sites_per_record + 1) * sizeof(format::memory_row));
}

TEST_F(counters, a_thread_can_count_after_it_has_passed_its_rows_on) {
  static const site_id site = intern_site("late.cpp", 1, "");
  count_allocation(site, 1);
  // Keys are destroyed in the order of their making, so this one comes after the runtime's.
  pthread_key_t key{};
  ASSERT_EQ(pthread_key_create(&key, [](void*) { count_free(site, 32); }), 0);
  on_threads(3, [&](int) {
    count_allocation(site, 32);
    pthread_setspecific(key, &key);
  });
  pthread_key_delete(key);
  EXPECT_THAT(of_file(snapshot().leaks, "late.cpp"), ElementsAre(leak{"late.cpp", 1, "", 1, 1, {2}}));
}

TEST_F(counters, traffic_is_kept_by_site_array_and_operation_and_by_peer) {
  const site_id site = intern_site("traffic.cpp", 57, "");
  const site_id grid = intern_site("traffic.cpp", 18, "grid");
  const site_id other_grid = intern_site("traffic.cpp", 19, "grid");
  count_traffic(site, grid, operation::get, 1, 8);
  count_traffic(site, other_grid, operation::get, max_locales - 1, 800);
  count_traffic(site, grid, operation::put, 1, 16);
  count_traffic(site, unknown_site, operation::barrier, 1, 0);
  const report now = snapshot();
  EXPECT_THAT(of_file(now.by_site, "traffic.cpp"), ElementsAre(site_traffic{"traffic.cpp", 57, "grid", "get", 2, 808},
                                                               site_traffic{"traffic.cpp", 57, "grid", "put", 1, 16},
                                                               site_traffic{"traffic.cpp", 57, "", "barrier", 1, 0}));
  EXPECT_THAT(now.by_peer, testing::IsSupersetOf({peer_traffic{2, 1, "get", 1, 8}, peer_traffic{2, 1, "put", 1, 16},
                                                  peer_traffic{2, 1, "barrier", 1, 0},
                                                  peer_traffic{2, max_locales - 1, "get", 1, 800}}));
}

TEST_F(counters, traffic_past_the_last_row_still_adds_up) {
  constexpr std::uint32_t side = 130;
  static_assert(side * side > max_traffic_rows);
  // The thread stays, so that no later test inherits its full table.
  static std::latch counted(1);
  std::thread([] {
    for (std::uint32_t cell = 0; cell < side * side; ++cell) {
      count_traffic(intern_site("many.cpp", cell / side, ""), intern_site("many.cpp", cell % side, ""),
                    operation::spawn, 900, 2);
    }
    counted.count_down();
    for (;;) ::pause();
  }).detach();
  counted.wait();
  const report now = snapshot();
  std::uint64_t count = 0;
  for (const site_traffic& row : now.by_site) count += row.op == "spawn" ? row.count : 0;
  EXPECT_EQ(count, side * side);
  EXPECT_EQ(of_file(now.by_site, "(other sites)").size(), 1U);
  EXPECT_THAT(now.by_peer, Contains(peer_traffic{2, 900, "spawn", side * side, 2 * side * side}));
}

TEST_F(counters, a_very_long_name_is_cut_in_the_report) {
  const site_id site = intern_site("long.cpp", 1, std::string(100'000, 'n'));
  count_allocation(site, 1);
  EXPECT_EQ(site_of(site).name.size(), 100'000U);
  EXPECT_EQ(of_file(snapshot().leaks, "long.cpp").at(0).name, std::string(format::max_text - 3, 'n') + "...");
  count_allocation(intern_site("just.cpp", 1, std::string(format::max_text, 'n')), 1);
  EXPECT_EQ(of_file(snapshot().leaks, "just.cpp").at(0).name, std::string(format::max_text, 'n'));
}

}  // namespace
}  // namespace corbel::rt::telemetry
