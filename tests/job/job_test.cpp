// A job from start to end, as a user sees it: the examples, the report and the exit status.
#include <gmock/gmock.h>

#include <csignal>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "rt/base/file.hpp"
#include "tests/support/process.hpp"

namespace corbel::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;
using words = std::vector<std::string>;

const std::string scenarios = CORBEL_TEST_BIN "/job_scenarios";

outcome launch(words arguments) {
  arguments.insert(arguments.begin(), {CORBEL_COMMAND, "run"});
  return run({arguments});
}

json report_of(words arguments) {
  const scratch_dir scratch;
  const std::string path = scratch.path() + "/report.json";
  arguments.insert(arguments.begin(), {"--report", path});
  const outcome ended = launch(arguments);
  EXPECT_EQ(ended.status, 0) << ended.err;
  return json::parse(rt::read_file(path).value());
}

class EveryShape : public testing::TestWithParam<std::tuple<int, std::string>> {
 protected:
  static int locales() { return std::get<0>(GetParam()); }
  static words shaped(const words& rest) {
    words all{"-n", std::to_string(locales()), "--transport", std::get<1>(GetParam())};
    all.insert(all.end(), rest.begin(), rest.end());
    return all;
  }
};

INSTANTIATE_TEST_SUITE_P(Job, EveryShape, testing::Combine(testing::Values(1, 2, 5), testing::Values("auto", "ofi")),
                         [](const auto& shape) {
                           return std::to_string(std::get<0>(shape.param)) + std::get<1>(shape.param);
                         });

TEST_P(EveryShape, CleanExamplesPrintTheirResultAndNothingElse) {
  for (const auto& [program, result] : {std::pair{"/triad", "7e+06\n"},
                                        {"/primes", "78498 primes below 1000000\n"},
                                        {"/cg", "1024 unknowns: the solution is right\n"},
                                        {"/bfs", "4096 vertices, 4 levels: the tree is right\n"},
                                        {"/spmv", "40000 rows, 199200 entries: the product is right\n"}}) {
    const outcome ended = launch(shaped({"--fail-on-leak", EXAMPLES_BIN + std::string(program)}));
    EXPECT_EQ(ended.status, 0);
    EXPECT_EQ(ended.out, result);
    EXPECT_EQ(ended.err, "");
  }
}

TEST_P(EveryShape, TheFaultyAndTheFixedMeshHaveOneResult) {
  for (const std::string program : {"/mesh", "/mesh_fixed"}) {
    // Enough steps for the conductivity to change once.
    const outcome ended = launch(shaped({"--fail-on-leak", EXAMPLES_BIN + program, "510"}));
    EXPECT_EQ(ended.status, 0);
    EXPECT_THAT(ended.out,
                testing::StartsWith("1024 nodes, 510 steps: the hottest has 75.5661, which matches the serial"));
    EXPECT_EQ(ended.err, "");
  }
}

TEST_P(EveryShape, HeatMatchesTheSerialResultAndLeaksOneBlock) {
  const json leaks = report_of(shaped({EXAMPLES_BIN "/heat"})).at("leaks");
  ASSERT_EQ(leaks.size(), 1U);
  EXPECT_EQ(leaks[0].at("file"), "examples/heat.cpp");
  EXPECT_EQ(leaks[0].at("bytes"), 1000);
  EXPECT_EQ(leaks[0].at("locales"), json::array({locales() - 1}));
}

TEST_P(EveryShape, AnUncaughtExceptionIsPrintedWithItsLocale) {
  const outcome ended = launch(shaped({scenarios, "throw"}));
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.err, AllOf(HasSubstr("uncaught exception"), HasSubstr("no luck")));
}

TEST(Report, MergesLeaksBySiteLargestFirst) {
  const json report = report_of({"-n", "4", scenarios, "leak"});
  EXPECT_EQ(report.at("locales"), 4);
  EXPECT_EQ(report.at("leaks"), json::parse(R"([
      {"file": "first.cpp", "line": 7, "name": "table", "blocks": 1, "bytes": 5000, "locales": [0]},
      {"file": "every.cpp", "line": 41, "name": "", "blocks": 3, "bytes": 3000, "locales": [1, 2, 3]}])"));
}

TEST(Report, NamesALeakedArray) {
  const json leak = report_of({"-n", "2", scenarios, "leak-array"}).at("leaks").at(0);
  EXPECT_EQ(leak.at("name"), "grid");
  EXPECT_EQ(leak.at("bytes"), 800);
}

TEST(Report, CountsAnArraysRemoteAccessesAndOneSpawnForALoop) {
  for (const char* const transport : {"auto", "ofi"}) {
    std::map<int, json> by_line;
    const json report = report_of({"-n", "2", "--transport", transport, scenarios, "traffic"});
    for (const json& row : report.at("comm").at("by_site")) {
      if (row.at("file") == "heat.cpp") by_line[row.at("line")].push_back(row);
    }
    EXPECT_EQ(
        by_line[57],
        json::parse(R"([{"file": "heat.cpp", "line": 57, "array": "grid", "op": "get", "count": 10, "bytes": 80}])"));
    ASSERT_EQ(by_line[60].size(), 1U);
    EXPECT_EQ(by_line[60][0].at("op"), "spawn");
    EXPECT_EQ(by_line[60][0].at("count"), 1);
  }
}

TEST(Report, ThatCannotBeWrittenFailsBeforeTheProgramRuns) {
  const outcome ended = run({{scenarios, "locales"}, {{"CORBEL_REPORT", "/no/such/folder/report.json"}}});
  EXPECT_EQ(ended.status, 1);
  EXPECT_EQ(ended.out, "");
  EXPECT_THAT(ended.err, HasSubstr("/no/such/folder/report.json"));
}

TEST(ExitStatus, Is23ForALeakOnlyIfAskedForAndTheProgramSucceeded) {
  const outcome told = launch({"-n", "3", scenarios, "leak"});
  EXPECT_EQ(told.status, 0);
  EXPECT_THAT(told.err, AllOf(HasSubstr("first.cpp:7"), HasSubstr("every.cpp:41")));
  EXPECT_EQ(launch({"-n", "3", "--fail-on-leak", scenarios, "leak"}).status, 23);
  EXPECT_EQ(launch({"-n", "3", "--fail-on-leak", scenarios, "leak-and-fail"}).status, 5);
  EXPECT_EQ(launch({"-n", "3", "--leaks", "off", scenarios, "leak"}).err, "");
  for (const char* const style : {"leak", "c-style"}) {
    EXPECT_EQ(run({{scenarios, style}, {{"CORBEL_FAIL_ON_LEAK", "1"}}}).status, 23);
  }
}

TEST(Start, RefusesABadVariableByName) {
  const outcome ended = run({{scenarios, "locales"}, {{"CORBEL_WORKERS", "many"}}});
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.err, AllOf(HasSubstr("CORBEL_WORKERS"), HasSubstr("many")));
}

TEST(Start, SaysWhyACallComesAtTheWrongTime) {
  EXPECT_THAT(run({{scenarios, "c-style"}}).out,
              AllOf(HasSubstr("before Corbel was started"), HasSubstr("no option named \"wrokers\""),
                    HasSubstr("workers 3\n"), HasSubstr("after Corbel was stopped")));
  EXPECT_THAT(run({{scenarios, "c-style"}, {{"CORBEL_WORKERS", "2"}}}).out, HasSubstr("workers 2\n"));
  EXPECT_THAT(run({{scenarios, "misuse"}}).out,
              AllOf(HasSubstr("started twice"), HasSubstr("before corbel_init"), HasSubstr("only the main task")));
}

TEST(Array, EndingItsScopeUnderALoopEndsTheJob) {
  const outcome ended = run({{scenarios, "end-scope-under-loop"}});
  EXPECT_EQ(ended.status, 128 + SIGABRT);
  EXPECT_THAT(ended.err, HasSubstr("array \"doomed\" ended while a loop or a transfer was using it"));
}

TEST(Array, MainTasksRunCollectiveLoopsOnManyTeamsAndOneAloneIsStillRefused) {
  const outcome ended = launch({"-n", "2", "--workers", "1", "--leaks", "off", scenarios, "main-tasks"});
  EXPECT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(ended.out, AllOf(testing::StartsWith("45000\n"), HasSubstr("every member's right task"),
                               testing::Not(HasSubstr("it ran"))));
}

TEST(Child, OfAForkCannotTouchItsParentsHeapOrJob) {
  const outcome ended = launch({"-n", "2", "--fail-on-leak", scenarios, "fork"});
  EXPECT_EQ(ended.status, 0) << ended.err;
  EXPECT_EQ(ended.out, "0 1 1");
}

TEST(Child, ThatIsAProgramIsAJobOfItsOwn) { EXPECT_EQ(launch({"-n", "3", scenarios, "descendant"}).out, "1"); }

}  // namespace
}  // namespace corbel::test
