// Teams as they look from outside a job: what crosses between hosts, many members, and members that leave.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <string>
#include <vector>

#include "rt/base/file.hpp"
#include "rt/telemetry/report.hpp"
#include "tests/support/process.hpp"

namespace corbel::test {
namespace {

using testing::Each;
using testing::HasSubstr;

constexpr const char* team_scenarios = CORBEL_TEST_BIN "/comm_team_scenarios";

struct layout {
  int locales;
  int hosts;
  const char* transport = "auto";

  [[nodiscard]] std::size_t host_of(int locale) const { return static_cast<std::size_t>(locale % hosts); }
};

outcome run_on(layout where, const std::vector<std::string>& rest) {
  command what{
      {CORBEL_COMMAND, "run", "-n", std::to_string(where.locales), "--workers", "1", "--transport", where.transport}};
  what.argv.insert(what.argv.end(), rest.begin(), rest.end());
  what.env = {{"CORBEL_TEST_HOSTS", std::to_string(where.hosts)}};
  outcome ended = run(what);
  EXPECT_EQ(ended.status, 0) << ended.err;
  return ended;
}

// The counters' rows for what crossed between hosts.
auto rows_between_hosts(layout where, const std::vector<std::string>& scenario) {
  const scratch_dir folder;
  const std::string path = folder.path() + "/report.json";
  std::vector<std::string> rest{"--report", path, team_scenarios};
  rest.insert(rest.end(), scenario.begin(), scenario.end());
  run_on(where, rest);
  auto rows = rt::telemetry::from_json(rt::read_file(path).value_or("")).by_peer;
  std::erase_if(rows, [&](const auto& row) { return where.host_of(row.from) == where.host_of(row.to); });
  return rows;
}

// By host, in units of `amount`. Making the team moves a few bytes too, which the division drops.
std::vector<std::uint64_t> data_entering(layout where, const char* call, std::uint64_t amount) {
  std::vector<std::uint64_t> bytes(static_cast<std::size_t>(where.hosts));
  for (const auto& row : rows_between_hosts(where, {call, std::to_string(amount)})) {
    EXPECT_EQ(row.op, "collective");
    bytes[where.host_of(row.to)] += row.bytes;
  }
  for (std::uint64_t& each : bytes) each /= amount;
  return bytes;
}

// By host, when each locale spawns on all and then comes to one barrier.
std::vector<std::uint64_t> messages_entering(layout where, const char* op) {
  std::vector<std::uint64_t> messages(static_cast<std::size_t>(where.hosts));
  for (const auto& row : rows_between_hosts(where, {"spread"})) {
    if (row.op == op) messages[where.host_of(row.to)] += row.count;
  }
  return messages;
}

TEST(between_hosts, a_spawn_on_all_enters_each_host_once) {
  EXPECT_THAT(messages_entering({12, 6}, "spawn"), Each(10U));
}

TEST(between_hosts, a_barrier_enters_a_host_once_for_each_doubling_of_the_hosts) {
  EXPECT_THAT(messages_entering({6, 2}, "barrier"), Each(1U));
  EXPECT_THAT(messages_entering({8, 4, "ofi"}, "barrier"), Each(2U));
}

// Each of the 9 locales is the root once, and 6 of them are on other hosts.
TEST(between_hosts, a_broadcast_enters_each_host_once) {
  EXPECT_THAT(data_entering({9, 3}, "broadcast", 400), Each(6U));
  EXPECT_THAT(data_entering({9, 3}, "broadcast", 300'000), Each(6U));
}

// Some hosts are then two steps from the root, and some take part in a meeting through a partner.
TEST(between_hosts, a_broadcast_enters_each_of_six_hosts_once) {
  EXPECT_THAT(data_entering({12, 6}, "broadcast", 400), Each(10U));
  EXPECT_THAT(data_entering({12, 6}, "broadcast", 20'000), Each(10U));
}

TEST(between_hosts, a_reduction_leaves_each_host_once) {
  EXPECT_THAT(data_entering({9, 3}, "reduce", 300'000), testing::ElementsAre(2U, 0U, 0U));
}

TEST(between_hosts, each_part_of_an_all_gather_enters_each_host_once) {
  EXPECT_THAT(data_entering({9, 3}, "all_gather", 20'000), Each(6U));
}

TEST(between_hosts, an_all_reduce_crosses_once_each_way) {
  EXPECT_THAT(data_entering({6, 2}, "all_reduce", 400), Each(1U));
  EXPECT_THAT(data_entering({6, 2}, "all_reduce", 300'000), Each(1U));
}

TEST(within_a_host, members_meet_by_messages_if_the_heap_cannot_be_shared) {
  // In blocks of 512 bytes: room for an inbox and a telemetry page, but not for a heap.
  const char* const limited = R"(ulimit -f 1900 && exec "$0" rounds)";
  EXPECT_THAT(run_on({3, 1}, {"--log", "debug", "sh", "-c", limited, team_scenarios}).err, HasSubstr("is not mapped"));
}

TEST(within_a_host, a_tree_of_three_levels_loses_no_member) { run_on({67, 1}, {team_scenarios, "rounds"}); }

class in_layout : public testing::TestWithParam<layout> {};

INSTANTIATE_TEST_SUITE_P(teams, in_layout,
                         testing::Values(layout{3, 1}, layout{11, 1}, layout{3, 1, "ofi"}, layout{7, 3},
                                         layout{5, 2, "ofi"}),
                         [](const auto& each) {
                           return std::to_string(each.param.locales) + "_on_" + std::to_string(each.param.hosts) + "_" +
                                  each.param.transport;
                         });

TEST_P(in_layout, sleeping_members_are_woken) { run_on(GetParam(), {team_scenarios, "rounds"}); }

TEST_P(in_layout, a_member_that_finalizes_instead_of_arriving_is_named) {
  const std::string expected = "locale " + std::to_string(GetParam().locales - 1) + " will not come";
  EXPECT_THAT(run_on(GetParam(), {team_scenarios, "finalize"}).out, HasSubstr(expected));
}

TEST_P(in_layout, a_member_that_finalizes_is_found_behind_others_that_have_stopped) {
  run_on(GetParam(), {team_scenarios, "finalize-among-stopped"});
}

TEST_P(in_layout, a_member_that_lacks_the_bodys_library_is_not_waited_for) {
  EXPECT_THAT(run_on(GetParam(), {team_scenarios, "library", CORBEL_TEST_BIN "/libcomm_team_library.so"}).out,
              HasSubstr("a library that its target has not loaded"));
}

TEST_P(in_layout, the_others_go_on_after_a_member_has_failed_or_stopped) {
  // Only the failed locale keeps its block.
  EXPECT_THAT(run_on(GetParam(), {team_scenarios, "survive"}).err, testing::ContainsRegex("4 bytes [a-z]+ in 1 block"));
}

}  // namespace
}  // namespace corbel::test
