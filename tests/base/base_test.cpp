// Text, options, files and cgroup limits.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>

#include "rt/base/cgroup.hpp"
#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/options.hpp"
#include "rt/base/spelling.hpp"
#include "rt/base/text.hpp"
#include "tests/support/process.hpp"

namespace corbel::rt {
namespace {

using testing::HasSubstr;

constexpr std::uint64_t gib = std::uint64_t{1} << 30U;

template <class Action>
std::string failure_of(Action action) {
  try {
    action();
  } catch (const failure& problem) {
    return problem.what();
  }
  return "no failure";
}

TEST(text, reads_sizes_as_people_type_them) {
  for (const char* typed : {"4G", "4GiB", "4 gb", " 4gi ", "4096M", "4294967296", "4294967296 B", "4.0g"}) {
    EXPECT_EQ(parse_size(typed), 4 * gib) << typed;
  }
  EXPECT_EQ(parse_size("1.5g"), 3 * gib / 2);
  EXPECT_EQ(parse_size(".5k"), 512U);
  EXPECT_EQ(parse_size("2T"), 2048 * gib);
}

TEST(text, refuses_what_is_no_size) {
  for (const char* typed : {"", " ", "G", ".", "-1G", "+1G", "1.5", "1.2.3G", "4X", "4GG", "4 G B", "1e3", "0x10",
                            "1,5g", "inf", "nan", "8192P", "18446744073709551616"}) {
    EXPECT_EQ(parse_size(typed), std::nullopt) << typed;
  }
}

TEST(text, splits_like_lines) {
  using parts = std::vector<std::string_view>;
  EXPECT_EQ(split("a,,b", ','), (parts{"a", "", "b"}));
  EXPECT_EQ(split(",a,", ','), (parts{"", "a"}));
  EXPECT_EQ(split("", ','), parts{});
}

TEST(text, reads_only_whole_counts) {
  EXPECT_EQ(parse_count(" 12\n"), 12U);
  for (const char* typed : {"", "-1", "1 2", "1.0", "12x", "18446744073709551616"}) {
    EXPECT_EQ(parse_count(typed), std::nullopt) << typed;
  }
}

TEST(text, formats_sizes_and_counts) {
  EXPECT_EQ(format_size(1023), "1023 B");
  EXPECT_EQ(format_size(1536), "1.5 KiB");
  EXPECT_EQ(format_size(gib - 1), "1.0 GiB");
  EXPECT_EQ(format_size(UINT64_MAX), "16.0 EiB");
  EXPECT_EQ(format_count(999), "999");
  EXPECT_EQ(format_count(1234567), "1,234,567");
  EXPECT_EQ(format_count(1, "block"), "1 block");
  EXPECT_EQ(format_count(0, "block"), "0 blocks");
}

TEST(text, printable_keeps_good_utf8_and_escapes_the_rest) {
  EXPECT_EQ(printable("größe €𝛑"), "größe €𝛑");
  EXPECT_EQ(printable("a\x1b[2J\n\x7f"), R"(a\x1b[2J\x0a\x7f)");
  EXPECT_EQ(printable({"\0", 1}), R"(\x00)");
  EXPECT_EQ(printable("\xc2\x9b"), R"(\xc2\x9b)") << "a C1 control";
  EXPECT_EQ(printable(std::string("\xe2\x80") + '\xae'), R"(\xe2\x80\xae)") << "right-to-left override";
  EXPECT_EQ(printable("\xe0\x80\xaf"), R"(\xe0\x80\xaf)") << "overlong";
  EXPECT_EQ(printable("\xed\xa0\x80"), R"(\xed\xa0\x80)") << "a surrogate";
  EXPECT_EQ(printable("\xe2\x82"), R"(\xe2\x82)") << "cut short";
}

class job_options : public testing::Test {
 protected:
  using settings = std::vector<setting>;

  void SetUp() override { TearDown(); }
  void TearDown() override {
    for (const option_spec& spec : option_specs()) ::unsetenv(variable_of(spec.name).c_str());
  }
  static std::string complaint_about(const settings& flags) {
    return failure_of([&] { resolve_options({}, flags); });
  }
};

TEST_F(job_options, flags_beat_variables_which_beat_the_programs_defaults) {
  const settings defaults{{"workers", "2"}};
  EXPECT_EQ(resolve_options({}, {}).workers, 0);
  EXPECT_EQ(resolve_options(defaults, {}).workers, 2);
  ::setenv("CORBEL_WORKERS", "", 1);
  EXPECT_EQ(resolve_options(defaults, {}).workers, 2);
  ::setenv("CORBEL_WORKERS", "3", 1);
  EXPECT_EQ(resolve_options(defaults, {}).workers, 3);
  EXPECT_EQ(resolve_options(defaults, settings{{"workers", "4"}}).workers, 4);
  EXPECT_EQ(resolve_options(defaults, settings{{"workers", "auto"}}).workers, 0);
}

TEST_F(job_options, a_bad_variable_is_named_unless_a_flag_overrides_it) {
  ::setenv("CORBEL_FAIL_ON_LEAK", "maybe", 1);
  EXPECT_EQ(complaint_about({}), "CORBEL_FAIL_ON_LEAK cannot be \"maybe\": expected 1 or 0");
  EXPECT_TRUE(resolve_options({}, settings{{"fail-on-leak", "1"}}).fail_on_leak);
}

TEST_F(job_options, a_bad_value_gets_what_is_allowed) {
  EXPECT_THAT(complaint_about({{"workers", "0"}}), HasSubstr("--workers cannot be \"0\": expected auto or a whole"));
  EXPECT_THAT(complaint_about({{"workers", "1025"}}), HasSubstr("from 1 to 1024"));
  EXPECT_THAT(complaint_about({{"transport", "tcp"}}), HasSubstr("auto or ofi"));
  EXPECT_THAT(complaint_about({{"memory-limit", "4"}}), HasSubstr("a number without a unit is bytes"));
  EXPECT_THAT(complaint_about({{"memory-limit", "lots"}}), HasSubstr("a size such as"));
  EXPECT_THAT(complaint_about({{"stack-size", "1T"}}), HasSubstr("at most"));
  EXPECT_THAT(complaint_about({{"shuffle", "-1"}}), HasSubstr("off, random or a whole number"));
  EXPECT_THAT(complaint_about({{"wrokers", "1"}}), HasSubstr("no option named \"wrokers\""));
  EXPECT_THAT(complaint_about({{"fail-on-leak", "1"}, {"leaks", "off"}}), HasSubstr("could never fail"));
}

TEST_F(job_options, a_slip_gets_the_nearest_valid_word) {
  EXPECT_THAT(complaint_about({{"wrokers", "1"}}), HasSubstr("Did you mean workers?"));
  EXPECT_THAT(complaint_about({{"leaks", "Stack"}}), HasSubstr("Did you mean stacks?"));
  EXPECT_THAT(complaint_about({{"log", "warn"}}), HasSubstr("Did you mean warning?"));
  EXPECT_THAT(complaint_about({{"fail-on-leak", "ture"}}), HasSubstr("Did you mean true?"));
  EXPECT_THAT(complaint_about({{"transport", "tcp"}}), testing::Not(HasSubstr("Did you mean")));
}

TEST(spelling, only_a_variable_that_is_nearly_one_of_corbels_gets_a_complaint) {
  const auto environment =
      std::to_array<const char*>({"CORBEL_FAIL_ON_LEAKS=1", "CORBEL_WORKERS=2", "CORBEL_RUNDIR=/x", "CORBEL_workers=2",
                                  "CORBEL_WORKER=", "CORBEL_ROOT=/opt", "CORBEL_DIR=/opt", "CORBEL_PREFIX=/opt",
                                  "CORBEL_LEAK_ADDED=1", "CORBEL_=1", "CORBEL_", nullptr});
  EXPECT_THAT(misspelt_variables(environment.data()),
              testing::ElementsAre(
                  "CORBEL_FAIL_ON_LEAKS has no effect: there is no such variable\n  Did you mean CORBEL_FAIL_ON_LEAK?",
                  HasSubstr("mean CORBEL_RUN_DIR?"), HasSubstr("mean CORBEL_WORKERS?")));
}

TEST_F(job_options, only_the_program_may_set_a_profile_rate_without_a_profile) {
  const settings rate{{"profile-rate", "100"}};
  EXPECT_THAT(complaint_about(rate), HasSubstr("add --profile FILE"));
  EXPECT_EQ(resolve_options(rate, {}).profile_rate, 100U);
}

TEST_F(job_options, each_reads_back_what_it_shows) {
  const settings typed{{"workers", "3"},         {"transport", "OFI"}, {"fail-on-leak", "yes"},
                       {"memory-limit", "1.5g"}, {"report", "r.json"}, {"stack-size", "256k"},
                       {"shuffle", "7"},         {"log", "off"},       {"suppressions", "known.supp"},
                       {"baseline", "old.json"}, {"profile", "p.json"}};
  const options first = resolve_options({}, typed);
  EXPECT_EQ(first.transport, transport_choice::ofi);
  EXPECT_EQ(first.memory_limit, 3 * gib / 2);
  EXPECT_EQ(first.shuffle, 7U);
  EXPECT_EQ(first.reports, std::vector{(std::filesystem::current_path() / "r.json").string()});
  for (const option_spec& spec : option_specs()) {
    options second;
    spec.parse(second, spec.show(first));
    EXPECT_EQ(spec.show(second), spec.show(first)) << spec.name;
  }
}

std::ptrdiff_t count_files(const test::scratch_dir& dir) {
  return std::distance(std::filesystem::directory_iterator(dir.path()), {});
}

TEST(file, is_replaced_behind_its_link_and_no_draft_stays) {
  const test::scratch_dir dir;
  const std::string real = dir.write("real", "old, and longer");
  const std::string link = dir.path() + "/link";
  std::filesystem::create_symlink(real, link);
  check_replaceable(link);
  EXPECT_EQ(read_file(real), "old, and longer");
  replace_file(link, "new");
  EXPECT_EQ(read_file(real), "new");
  EXPECT_TRUE(std::filesystem::is_symlink(link));
  EXPECT_EQ(count_files(dir), 2);
}

TEST(file, a_write_that_fails_keeps_the_old_contents) {
  const test::scratch_dir dir;
  const std::string path = dir.write("report", "old");
  rlimit usual{};
  ::getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{8, usual.rlim_max};
  ::setrlimit(RLIMIT_FSIZE, &tight);
  const std::string complaint = failure_of([&] { replace_file(path, "more than eight bytes"); });
  ::setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_THAT(complaint, HasSubstr("cannot write " + path));
  EXPECT_EQ(read_file(path), "old");
  EXPECT_EQ(count_files(dir), 1);
}

TEST(file, a_path_that_cannot_be_written_is_refused_beforehand) {
  const test::scratch_dir dir;
  EXPECT_THAT(failure_of([&] { check_replaceable(dir.path()); }), HasSubstr("it is a directory"));
  EXPECT_THAT(failure_of([&] { check_replaceable(dir.path() + "/no/such"); }), HasSubstr("No such file"));
}

TEST(file, a_pipe_is_written_to_and_not_replaced) {
  const test::scratch_dir dir;
  const std::string path = dir.path() + "/pipe";
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  const unique_fd reader(::open(path.c_str(), O_RDONLY | O_NONBLOCK));
  replace_file(path, "text");
  std::string got(4, ' ');
  EXPECT_TRUE(read_exactly(reader.get(), got.data(), got.size()));
  EXPECT_EQ(got, "text");
  EXPECT_TRUE(std::filesystem::is_fifo(path));
}

cgroup_limits limits_of(const std::map<std::string, std::string>& files) {
  const test::scratch_dir root;
  for (const auto& [name, contents] : files) root.write(name, contents);
  return read_cgroup_limits(root.path());
}

constexpr const char* version_2_mount = "30 23 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

TEST(cgroup, version_2_gives_the_tightest_limit_of_any_ancestor) {
  const cgroup_limits limits = limits_of({{"proc/self/mountinfo", version_2_mount},
                                          {"proc/self/cgroup", "0::/jobs/a:b\n"},
                                          {"sys/fs/cgroup/jobs/memory.max", "1073741824\n"},
                                          {"sys/fs/cgroup/jobs/cpu.max", "400000 100000\n"},
                                          {"sys/fs/cgroup/jobs/a:b/memory.max", "2147483648\n"},
                                          {"sys/fs/cgroup/jobs/a:b/cpu.max", "150000 100000\n"},
                                          {"sys/fs/cgroup/other/memory.max", "4096\n"}});
  EXPECT_EQ(limits.memory, gib);
  EXPECT_EQ(limits.cpus, 1.5);
}

TEST(cgroup, version_1_is_found_in_a_container_that_sees_only_its_own_group) {
  const cgroup_limits limits =
      limits_of({{"proc/self/mountinfo",
                  "1 0 0:1 /docker/x /cg/memory ro - cgroup cgroup rw,memory\n"
                  "2 0 0:2 /docker/x /cg/cpuset ro - cgroup cgroup rw,cpuset\n"
                  "3 0 0:3 /docker/x /cg/cpu ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"},
                 {"proc/self/cgroup", "5:cpuset:/elsewhere\n4:memory:/docker/x\n3:cpu,cpuacct:/docker/x/inner\n0::/\n"},
                 {"cg/memory/memory.limit_in_bytes", "1073741824\n"},
                 {"cg/cpu/cpu.cfs_quota_us", "-1\n"},
                 {"cg/cpu/cpu.cfs_period_us", "100000\n"},
                 {"cg/cpu/inner/cpu.cfs_quota_us", "50000\n"},
                 {"cg/cpu/inner/cpu.cfs_period_us", "100000\n"}});
  EXPECT_EQ(limits.memory, gib);
  EXPECT_EQ(limits.cpus, 0.5);
}

TEST(cgroup, unlimited_missing_or_garbled_files_set_no_limit) {
  for (const cgroup_limits& limits :
       {limits_of({}), limits_of({{"proc/self/mountinfo", "- - -\n"}, {"proc/self/cgroup", "0::\n::\n"}}),
        limits_of({{"proc/self/mountinfo", version_2_mount},
                   {"proc/self/cgroup", "0::/\n"},
                   {"sys/fs/cgroup/memory.max", "max\n"},
                   {"sys/fs/cgroup/cpu.max", "max 100000\n"}}),
        limits_of({{"proc/self/mountinfo", "1 0 0:1 / /cg rw - cgroup cgroup rw,memory\n"},
                   {"proc/self/cgroup", "4:memory:/\n"},
                   {"cg/memory.limit_in_bytes", "9223372036854771712\n"}})}) {
    EXPECT_EQ(limits.memory, std::nullopt);
    EXPECT_EQ(limits.cpus, std::nullopt);
  }
}

}  // namespace
}  // namespace corbel::rt
