// Real jobs under --profile, against what their programs say they did.

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>
#include <sstream>

#include "cli/report/blame.hpp"
#include "rt/profile/profile_file.hpp"
#include "tests/support/process.hpp"

namespace corbel::rt::profile {
namespace {

using testing::Contains, testing::HasSubstr, testing::IsEmpty;
using words = std::vector<std::string>;

// What the profiler promises.
constexpr double two_points = 0.02;

test::outcome run_profiled(const std::string& path, const words& options, const std::string& program) {
  words command{CORBEL_COMMAND, "run", "--fail-on-leak", "--profile", path};
  command.insert(command.end(), options.begin(), options.end());
  command.insert(command.end(), {CORBEL_TEST_BIN "/profiled", program});
  return test::run({command});
}

struct profiled_job {
  profiled_job(const words& options, const std::string& program) {
    const test::scratch_dir folder;
    const test::outcome ended = run_profiled(folder.path() + "/p.json", options, program);
    EXPECT_EQ(ended.status, 0) << ended.err;
    taken = load(folder.path() + "/p.json");
    EXPECT_THAT(taken.flaws, IsEmpty());
    std::istringstream lines(ended.out);
    std::string name;
    for (double length = 0; lines >> name >> length; all_seconds += length) seconds[name] += length;
  }

  // Outermost first.
  [[nodiscard]] std::vector<frame> calls_of(const sample& of) const {
    std::vector<frame> calls;
    for (row at = of.stack; at != none; at = taken.stacks[at].outer) {
      calls.insert(calls.begin(), taken.frames[taken.stacks[at].frame]);
    }
    return calls;
  }

  [[nodiscard]] bool is_in(const sample& of, const std::string& function) const {
    return std::ranges::any_of(calls_of(of), [&](const frame& each) { return is_function(each, function); });
  }

  static bool is_function(const frame& call, const std::string& name) {
    const std::size_t at = call.function.find("::" + name + "(");
    return call.function == name || (at != std::string::npos && call.function.find("lambda") == std::string::npos);
  }

  // The program's innermost line.
  [[nodiscard]] std::uint32_t line_of(const sample& of) const {
    std::uint32_t line = 0;
    for (const frame& each : calls_of(of)) line = each.file.ends_with("profiled.cpp") ? each.line : line;
    return line;
  }

  template <class Predicate>
  [[nodiscard]] double seconds_where(Predicate holds, std::uint64_t sample::* measure = &sample::ticks) const {
    std::uint64_t ticks = 0;
    for (const sample& each : taken.samples) ticks += holds(each) ? each.*measure : 0;
    return in_seconds(ticks);
  }
  [[nodiscard]] double in_seconds(std::uint64_t ticks) const {
    return static_cast<double>(ticks * taken.tick_ns) / 1e9;
  }

  // "get table", or "barrier".
  [[nodiscard]] std::string statement_of(const sample& of) const {
    if (of.nest == none) return "";
    const statement& own = taken.statements[taken.nests[of.nest].statement];
    std::string text(statement_kind_names[static_cast<std::size_t>(own.kind)]);
    for (const auto& variables : {own.writes, own.reads}) {
      for (const row each : variables) text += " " + taken.variables[each].name;
    }
    return text;
  }

  void expect_blame(const std::string& name, double inclusive, double exclusive) const {
    const std::vector all = cli::report::blame_by_variable(taken);
    const auto found = std::ranges::find(all, name, [&](const auto& of) { return taken.variables[of.variable].name; });
    ASSERT_NE(found, all.end()) << name;
    EXPECT_NEAR(in_seconds(found->inclusive) / all_seconds, inclusive / all_seconds, two_points) << name;
    EXPECT_NEAR(in_seconds(found->exclusive) / all_seconds, exclusive / all_seconds, two_points) << name;
  }

  profile taken;
  std::map<std::string, double> seconds;
  double all_seconds = 0;
};

std::uint32_t line_marked(const std::string& mark) {
  std::ifstream source(CORBEL_PROFILED_SOURCE);
  std::uint32_t number = 1;
  for (std::string line; std::getline(source, line) && !line.ends_with("// line: " + mark);) ++number;
  return number;
}

TEST(recording, each_function_gets_its_share) {
  const profiled_job job({"--workers", "2"}, "shares");
  for (const auto& [name, length] : job.seconds) {
    const double sampled = job.seconds_where([&, &wanted = name](const sample& each) {
      return each.doing == state::computing && job.is_in(each, wanted) && job.is_in(each, "main");
    });
    EXPECT_NEAR(sampled / job.all_seconds, length / job.all_seconds, two_points) << name;
  }
  EXPECT_EQ(job.seconds.size(), 3);
  const auto is_unused_worker = [](const sample& each) { return each.worker == 1 && each.doing == state::idle; };
  EXPECT_NEAR(job.seconds_where(is_unused_worker), static_cast<double>(job.taken.length_ns) / 1e9, 0.01);
}

class on_transport : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(recording, on_transport, testing::Values("auto", "ofi"),
                         [](const auto& given) { return given.param; });

TEST_P(on_transport, a_stack_goes_through_tasks_and_locales_to_main) {
  const profiled_job job({"-n", "5", "--workers", "2", "--transport", GetParam(), "--leaks", "stacks"}, "chain");
  const words chain{"main", "chain", "on_every_locale", "on_last_locale", "innermost"};
  for (const sample& each : job.taken.samples) {
    if (!job.is_in(each, "innermost")) continue;
    words found;
    for (const frame& call : job.calls_of(each)) {
      const auto known = std::ranges::find_if(chain, [&](const auto& name) { return job.is_function(call, name); });
      if (known != chain.end() && !call.is_runtime) found.push_back(*known);
    }
    EXPECT_EQ(found, chain);
    EXPECT_EQ(each.locale, 4);
  }
  EXPECT_GT(job.seconds_where([&](const sample& each) { return job.is_in(each, "innermost"); }), job.all_seconds / 2);
}

TEST_P(on_transport, a_sample_has_the_state_line_and_variable_of_what_it_does) {
  const profiled_job job({"-n", "2", "--workers", "1", "--transport", GetParam()}, "states");
  const auto time_in = [&](state doing, const std::string& what, const std::string& mark) {
    return job.seconds_where([&](const sample& each) {
      return each.locale == 0 && each.doing == doing && job.statement_of(each).ends_with(what) &&
             (mark.empty() || job.line_of(each) == line_marked(mark));
    });
  };
  // The rest of each stretch is its own loop. A preemption may put many ticks there, so these only ask for some.
  constexpr double some = 0.02;
  EXPECT_GT(time_in(state::communication, "get table", "get"), some);
  EXPECT_GT(time_in(state::communication, "put log", "put"), some);
  EXPECT_GT(time_in(state::communication, "atomic log", "atomic"), some);
  EXPECT_EQ(time_in(state::communication, "atomic log", "atomic"), time_in(state::communication, "", "atomic"));
  EXPECT_GT(time_in(state::allocating, "", "allocate"), some);
  EXPECT_GT(time_in(state::allocating, "", "malloc"), some);
  EXPECT_GT(time_in(state::allocating, "creation scratch", ""), some);
  EXPECT_GT(time_in(state::synchronisation, "barrier", "barrier"), some);
  EXPECT_EQ(time_in(state::allocating, "", "put") + time_in(state::communication, "", "malloc"), 0);

  // Two tasks are blocked at once. They share the worker's time, and the rest of theirs is overlapped.
  for (const std::string mark : {"sleep", "latch"}) {
    const auto is_there = [&](const sample& each) {
      return each.doing == state::synchronisation && job.line_of(each) == line_marked(mark);
    };
    EXPECT_GT(job.seconds_where(is_there) + job.seconds_where(is_there, &sample::overlapped_ticks), some) << mark;
  }
  for (const sample& each : job.taken.samples) {
    if (job.statement_of(each) != "barrier" || each.locale != 0) continue;
    ASSERT_NE(each.follows, none);
    EXPECT_EQ(job.taken.statements[each.follows].line, line_marked("uneven"));
  }
  EXPECT_THAT(job.taken.by_site, Contains(testing::Field(&telemetry::site_traffic::array, "table")));

  // A loop over a const sparse array only reads it.
  const auto reader = std::ranges::find(job.taken.statements, line_marked("reader"), &statement::line);
  ASSERT_NE(reader, job.taken.statements.end());
  EXPECT_THAT(reader->writes, IsEmpty());
  EXPECT_EQ(reader->reads.size(), 1U);
  // A serial loop over local_indices() is no statement.
  for (const statement& each : job.taken.statements) EXPECT_FALSE(each.kind == statement_kind::loop && each.line == 0);
}

TEST(recording, marked_scalars_are_blamed_along_their_dependences) {
  profiled_job job({"--workers", "1"}, "scalars");
  auto& of = job.seconds;
  job.expect_blame("a", of["a"], of["a"]);
  job.expect_blame("b", of["a"] + of["b"] + of["i"], of["b"]);
  job.expect_blame("c", job.all_seconds, of["c"]);
  job.expect_blame("i", of["i"], of["i"]);
}

TEST(recording, a_callee_that_writes_its_argument_is_blamed_on_that_and_on_the_result) {
  profiled_job job({"-n", "2", "--workers", "1", "--profile-rate", "4999"}, "side-effects");
  job.expect_blame("B", job.seconds["B"], job.seconds["B"]);
  job.expect_blame("C", job.seconds["C"], job.seconds["C"]);
  const std::vector all = cli::report::blame_by_variable(job.taken);
  const auto a = std::ranges::find(all, "A", [&](const auto& of) { return job.taken.variables[of.variable].name; });
  ASSERT_NE(a, all.end());
  EXPECT_GT(job.in_seconds(a->inclusive) / job.all_seconds, 1 - two_points);
}

TEST(recording, a_statement_can_be_marked_in_c) {
  const profiled_job job({}, "c");
  EXPECT_THAT(job.taken.variables,
              testing::UnorderedElementsAre(variable{"total", "sum.chpl", 3}, variable{"step", "sum.chpl", 2}));
  EXPECT_GT(job.seconds_where([&](const sample& each) { return job.statement_of(each) == "region total step"; }), 0.09);
}

TEST(recording, a_recursion_through_tasks_has_few_stacks) {
  for (const std::string locales : {"1", "3"}) {
    const profiled_job job({"-n", locales, "--workers", "2"}, "recursion");
    // The program's own lines, from main inwards.
    std::set<std::vector<std::uint32_t>> paths;
    for (const sample& each : job.taken.samples) {
      if (!job.is_in(each, "fibonacci")) continue;
      EXPECT_TRUE(job.is_in(each, "main"));
      std::vector<std::uint32_t> path;
      for (const frame& call : job.calls_of(each)) {
        if (job.is_function(call, "fibonacci") && !call.inlined) path.push_back(call.line);
      }
      EXPECT_LE(path.size(), 10);
      paths.insert(path);
    }
    EXPECT_THAT(paths.size(), testing::AllOf(testing::Gt(1), testing::Lt(60)));
  }
}

TEST(recording, a_function_that_calls_itself_from_many_places_has_few_stacks) {
  const profiled_job job({"--workers", "1"}, "orders");
  const auto is_inside = [&](const sample& each) { return job.is_in(each, "interpret"); };
  EXPECT_GT(job.seconds_where(is_inside), 0.1);
  EXPECT_LT(std::ranges::count_if(job.taken.samples, is_inside), 20);
}

TEST(recording, a_deep_stack_reaches_main) {
  const profiled_job job({"--workers", "1"}, "deep");
  const auto is_whole = [&](const sample& each) { return job.is_in(each, "innermost") && job.is_in(each, "main"); };
  EXPECT_GT(job.seconds_where(is_whole), 0.9 * job.all_seconds);
}

TEST(recording, a_statement_that_is_never_ended_ends_with_the_one_around_it) {
  profiled_job job({"--workers", "1"}, "unended");
  job.expect_blame("outer", job.seconds["outer"], job.seconds["outer"]);
}

TEST(recording, a_sample_takes_no_lock_of_the_unwinder_and_no_stack_of_the_program) {
  for (const char* program : {"jit", "signal-stack"}) {
    EXPECT_THAT(profiled_job({"--workers", "1"}, program).taken.samples, testing::Not(IsEmpty())) << program;
  }
}

TEST(recording, the_launcher_guards_the_program_and_misses_a_profile) {
  const test::scratch_dir folder;
  const std::string script = folder.write("program", "#!/bin/sh\n");
  std::filesystem::permissions(script, std::filesystem::perms::owner_all);
  EXPECT_EQ(test::run({{CORBEL_COMMAND, "run", "--profile", script, script}}).status, 2);
  EXPECT_THAT(test::run({{CORBEL_COMMAND, "run", "--profile", folder.path() + "/p.json", script}}).err,
              HasSubstr("p.json is not written"));
}

TEST(recording, samples_do_not_cut_the_programs_sleeps_short) {
  const profiled_job job({"--workers", "1"}, "sleeps");
  EXPECT_NEAR(job.seconds_where([&](const sample& each) {
    return each.doing == state::synchronisation && job.is_in(each, "sleeps");
  }) / job.all_seconds,
              1, 0.1);
}

TEST(recording, samples_amid_switches_and_exceptions_do_no_harm) {
  const profiled_job job({"--workers", "2", "--profile-rate", "10000", "--stack-size", "64K"}, "storm");
  EXPECT_GT(job.seconds_where([&](const sample& each) { return job.is_in(each, "storm"); }), 0.1);
}

TEST(recording, a_timeline_has_tasks_statements_and_messages_only_on_request) {
  EXPECT_THAT(profiled_job({"-n", "2"}, "side-effects").taken.events.events, IsEmpty());
  const profiled_job job({"-n", "2", "--workers", "1", "--profile-timeline"}, "side-effects");
  std::map<std::pair<event_kind, int>, int> counts;
  for (const event& each : job.taken.events.events) ++counts[{each.kind, each.peer}];
  EXPECT_GT((counts[{event_kind::task, 0}]), 0);
  EXPECT_GT((counts[{event_kind::statement, -1}]), 120);
  std::uint64_t sent = 0;
  for (const telemetry::peer_traffic& each : job.taken.by_peer) sent += each.count;
  EXPECT_EQ((counts[{event_kind::message, 0}] + counts[{event_kind::message, 1}]), sent);
  EXPECT_EQ(job.taken.events.dropped, 0);
}

TEST(recording, a_file_that_cannot_be_written_is_refused_before_the_program_starts) {
  const test::outcome ended = run_profiled("/no/such/folder/p.json", {}, "shares");
  EXPECT_EQ(ended.status, 2);
  EXPECT_THAT(ended.err, HasSubstr("/no/such/folder/p.json"));
  EXPECT_THAT(ended.out, IsEmpty());
  const test::outcome direct = test::run({{CORBEL_TEST_BIN "/profiled", "shares"}, {{"CORBEL_PROFILE", "/no/p.json"}}});
  EXPECT_NE(direct.status, 0);
  EXPECT_THAT(direct.err, HasSubstr("/no/p.json"));
  EXPECT_THAT(direct.out, IsEmpty());
}

TEST(recording, a_program_that_exits_early_keeps_its_profile_or_is_told) {
  const test::scratch_dir folder;
  const std::string path = folder.path() + "/p.json";
  EXPECT_THAT(run_profiled(path, {"-n", "2"}, "exit").err, HasSubstr("p.json is not written"));
  EXPECT_FALSE(std::filesystem::exists(path));
  run_profiled(path, {}, "exit");
  EXPECT_THAT(load(path).frames, Contains(testing::Field(&frame::function, HasSubstr("innermost"))));
}

TEST(recording, tasks_that_exit_at_once_leave_a_profile) {
  for (const char* workers : {"2", "12"}) {
    const profiled_job job({"--workers", workers}, "exits");
    EXPECT_THAT(job.taken.frames, Contains(testing::Field(&frame::function, HasSubstr("innermost")))) << workers;
  }
}

}  // namespace
}  // namespace corbel::rt::profile
