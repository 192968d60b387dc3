// A job's input and output, through pipes and on a terminal.
#include <algorithm>
#include <csignal>
#include <random>

#include "cli/launch/line_merger.hpp"
#include "tests/cli/support.hpp"

namespace corbel::test {
namespace {

using testing::HasSubstr;
using testing::UnorderedElementsAre;

TEST(line_merger, keeps_every_line_whole_however_it_is_cut_and_holds_little) {
  constexpr std::size_t limit = 16;
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    texts unsent(3);
    for (std::size_t line = 0; line < 60; ++line) {
      unsent[line % 3] += std::string(1 + random() % (3 * limit), static_cast<char>('a' + line % 3)) + '\n';
    }
    const texts sent = unsent;
    std::string merged;
    cli::line_merger merger(3, limit, [&](std::string_view bytes) { merged += bytes; });
    for (std::size_t added = 0; std::ranges::count(unsent, "") < 3;) {
      const std::size_t source = random() % 3;
      if (unsent[source].empty() || !merger.has_room(source)) continue;
      const std::string piece = unsent[source].substr(0, 1 + random() % 8);
      unsent[source].erase(0, piece.size());
      merger.add(source, piece);
      added += piece.size();
      ASSERT_LE(added - merged.size(), 3 * (limit + 8)) << seed;
    }
    texts got(3);
    for (const std::string& line : split(merged)) got.at(static_cast<std::size_t>(line.at(0) - 'a')) += line + '\n';
    ASSERT_EQ(got, sent) << seed;
  }
}

TEST(line_merger, adds_a_newline_only_between_two_sources) {
  std::string merged;
  cli::line_merger merger(2, 4, [&](std::string_view bytes) { merged += bytes; });
  merger.add(0, "aaaaa");
  merger.add(1, "b\nc");
  EXPECT_TRUE(merger.is_contended());
  EXPECT_EQ(merged, "aaaaa");
  merger.interrupt();
  merger.add(0, "a");
  merger.end(1);
  merger.end(0);
  EXPECT_EQ(merged, "aaaaa\nb\nc\na");
}

TEST(streams, input_goes_to_locale_0_alone) {
  command job = job_of_shells(4, "me=$($scripted join locale finish); echo $me $(wc -c)");
  job.input.assign(300000, 'x');
  EXPECT_THAT(split(run(job).out), UnorderedElementsAre("0 300000", "1 0", "2 0", "3 0"));
}

TEST(streams, one_locale_has_the_launchers_own) {
  const texts lines = split(run(shell("for l in '' \"$corbel run\"; do $l readlink /proc/self/fd/{0,1,2}; done")).out);
  ASSERT_EQ(lines.size(), 6U);
  EXPECT_TRUE(std::equal(lines.begin(), lines.begin() + 3, lines.begin() + 3));
}

TEST(streams, lines_written_in_pieces_come_whole_in_order_and_on_their_own_stream) {
  const std::string script = "for i in {1..300}; do printf $$; printf ' '$i; echo; printf e >&2; echo rr >&2; done";
  const outcome apart = run(job_of_shells(4, script));
  EXPECT_EQ(split(apart.err), texts(1200, "err"));
  std::map<std::string, int> counts;
  for (const std::string& line : split(apart.out)) {
    const std::string pid = line.substr(0, line.find(' '));
    ASSERT_EQ(line, pid + " " + std::to_string(++counts[pid]));
  }
  EXPECT_THAT(counts, testing::AllOf(testing::SizeIs(4), testing::Each(testing::Pair(testing::_, 300))));
}

TEST(streams, one_destination_for_both_keeps_a_locales_order) {
  const outcome result = run(
      shell("echo | $corbel run -n 2 bash -c 'read || exit 0; for i in {1..200}; do echo a; echo b >&2; done' 2>&1"));
  std::string wanted;
  for (int i = 0; i < 200; ++i) wanted += "a\nb\n";
  EXPECT_EQ(result.out, wanted);
}

TEST(streams, binary_output_of_one_locale_passes_unchanged) {
  command job = corbel_with("run -n 3 cat");
  std::mt19937 random(1);
  job.input.resize(1 << 20);
  std::ranges::generate(job.input, [&] { return static_cast<char>(random()); });
  job.input += std::string(3 << 20, '\0');
  EXPECT_TRUE(run(job).out == job.input);
}

TEST(streams, last_lines_without_a_newline_are_kept_apart) {
  EXPECT_EQ(run(corbel_with("run -n 3 printf abc")).out, "abc\nabc\nabc");
}

TEST(streams, a_long_line_whose_writer_waits_for_another_locale_does_not_deadlock) {
  const scratch_dir dir;
  const outcome result = run(shell("cd " + dir.path() + R"(; mkfifo begun done; echo | $corbel run -n 2 bash -c '
      if read; then head -c 3000000 /dev/zero; echo >begun; read <done; echo
      else read <begun; seq 400000; echo >done; fi')"));
  EXPECT_THAT(result, ends_with(0, ""));
  EXPECT_EQ(std::ranges::count(result.out, '\0'), 3000000);
  EXPECT_THAT(split(result.out), testing::IsSupersetOf({"1", "400000"}));
}

TEST(streams, a_reader_that_leaves_ends_the_job_quietly) {
  for (const char* job : {"yes", "-n 3 yes", "-n 3 bash -c 'trap \"\" PIPE; while :; do echo y; done'"}) {
    const outcome result = run(shell(std::string("set -o pipefail; $corbel run ") + job + " | head -1"));
    EXPECT_THAT(result, ends_with(128 + SIGPIPE, "")) << job;
    EXPECT_EQ(result.out, "y\n");
  }
}

TEST(streams, a_full_disk_fails_the_job) {
  EXPECT_THAT(run(shell("$corbel run -n 2 echo hi >/dev/full")), ends_with(1, HasSubstr("No space left")));
}

// Each locale's 60,000 bytes fit in its pipe; together they are too much for the test's, which is not being read.
TEST(streams, a_stalled_reader_does_not_hold_up_a_broken_job) {
  child job(job_of_shells(3, "yes | head -c 60000; exec $scripted join gather 1:raise=9 hang"));
  EXPECT_EQ(job.wait_for_exit(), 128 + SIGKILL);
  EXPECT_THAT(job.wait().err, testing::AllOf(HasSubstr("locale 1 was killed"), HasSubstr("dropped")));
}

TEST(streams, a_sound_job_waits_for_its_reader_until_it_is_told_to_stop) {
  for (const bool stopped : {false, true}) {
    const scratch_dir dir;
    child job(job_of_shells(3, "yes | head -c 60000; echo $$ >>" + dir.write("pids", "")));
    ASSERT_TRUE(eventually([&] {
      const texts pids = split(rt::read_file(dir.path() + "/pids").value_or(""));
      return pids.size() == 3 && std::ranges::all_of(pids, has_ended);
    }));
    if (stopped) {
      job.signal(SIGTERM);
      EXPECT_EQ(job.wait_for_exit(), 128 + SIGTERM);
    } else {
      EXPECT_EQ(job.wait().out.size(), 180000U);
    }
  }
}

command on_terminal(command job) {
  job.terminal = true;
  return job;
}

TEST(terminal, locale_0_reads_it) {
  child job(on_terminal(job_of_shells(2, "if [ -t 0 ]; then read line; echo got $line; fi")));
  job.write("typed\n");
  EXPECT_EQ(job.wait().out, "got typed\n");
}

TEST(terminal, output_that_goes_to_one_is_written_to_one) {
  EXPECT_THAT(run(on_terminal(shell("$corbel run -n 2 bash -c '[ -t 1 ] && [ ! -t 2 ]' >/dev/tty"))), ends_with(0, ""));
}

TEST(terminal, a_key_sends_its_signal_to_each_locale_once) {
  child job(on_terminal(scripted(3, "signals")));
  EXPECT_EQ(read_lines(job, 3), texts(3, "ready"));
  // While the front is stopped, a second signal could not merge with the first.
  job.signal(SIGSTOP);
  ASSERT_TRUE(eventually([&] { return state_of(std::to_string(job.pid())) == 'T'; }));
  job.write("\x03");
  EXPECT_EQ(read_lines(job, 3), texts(3, "INT"));
  job.signal(SIGCONT);
  job.signal(SIGUSR2);
  const outcome result = job.wait();
  EXPECT_THAT(result, ends_with(0, ""));
  EXPECT_EQ(result.out, "");
}

TEST(terminal, ctrl_c_ends_the_job_and_the_script_around_it) {
  child script(on_terminal(shell("$corbel run -n 2 $scripted pid hang; echo carried on")));
  const texts pids = read_lines(script, 2);
  script.write("\x03");
  const outcome result = script.wait();
  EXPECT_EQ(result.status, 128 + SIGINT);
  EXPECT_EQ(result.out, "");
  EXPECT_TRUE(std::ranges::all_of(pids, has_ended));
}

TEST(terminal, ctrl_z_stops_the_job_and_fg_resumes_it) {
  child script(on_terminal(shell(R"(exec 2>/dev/tty; set -m
      $corbel run -n 2 bash -c 'echo $$; exec $scripted join gather 0:read gather finish'
      echo stopped $?; read; fg >/dev/null)")));
  const texts pids = read_lines(script, 2);
  script.write("\x1a");
  EXPECT_EQ(script.read_line(), "stopped " + std::to_string(128 + SIGTSTP));
  for (const std::string& pid : pids) EXPECT_TRUE(eventually([&] { return state_of(pid) == 'T'; }));
  script.write("to the shell\nto the job\n");
  EXPECT_EQ(script.wait().status, 0);
}

}  // namespace
}  // namespace corbel::test
