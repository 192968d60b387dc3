// An agent on each of three hosts, and one job under mpirun across them.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>
#include <list>
#include <nlohmann/json.hpp>

#include "tests/comm/hosts/cluster.hpp"

namespace corbel::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class agents : public cluster {
 protected:
  // As on real hosts, each has a run directory of its own.
  void start(const std::string& layout, const char* program = "lively_job") {
    ASSERT_EQ(corbel({"keys"}).status, 0);
    for (const char host : {'a', 'b', 'c'}) {
      child& agent = agents_.emplace_back(
          command{{"nsenter", fmt::format("--net=/run/{}.net", host), fmt::format("--uts=/run/{}.uts", host),
                   CORBEL_COMMAND, "agent", "--listen", ":7479", "--keys", "/run/keys"},
                  {{"CORBEL_RUN_DIR", fmt::format("/run/jobs-{}", host)}}});
      ASSERT_THAT(agent.read_error_line(), HasSubstr("listens"));
    }
    job.emplace(mpirun(layout, {"sh", "-c", "CORBEL_RUN_DIR=/run/jobs-$(hostname) exec $0",
                                std::string(CORBEL_TEST_BIN "/") + program}));
    ASSERT_EQ(job->read_line(), "ready");
  }

  static outcome corbel(words given) {
    given.insert(given.begin(), CORBEL_COMMAND);
    return run({given, {{"CORBEL_KEYS", "/run/keys"}}});
  }

  static json ask(const std::string& verb, const std::string& hosts) {
    const outcome ended = corbel({verb, "--json", "--timeout", "30", "--agent", hosts});
    EXPECT_EQ(ended.err, "");
    return json::parse(ended.out);
  }

  std::optional<child> job;

 private:
  std::list<child> agents_;
};

TEST_F(agents, their_answers_are_merged_by_job_and_a_silent_host_is_named) {
  start("abcb");
  const json jobs = ask("ps", "10.77.0.[1-3],a").at("jobs");
  ASSERT_EQ(jobs.size(), 1U);
  std::string hosts;
  for (const json& process : jobs[0].at("processes")) hosts += process.at("host").get<std::string>();
  EXPECT_EQ(hosts, "abcb");

  // A newer job on one host does not hide that host's part of the older one.
  child newer({{"nsenter", "--net=/run/c.net", CORBEL_TEST_BIN "/lively_job"}, {{"CORBEL_RUN_DIR", "/run/jobs-c"}}});
  ASSERT_EQ(newer.read_line(), "ready");
  EXPECT_EQ(ask("leaks", "a,b,c").at("locales"), 1);
  newer.wait();
  const json report = ask("comm", "a,b,c");
  EXPECT_EQ(report.at("incomplete"), false);
  EXPECT_THAT(report.at("leaks").dump(), HasSubstr(R"("locales":[0,1,2,3],"name":"grid")"));
  EXPECT_THAT(report.at("comm").at("by_peer").dump(), HasSubstr(R"("from":3,"op":"get","to":0)"));

  shell(
      "on c nft 'add table ip deaf; add chain ip deaf in { type filter hook input priority 0; }; "
      "add rule ip deaf in tcp dport 7479 drop'");
  const outcome partial = corbel({"leaks", "--agent", "a,b,c,a:1"});
  EXPECT_EQ(partial.status, 0);
  EXPECT_THAT(partial.err, HasSubstr("no answer from c: it did not answer in 5 s"));
  EXPECT_THAT(partial.err, HasSubstr("no answer from a:1: no agent listens there"));
  EXPECT_THAT(partial.out, HasSubstr("it has 3 of 4 locales"));
}

TEST_F(agents, a_cycle_of_calls_is_followed_from_host_to_host) {
  start("abc", "hung_job calls");
  json seen;
  while (seen = ask("tasks", "a,b,c,a"), seen.at("findings").empty()) EXPECT_EQ(seen.at("missing"), json::array());
  EXPECT_EQ(seen.at("findings").at(0).at("kind"), "cycle");
  EXPECT_EQ(seen.at("findings").at(0).at("locales"), json({0, 1, 2}));

  const json part = ask("tasks", "a,b");
  EXPECT_EQ(part.at("missing").at(0).at("locales"), json({2}));
  EXPECT_THAT(part.at("findings").dump(), testing::Not(HasSubstr("cycle")));
}

TEST_F(agents, one_profile_is_taken_of_all_hosts_that_answer) {
  start("abcb");
  const auto profile_of = [](const std::string& hosts) {
    const outcome ended =
        corbel({"profile", "--seconds", "0.3", "--timeout", "30", "--agent", hosts, "--output", "/dev/stdout"});
    EXPECT_EQ(ended.status, 0) << ended.err;
    return json::parse(ended.out);
  };
  const json whole = profile_of("a,b,c,a");
  EXPECT_EQ(whole.at("workers").size(), 4U);
  EXPECT_EQ(whole.at("flaws"), json::array());

  const json part = profile_of("a,b,c:1");
  EXPECT_EQ(part.at("workers").at(2), 0);
  EXPECT_NE(part.at("workers").at(3), 0);
  EXPECT_THAT(part.at("flaws").dump(), HasSubstr("no answer from c:1"));
}

TEST_F(agents, they_name_the_locale_that_crashed_and_not_those_that_followed) {
  start("abc");
  job->write("crash\n");
  EXPECT_NE(job->wait().status, 0);
  const json ended = ask("ps", "a,b,c").at("jobs").at(0);
  EXPECT_EQ(ended.at("state"), "killed");
  EXPECT_EQ(ended.at("ending"), "locale 2 was killed by signal 11 (SIGSEGV)");
}

}  // namespace
}  // namespace corbel::test
