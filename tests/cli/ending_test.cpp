// How a job ends: its status, its one message, and what is left behind.
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "cli/launch/descendants.hpp"
#include "cli/launch/verdict.hpp"
#include "rt/telemetry/page_reader.hpp"
#include "tests/cli/support.hpp"

namespace corbel::test {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::StartsWith;
using testing::Truly;

TEST(ending, a_clean_job_says_nothing) {
  for (const int locales : {1, 2, 5}) {
    const outcome result = run(scripted(locales, "join gather gather=1000000 gather finish"));
    EXPECT_THAT(result, ends_with(0, ""));
    EXPECT_EQ(result.out, "");
  }
}

// Whether there are pages, and each is dead and has the job's status and a cause.
bool pages_tell_of(int status, const child& job) {
  const std::vector<std::string> paths = rt::telemetry::list_pages(job.run_dir());
  return !paths.empty() && std::ranges::all_of(paths, [&](const std::string& path) {
    const rt::telemetry::page_file page = rt::telemetry::open_page_file(path).value();
    const rt::telemetry::page_summary summary = rt::telemetry::read_summary(page);
    return !page.is_alive && summary.job_status == status && summary.cause.find("killed") != std::string::npos;
  });
}

TEST(ending, the_status_is_the_lowest_failing_locales_and_23_only_after_success) {
  EXPECT_THAT(run(scripted(4, "join gather finish 1:exit=7 3:exit=9")), ends_with(7, ""));
  EXPECT_THAT(run(scripted(3, "join gather 0:finish=1 0:exit finish")), ends_with(23, ""));
  EXPECT_THAT(run(scripted(3, "join gather 0:finish=1 0:exit finish exit=4")), ends_with(4, ""));
  EXPECT_THAT(run(scripted(1, "join finish=1")), ends_with(23, ""));
  EXPECT_THAT(run(scripted(1, "join")), ends_with(0, ""));
}

TEST(ending, copies_of_a_program_that_is_not_corbels_do_not_end_each_other) {
  child job(job_of_shells(2, "if [ -p /dev/stdin ]; then read; echo survived; else echo $$; exit 3; fi"));
  const std::string other = job.read_line();
  ASSERT_TRUE(eventually([&] { return !std::filesystem::exists("/proc/" + other); }));
  const outcome result = job.wait();
  EXPECT_THAT(result, ends_with(3, ""));
  EXPECT_EQ(result.out, "survived\n");
}

TEST(ending, a_death_is_named_once_and_ends_the_others_even_if_they_ignore_sigterm) {
  for (const char* locale : {"0", "2"}) {
    child job(scripted(4, std::string("join page pid ignore=15 gather ") + locale + ":raise=9 hang"));
    const outcome result = job.wait();
    EXPECT_THAT(result, ends_with(137, std::string("corbel: locale ") + locale +
                                           " was killed by signal 9 (SIGKILL, Killed)\n"));
    EXPECT_THAT(split(result.out), testing::AllOf(testing::SizeIs(4), Each(Truly(has_ended))));
    EXPECT_TRUE(pages_tell_of(137, job));
  }
}

TEST(ending, files_that_a_killed_locale_was_writing_are_removed) {
  child job(scripted(1, "join page pid read raise=9"));
  job.read_line();
  const std::string page = rt::telemetry::list_pages(job.run_dir()).at(0);
  const std::string stem = job.run_dir() + "/" + std::string(rt::telemetry::job_of_page(page).value());
  const texts own{stem + ".1.77.page.new", page + ".tasks.new"};
  const texts others{stem + "0.1.77.page.new", stem + ".history.new"};
  for (const texts& paths : {own, others}) {
    for (const std::string& path : paths) ASSERT_TRUE(std::ofstream(path)) << path;
  }
  job.write("\n");
  EXPECT_EQ(job.wait().status, 137);
  for (const std::string& path : own) EXPECT_FALSE(std::filesystem::exists(path)) << path;
  for (const std::string& path : others) EXPECT_TRUE(std::filesystem::exists(path)) << path;
}

TEST(ending, the_others_get_sigterm_first_and_their_last_words_come_before_the_message) {
  const outcome result = run(job_of_shells(2, R"(trap 'printf bye >&2; exit 5' TERM
      [ $($scripted join locale gather finish) = 1 ] && kill -USR1 $$
      sleep 1000 & wait)"));
  EXPECT_THAT(result, ends_with(128 + SIGUSR1, StartsWith("bye\ncorbel: locale 1 was killed by signal")));
}

TEST(ending, a_locale_that_exits_early_fails_the_job_even_with_0) {
  EXPECT_THAT(run(scripted(3, "join gather 1:exit=6 hang")),
              ends_with(6, "corbel: locale 1 exited with status 6 without calling corbel_finalize\n"));
  EXPECT_THAT(run(scripted(3, "join 2:exit=0 gather")),
              ends_with(1, StartsWith("corbel: locale 2 exited with status 0")));
  EXPECT_THAT(run(scripted(2, "join 1:finish 1:exit gather")), ends_with(1, HasSubstr("waiting for it")));
}

TEST(ending, a_locale_that_never_joins_does_not_leave_the_others_waiting) {
  EXPECT_THAT(run(job_of_shells(3, "[ -p /dev/stdin ] || exec $scripted join gather")),
              ends_with(1, StartsWith("corbel: locale 0 exited with status 0 without calling corbel_init")));
}

TEST(ending, a_program_that_vanishes_while_its_process_lives_on_ends_the_job) {
  const auto names_locale_1 = ends_with(1, HasSubstr("corbel: locale 1 left the job"));
  EXPECT_THAT(run(scripted(2, "join gather 1:detach hang")), names_locale_1);
  EXPECT_THAT(run(job_of_shells(2, "$scripted join gather 1:raise=9 hang; sleep 1000")), names_locale_1);
}

TEST(ending, a_second_program_under_one_wrapper_is_refused) {
  EXPECT_THAT(run(job_of_shells(1, "$scripted join finish && $scripted join")),
              ends_with(1, HasSubstr("already joined")));
}

TEST(ending, a_locale_that_breaks_the_protocol_is_named) {
  const auto after = [](const std::string& bytes) {
    return run(job_of_shells(1, "printf '" + bytes + "' >&${CORBEL_LAUNCHER%:*}; exec sleep 1000"));
  };
  EXPECT_THAT(after("some stray text"), ends_with(1, HasSubstr("locale 0: the launcher's socket carried bytes")));
  EXPECT_THAT(after(R"(\4\0\0\0\0\0\0\0)"), ends_with(1, HasSubstr("out of turn")));
  EXPECT_THAT(after(R"(\1\0\0\0\4\0\0\0\77\0\0\0)"), ends_with(1, HasSubstr("speaks launch protocol 63")));
}

TEST(ending, the_first_cause_is_blamed_even_if_a_follower_is_seen_first) {
  const auto blamed = [](const std::vector<int>& statuses_as_seen) {
    std::vector<cli::locale_record> locales;
    for (const int status : statuses_as_seen) {
      cli::locale_record& record = locales.emplace_back();
      record.reached = cli::stage::joined;
      record.left_at = rt::clock::time_point(std::chrono::seconds(locales.size()));
      record.wait_status = status;
    }
    return cli::first_cause(locales);
  };
  EXPECT_EQ(blamed({W_EXITCODE(1, 0), SIGABRT, SIGSEGV}), 2U);
  EXPECT_EQ(blamed({SIGABRT, W_EXITCODE(3, 0)}), 1U);
  EXPECT_EQ(blamed({SIGABRT, W_EXITCODE(1, 0)}), 0U);
  EXPECT_EQ(blamed({W_EXITCODE(3, 0), SIGSEGV}), 0U);
}

TEST(signals, each_reaches_every_locale_once_whether_sent_to_the_launcher_or_its_group) {
  child job(scripted(3, "signals"));
  EXPECT_EQ(read_lines(job, 3), texts(3, "ready"));
  for (const int number : {SIGHUP, SIGINT, SIGQUIT, SIGUSR1}) {
    for (const pid_t target : {job.pid(), -job.pid()}) {
      ::kill(target, number);
      EXPECT_EQ(read_lines(job, 3), texts(3, ::sigabbrev_np(number)));
    }
  }
  job.signal(SIGUSR2);
  const outcome result = job.wait();
  EXPECT_THAT(result, ends_with(0, ""));
  EXPECT_EQ(result.out, "");
}

TEST(signals, sigterm_ends_the_job) {
  child job(scripted(3, "join gather pid hang"));
  const texts pids = read_lines(job, 3);
  job.signal(SIGTERM);
  EXPECT_THAT(job.wait(), ends_with(143, testing::MatchesRegex("corbel: locale . was killed by signal 15[^\n]*\n")));
  EXPECT_THAT(pids, Each(Truly(has_ended)));
}

// Starts a descendant that has left the session and lost its parent, and that ignores SIGTERM and holds the output.
constexpr const char* start_daemon = R"((trap '' TERM; setsid sleep 1000 & echo $!); )";

TEST(cleanup, descendants_do_not_outlive_a_clean_job) {
  const outcome result = run(job_of_shells(2, start_daemon));
  EXPECT_THAT(result, ends_with(0, ""));
  EXPECT_THAT(split(result.out), testing::AllOf(testing::SizeIs(2), Each(Truly(has_ended))));
}

TEST(cleanup, nothing_outlives_a_sigkill_to_the_launcher_or_to_its_group) {
  for (const bool terminal : {false, true}) {
    for (const int sign : {1, -1}) {
      command plan = job_of_shells(2, std::string(start_daemon) + "exec $scripted ignore=1 join page gather pid hang");
      plan.terminal = terminal;
      child job(plan);
      const texts pids = read_lines(job, 4);
      EXPECT_FALSE(std::filesystem::is_empty(job.run_dir()));
      ::kill(sign * job.pid(), SIGKILL);
      EXPECT_THAT(job.wait(), ends_with(137, HasSubstr("`corbel run` was killed")));
      EXPECT_THAT(pids, Each(Truly(has_ended)));
      EXPECT_TRUE(pages_tell_of(137, job));
    }
  }
}

TEST(cleanup, a_sigkill_shows_before_its_target_is_waited_for) {
  child running(shell("echo ready; read -r line"));
  running.read_line();
  EXPECT_FALSE(cli::has_been_killed(running.pid()));
  running.signal(SIGKILL);
  EXPECT_TRUE(cli::has_been_killed(running.pid()));
}

TEST(cleanup, nothing_outlives_a_sigkill_to_the_supervisor) {
  child job(job_of_shells(1, std::string(start_daemon) + "exec $scripted join page pid parent hang"));
  const texts pids = read_lines(job, 3);
  ::kill(std::stoi(pids.back()), SIGKILL);
  EXPECT_THAT(job.wait(), ends_with(137, HasSubstr("supervisor was killed")));
  EXPECT_THAT(pids, Each(Truly(has_ended)));
  EXPECT_TRUE(pages_tell_of(137, job));
}

TEST(cleanup, spares_a_child_that_the_shell_left_to_the_launcher) {
  EXPECT_EQ(run(shell("exec $corbel run -n 2 echo hi > >(wc -l)")).out, "2\n");
  EXPECT_EQ(run(shell("exec $corbel run bash -c 'echo hi; kill -KILL $PPID' > >(wc -l)")).out, "1\n");
}

}  // namespace
}  // namespace corbel::test
