// The command line, and what reaches the program.
#include <filesystem>
#include <set>

#include "tests/cli/support.hpp"

namespace corbel::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::StartsWith;

TEST(usage, mistakes_exit_with_2_say_what_is_wrong_and_start_nothing) {
  const std::map<std::string, std::string> complaints{
      {"", "Usage: corbel COMMAND"},
      {"launch", "no command named \"launch\""},
      {"rnu echo", "Did you mean run?"},
      {"run -n 2 --fail-on-leaks echo", "Did you mean --fail-on-leak?"},
      {"run -workers 2 echo", "Did you mean --workers?"},
      {"run --locales 2 echo", "Did you mean -n?"},
      {"report r.json --htlm r.html", "`corbel report` has no option --htlm\n  Did you mean --html?"},
      {"report --htlm=r.html", "Did you mean --html?"},
      {"--verison", "Did you mean --version?"},
      {"--bogus", "--bogus"},
      {"run", "no program to run"},
      {"run -n 2 --", "no program to run"},
      {"run -n", "-n"},
      {"run -n 0 echo", "-n cannot be \"0\""},
      {"run -n -1 echo", "-n cannot be \"-1\""},
      {"run -n echo hi", "-n cannot be \"echo\""},
      {"run -np 4 echo", "in place of -np?"},
      {"run -n 65537 echo", "from 1 to 65536"},
      {"run -n 99999999999 echo", "from 1 to 65536"},
      {"run --bogus echo", "--bogus"},
      {"run --workers many echo", "--workers cannot be \"many\""},
      {"run --fail-on-leak --leaks off echo", "could never fail"},
      {"run --report /no/such/dir/r.json echo", "--report: cannot write /no/such/dir/r.json"},
      {"info extra", "extra"}};
  for (const auto& [words, complaint] : complaints) {
    const outcome result = run(corbel_with(words));
    EXPECT_THAT(result, ends_with(2, HasSubstr(complaint))) << words;
    EXPECT_EQ(result.out, "") << words;
  }
  EXPECT_THAT(run(shell("CORBEL_TRANSPORT=pigeon $corbel run echo")), ends_with(2, HasSubstr("CORBEL_TRANSPORT")));
}

TEST(usage, help_and_version_go_to_standard_output) {
  EXPECT_THAT(run(corbel_with("--version")).out, testing::MatchesRegex("corbel [0-9]+\\.[0-9]+\\.[0-9]+\n"));
  EXPECT_THAT(run(corbel_with("--help")).out, AllOf(HasSubstr("Examples"), HasSubstr("agent")));
  const outcome help = run(corbel_with("run --help"));
  EXPECT_THAT(help, ends_with(0, ""));
  EXPECT_THAT(help.out, AllOf(HasSubstr("[--] PROGRAM"), HasSubstr("--memory-limit SIZE")));
}

TEST(usage, info_shows_the_machine_the_placement_and_where_each_option_came_from) {
  command info = corbel_with("info -n 2 --workers 1");
  info.env = {{"HWLOC_SYNTHETIC", "pack:2 [numa] core:2 pu:2"}, {"CORBEL_MEMORY_LIMIT", "2g"}};
  child process(info);
  const outcome result = process.wait();
  EXPECT_THAT(result, ends_with(0, ""));
  EXPECT_THAT(result.out, HasSubstr(process.run_dir()));
  EXPECT_THAT(result.out, ContainsRegex("NUMA node 1 +2 cores, CPUs 4-7"));
  EXPECT_THAT(result.out, ContainsRegex("locale 1 +1 worker, CPUs 4-7, heap up to 2.0 GiB"));
  EXPECT_THAT(result.out, ContainsRegex("workers +1 .command line"));
  EXPECT_THAT(result.out, ContainsRegex("memory-limit +2.0 GiB .CORBEL_MEMORY_LIMIT"));
}

TEST(usage, info_lists_locales_that_outnumber_the_cores_once) {
  command info = corbel_with("info -n 65536 --workers 3 --gpus off");
  info.env = {{"HWLOC_SYNTHETIC", "core:2 pu:1"}};
  const std::string listed = run(info).out;
  EXPECT_THAT(listed, ContainsRegex("each locale +3 workers, CPUs 0-1"));
  EXPECT_LT(split(listed).size(), 100U);
}

TEST(start, arguments_after_the_program_are_its_own) {
  const texts arguments{"--help", "-n", "3", "--", "", "a b", "--workers=x", "info", "[a,b]", "\xff"};
  for (const char* before : {"run", "run -n1 --fail-on-leak --", "run --workers=2 --fail-on-leak"}) {
    command job = corbel_with(std::string(before) + " printf %s\\n");
    job.argv.insert(job.argv.end(), arguments.begin(), arguments.end());
    EXPECT_EQ(split(run(job).out), arguments) << before;
  }
}

TEST(start, options_travel_in_the_welcome_and_mean_the_same_on_every_locale) {
  command job = scripted(2, "join flags finish");
  const scratch_dir dir;
  job.argv.insert(job.argv.begin(), {"env", "-C", dir.path()});
  job.argv.insert(job.argv.begin() + 5, {"--workers", "1", "--workers=3", "--shuffle", "random", "--report", "r.json"});
  const texts lines = split(run(job).out);
  const std::set<std::string> distinct(lines.begin(), lines.end());
  EXPECT_EQ(lines.size(), 6U);
  EXPECT_THAT(distinct, testing::ElementsAre("report=" + std::filesystem::canonical(dir.path()).string() + "/r.json",
                                             ContainsRegex("shuffle=[0-9]+"), "workers=3"));
}

TEST(start, the_environment_gains_only_the_channel) {
  const outcome result = run(shell("env -i A='b c' EMPTY= $corbel run --workers 2 /usr/bin/env"));
  EXPECT_THAT(split(result.out), testing::ElementsAre("A=b c", "EMPTY=", StartsWith("CORBEL_LAUNCHER=")));
}

TEST(start, signal_state_and_limits_are_the_users) {
  // The upper half of each mask is cut off: it holds two signals that the C library keeps for itself.
  const auto state_under = [](const std::string& launcher) {
    return split(run(shell("ulimit -Sn 200; env --ignore-signal=CHLD,HUP --block-signal=USR1 " + launcher +
                           " grep -hE '^Sig(Blk|Ign)|open files' /proc/self/status /proc/self/limits"
                           " | sed -E 's/:.{9}/ /'"))
                     .out);
  };
  const texts direct = state_under("");
  ASSERT_EQ(direct.size(), 3U);
  EXPECT_EQ(state_under("$corbel run"), direct);
  EXPECT_THAT(state_under("$corbel run -n 2"), AllOf(testing::SizeIs(6), testing::Each(testing::AnyOfArray(direct))));
}

TEST(start, a_locale_gets_the_users_descriptors_and_one_more) {
  const texts direct = split(run(shell("ls /proc/self/fd 7</dev/null")).out);
  const texts launched = split(run(shell("$corbel run -n 3 ls /proc/self/fd 7</dev/null")).out);
  EXPECT_EQ(launched.size(), 3 * (direct.size() + 1));
  EXPECT_THAT(launched, testing::Contains("7").Times(3));
}

TEST(start, a_program_that_cannot_run_gets_one_message_and_the_shells_status) {
  EXPECT_THAT(run(corbel_with("run -n 5 /no/such/program")),
              ends_with(127, "corbel: cannot run \"/no/such/program\": No such file or directory\n"));
  const scratch_dir dir;
  const std::string plain = dir.write("plain", "#!/no/such/interpreter\n");
  EXPECT_THAT(run(corbel_with("run -n 5 " + plain)),
              ends_with(126, "corbel: cannot run \"" + plain + "\": Permission denied\n"));
  std::filesystem::permissions(plain, std::filesystem::perms::owner_all);
  EXPECT_THAT(run(corbel_with("run " + plain)), ends_with(127, HasSubstr("interpreter")));
  EXPECT_THAT(run(shell("cd " + dir.path() + "; PATH=/usr/bin $corbel run plain")),
              ends_with(127, HasSubstr("./plain?")));
}

TEST(start, many_locales_fit_a_low_limit_of_descriptors_or_are_refused) {
  const outcome result = run(shell("ulimit -n 1024; ulimit -Sn 64; $corbel run -n 256 echo hi"));
  EXPECT_THAT(result, ends_with(0, ""));
  EXPECT_EQ(split(result.out), texts(256, "hi"));
  EXPECT_THAT(run(shell("ulimit -n 100; $corbel run -n 256 echo hi")), ends_with(1, HasSubstr("ulimit -Hn")));
}

TEST(start, closed_standard_streams_do_no_harm) {
  EXPECT_THAT(run(shell("$corbel run -n 2 true <&- >&- 2>&-")), ends_with(0, ""));
  EXPECT_THAT(run(shell("$corbel run -n 2 echo hi >&-")), ends_with(1, HasSubstr("cannot write the job's output")));
}

}  // namespace
}  // namespace corbel::test
