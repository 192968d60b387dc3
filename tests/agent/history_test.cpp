// History, growth and rates, on made-up time.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <functional>
#include <random>

#include "agent/growth.hpp"
#include "agent/rates.hpp"
#include "rt/base/error.hpp"

namespace corbel::agent {
namespace {

using curve = std::function<double(double seconds)>;
constexpr double epoch = 1000;

// One locale with two workers and a limit of a million bytes, which holds `bytes` at one site.
job_report state_at(double seconds, double bytes) {
  const auto held = static_cast<std::uint64_t>(bytes);
  job_report seen;
  seen.live.push_back({"a.cpp", 1, "", 1, held, {0}});
  seen.about.processes.push_back({.memory = {.live = held, .limit = 1'000'000},
                                  .workers = 2,
                                  .busy_seconds = seconds / 2,
                                  .sent = {1, static_cast<std::uint64_t>(seconds * 1000)}});
  return seen;
}

history watch_curve(const curve& bytes, int seconds, int step = 1) {
  history past;
  for (int at = 0; at <= seconds; at += step) past.add(state_at(at, bytes(at)), epoch + at);
  return past;
}

growth judge(const curve& bytes, int seconds = 100) {
  return find_growth(watch_curve(bytes, seconds), state_at(seconds, bytes(seconds)), 600);
}

TEST(growth, a_steady_leak_has_its_rate_and_its_time_left) {
  const growth found = judge([](double at) { return 100'000 + 1000 * at; });
  EXPECT_EQ(found.seconds, 100);
  ASSERT_EQ(found.sites.size(), 1U);
  EXPECT_DOUBLE_EQ(found.sites[0].bytes_per_second, 1000);
  EXPECT_DOUBLE_EQ(found.sites[0].seconds_left.value(), 800);
}

TEST(growth, a_leak_is_found_beneath_temporaries_in_steps_and_after_a_late_start) {
  for (const curve& bytes : {curve([](double at) { return 10 * at + 5000 * std::fmod(at, 5); }),
                             curve([](double at) { return 100 * std::floor(at / 10); }),
                             curve([](double at) { return 10 * std::max(at - 25, 0.0); })}) {
    const growth found = judge(bytes);
    ASSERT_EQ(found.sites.size(), 1U);
    EXPECT_NEAR(found.sites[0].bytes_per_second, 10, 1.5);
  }
}

TEST(growth, what_is_flat_cyclic_shrinking_or_has_stopped_is_no_growth) {
  for (const curve& bytes :
       {curve([](double) { return 5000; }), curve([](double at) { return 900 * std::fmod(at, 13); }),
        curve([](double at) { return 5000 - at; }), curve([](double at) { return at < 90 ? 0 : 9; }),
        curve([](double at) { return 1000 * std::min(at, 70.0); })}) {
    EXPECT_THAT(judge(bytes).sites, testing::IsEmpty());
  }
}

TEST(growth, noise_is_seldom_taken_for_it) {
  std::mt19937 random(1);
  std::size_t alarms = 0;
  for (int site = 0; site < 2000; ++site) {
    alarms += judge([&](double) { return static_cast<double>(random() % 100'000); }, 25).sites.size();
  }
  EXPECT_LT(alarms, 20U);
}

TEST(growth, a_time_in_which_no_agent_ran_is_not_judged) {
  history past = watch_curve([](double) { return 1; }, 20);
  for (int at = 500; at <= 515; ++at) past.add(state_at(at, at), epoch + at);
  EXPECT_EQ(find_growth(past, state_at(515, 515), 600).seconds, 15);
  EXPECT_EQ(find_growth(watch_curve([](double) { return 1; }, 5), state_at(5, 1), 600).seconds, 0);
}

TEST(history, it_is_bounded_and_still_spans_hours) {
  const history past = watch_curve([](double at) { return at; }, 100'000, 10);
  EXPECT_LE(past.samples().size(), history::most_samples);
  EXPECT_LE(past.samples().back().time - past.samples().front().time, history::most_seconds);
  for (const double seconds : {600.0, 3600.0, 40'000.0}) {
    const growth found = find_growth(past, state_at(100'000, 100'000), seconds);
    EXPECT_NEAR(found.seconds, seconds * 1.1, seconds * 0.11);
    EXPECT_EQ(found.sites.size(), 1U);
  }
}

TEST(history, trends_are_even_whatever_the_samples_were) {
  job whole = state_at(0, 0).about;
  watch_curve([](double at) { return 10 * at; }, 30, 10).fill_trends(whole, 100, 2);
  ASSERT_EQ(whole.processes[0].trend.size(), 15U);
  EXPECT_THAT(whole.processes[0].trend[6],
              testing::FieldsAre(140U, 0U, testing::FloatEq(0.25), testing::FloatEq(1000)));
}

TEST(history, its_bytes_come_back_and_damaged_ones_are_read_or_refused) {
  const std::string bytes = watch_curve([](double at) { return at; }, 20).to_bytes();
  EXPECT_EQ(history::from_bytes(bytes, 2000).to_bytes(), bytes);
  EXPECT_THROW(history::from_bytes(bytes, 5), rt::failure) << "it is from before a reboot";
  std::size_t refused = 0;
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    std::string damaged = bytes;
    damaged[at] = '\xff';
    try {
      job_report seen = state_at(20, 20);
      const history past = history::from_bytes(damaged, 2000);
      past.fill_trends(seen.about, 50, 1);
      EXPECT_LE(find_growth(past, seen, 600).seconds, 2000);
      EXPECT_GE(at, 16U) << "the magic and the version are checked";
    } catch (const rt::failure&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 300U);
}

TEST(rates, are_differences_and_a_new_row_starts_from_nothing) {
  job_report seen = state_at(10, 0);
  seen.by_site = {{"a.cpp", 1, "grid", "get", {10, 80}}};
  const baseline before(seen, 10);
  seen = state_at(12, 0);
  seen.by_site = {{"a.cpp", 1, "grid", "put", {4, 4}}, {"a.cpp", 1, "grid", "get", {30, 240}}};
  before.set_rates(seen, 12);
  EXPECT_THAT(seen.by_site[0].sent, testing::FieldsAre(4U, 4U, 2, 2));
  EXPECT_THAT(seen.by_site[1].sent, testing::FieldsAre(30U, 240U, 10, 80));
  EXPECT_EQ(seen.about.processes[0].worker_use, 0.25);
}

TEST(history, that_the_first_release_stored_opens_whole) {
  std::ifstream file(CORBEL_STORED_HISTORY, std::ios::binary);
  const history stored = history::from_bytes(std::string(std::istreambuf_iterator<char>(file), {}), 1e9);
  ASSERT_EQ(stored.samples().size(), 25U);
  const sample& last = stored.samples().back();
  EXPECT_EQ(last.bytes_at(site_key({"model.src", 11, "buffer", 2, 2000, {0, 1}})), 2000U);
  ASSERT_NE(last.find_locale(1), nullptr);
  EXPECT_EQ(last.find_locale(1)->live, 5050U);
}

}  // namespace
}  // namespace corbel::agent
