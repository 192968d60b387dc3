// Lists of hosts, and joining their answers.
#include <gmock/gmock.h>

#include "agent/address.hpp"
#include "agent/merge.hpp"
#include "rt/base/error.hpp"

namespace corbel::agent {
namespace {

std::string expanded(std::string_view list) {
  std::string all;
  for (const address& each : parse_addresses(list, "--agent")) all += (all.empty() ? "" : " ") + each.text();
  return all;
}

TEST(addresses, slurms_forms_ports_and_sockets) {
  EXPECT_EQ(expanded("node[08-10,3], login"), "node08 node09 node10 node3 login");
  EXPECT_EQ(expanded("r[1-2]n[9-10].x:80"), "r1n9.x:80 r1n10.x:80 r2n9.x:80 r2n10.x:80");
  EXPECT_EQ(expanded("a,a:7479,[::1]:5,[::1],:6,7"), "a [::1]:5 [::1] localhost:6 localhost:7");
  EXPECT_EQ(expanded("unix:/a[1],/b/c,unix:///d"), "/a[1] /b/c /d");
}

TEST(addresses, what_is_wrong_is_refused) {
  for (const char* list : {"", "a,,b", "n[1-", "n[]", "n[2-1]", "n[a]", "n]", "a:b", "a:65536", "a b", "::1", "[::1",
                           "unix:", "n[0-18446744073709551615]", "a[1-200]b[1-200]", "\x1b"}) {
    EXPECT_THROW(expanded(list), rt::failure) << list;
  }
}

TEST(addresses, more_than_the_limit_are_refused_with_its_figure) {
  EXPECT_EQ(parse_addresses("n[1-16384]", "--agent").size(), 16384U);
  for (const char* list : {"n[1-16385]", "n[1-16384],one-more", "a[1-129]b[1-128]"}) {
    EXPECT_THAT([&] { return expanded(list); }, testing::ThrowsMessage<rt::failure>(testing::HasSubstr("16,384")));
  }
}

job_report part_with(process one) {
  job_report part;
  part.about = {"id", "program", "ada", one.state, 3, 5, 9, std::nullopt, "", {one}};
  part.live = {{"a.cpp", 1, "", 1, 100, {one.locale}}};
  part.by_site = {{"a.cpp", 2, "", "get", {1, 8, 1, 8}}};
  part.growing = {10.0 + one.locale, {{"a.cpp", 1, "", 100, 5, 60.0 - one.locale}}, {}};
  return part;
}

TEST(merging, rows_are_summed_and_a_host_that_is_named_twice_counts_once) {
  const job_report sum = merge({part_with({.locale = 2}), part_with({.locale = 0}), part_with({.locale = 2})});
  EXPECT_THAT(sum.live, testing::ElementsAre(rt::telemetry::leak{"a.cpp", 1, "", 2, 200, {0, 2}}));
  EXPECT_THAT(sum.by_site.at(0).sent, testing::FieldsAre(2U, 16U, 2, 16));
  EXPECT_THAT(sum.growing.sites.at(0), testing::FieldsAre("a.cpp", 1U, "", 200U, 10, 58));
  EXPECT_EQ(sum.growing.seconds, 10);
  EXPECT_EQ(sum.about.processes.at(0).locale, 0);
}

TEST(merging, a_host_that_only_found_its_locales_dead_does_not_date_the_end) {
  job_report found_dead = part_with({.locale = 0, .state = run_state::killed});
  found_dead.about.ended = 1000;
  const job_report crashed = part_with({.locale = 1, .state = run_state::killed, .signal = 11});
  EXPECT_EQ(merge({found_dead, crashed}).about.ended, crashed.about.ended);
  EXPECT_EQ(merge({crashed, found_dead}).about.ended, crashed.about.ended);
}

TEST(merging, the_end_is_blamed_on_the_first_cause) {
  const process killed{.locale = 0, .state = run_state::killed};
  const auto end_with = [&](const process& other) { return merge({part_with(killed), part_with(other)}).about; };
  EXPECT_EQ(end_with({.locale = 1}).state, run_state::running);
  EXPECT_EQ(end_with({.locale = 1, .state = run_state::killed, .signal = 11}).exit_status, 139);
  EXPECT_EQ(end_with({.locale = 1, .state = run_state::failed, .exit_status = 3}).exit_status, 3);
  const job followed = end_with({.locale = 1, .state = run_state::failed, .cause = "locale 0 has died"});
  EXPECT_EQ(followed.state, run_state::killed);
  EXPECT_EQ(followed.ending, "locale 0 has died");
}

}  // namespace
}  // namespace corbel::agent
