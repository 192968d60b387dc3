// Fortran programs as jobs. CORBEL_TEST_FORTRAN_PROGRAMS names a folder in which another gfortran has built them.
#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <random>

#include "rt/base/file.hpp"
#include "rt/profile/profile_file.hpp"
#include "rt/telemetry/report.hpp"
#include "tests/support/process.hpp"

namespace corbel::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

std::string fortran_program(const std::string& name) {
  const char* const folder = std::getenv("CORBEL_TEST_FORTRAN_PROGRAMS");
  return (folder != nullptr ? folder : CORBEL_FORTRAN_PROGRAMS) + ('/' + name);
}

struct job_shape {
  int images;
  const char* transport = "auto";
  int hosts = 1;

  [[nodiscard]] command running(const std::string& program, const std::string& argument) const {
    return {{CORBEL_COMMAND, "run", "-n", std::to_string(images), "--transport", transport, "--fail-on-leak",
             fortran_program(program), argument},
            {{"CORBEL_TEST_HOSTS", std::to_string(hosts)}}};
  }
  [[nodiscard]] outcome play(const std::string& scenario) const { return run(running("scenarios", scenario)); }

  friend void PrintTo(const job_shape& shape, std::ostream* out) {
    *out << shape.images << "_images_" << (shape.hosts > 1 ? "2_hosts" : shape.transport);
  }
};

int line_marked(const std::string& comment) {
  std::ifstream source(CORBEL_FORTRAN_SOURCES "/scenarios.F90");
  int number = 1;
  for (std::string line; std::getline(source, line); ++number) {
    if (line.ends_with("! " + comment)) return number;
  }
  throw std::runtime_error("no line is marked " + comment);
}

std::string place_marked(const std::string& comment) { return "scenarios.F90:" + std::to_string(line_marked(comment)); }

void expect_outcome(const outcome& ended, int status, const std::string& out, const std::string& err) {
  EXPECT_EQ(ended.status, status);
  EXPECT_EQ(ended.out, out);
  EXPECT_EQ(ended.err, err);
}

void expect_refusal(const outcome& ended, const std::string& words) {
  EXPECT_EQ(ended.status, 2);
  EXPECT_THAT(ended.err, AllOf(StartsWith("corbel: image "), HasSubstr(words), Not(HasSubstr("corbel_finalize"))));
}

class checks : public testing::TestWithParam<job_shape> {};

TEST_P(checks, all_pass) {
  const char* const given = std::getenv("CORBEL_TEST_SEED");
  const std::string seed = given != nullptr ? given : std::to_string(std::random_device()());
  SCOPED_TRACE("CORBEL_TEST_SEED=" + seed);
  expect_outcome(run(GetParam().running("checks", seed)), 0, "passed on " + std::to_string(GetParam().images) + "\n",
                 "");
}

INSTANTIATE_TEST_SUITE_P(on, checks,
                         testing::Values(job_shape{1}, job_shape{2}, job_shape{5}, job_shape{2, "ofi"},
                                         job_shape{3, "ofi"}, job_shape{4, "auto", 2}));

class images : public testing::TestWithParam<job_shape> {};

TEST_P(images, stop_with_their_codes_and_texts) {
  const outcome ended = GetParam().play("stop_code");
  EXPECT_EQ(ended.status, 3);
  EXPECT_THAT(ended.err, testing::AnyOf("STOP 3\nSTOP all done\n", "STOP all done\nSTOP 3\n"));
}

TEST_P(images, all_end_at_an_error_stop) {
  expect_outcome(GetParam().play("error_stop_code"), 7, "", "ERROR STOP 7\n");
  expect_outcome(GetParam().play("error_stop_text"), 1, "", "ERROR STOP no way\n");
  expect_outcome(GetParam().play("error_stop_zero"), 0, "", "ERROR STOP 0\n");
}

TEST_P(images, go_on_with_stat_when_one_has_stopped) { expect_outcome(GetParam().play("stopped"), 0, "went on\n", ""); }

TEST_P(images, go_on_with_stat_when_one_has_failed) { expect_outcome(GetParam().play("failed"), 0, "went on\n", ""); }

TEST_P(images, never_wait_for_one_that_has_ended) {
  expect_refusal(GetParam().play("ended_in_sync_all"), place_marked("the lonely barrier") + ": image 3 has stopped");
  expect_refusal(GetParam().play("ended_in_sync_images"), "image 3 has stopped");
  expect_refusal(GetParam().play("event_without_poster"), "no other image is left");
}

TEST_P(images, have_their_traffic_counted_to_fortran_lines) {
  const scratch_dir scratch;
  command job = GetParam().running("scenarios", "traffic");
  job.env["CORBEL_REPORT"] = scratch.path() + "/report.json";
  expect_outcome(run(job), 0, "", "");
  const rt::telemetry::report report = rt::telemetry::from_json(rt::read_file(job.env["CORBEL_REPORT"]).value());
  const auto traffic_at = [&](const std::string& comment) {
    std::pair<int, int> count_and_bytes;
    for (const rt::telemetry::site_traffic& row : report.by_site) {
      if (row.file != "scenarios.F90" || static_cast<int>(row.line) != line_marked(comment)) continue;
      count_and_bytes.first += static_cast<int>(row.count);
      count_and_bytes.second += static_cast<int>(row.bytes);
    }
    return count_and_bytes;
  };
  EXPECT_EQ(traffic_at("ten gets"), std::pair(10, 40));
  EXPECT_EQ(traffic_at("a strided put").first, 1);
  EXPECT_GE(traffic_at("a strided put").second, 4096);
  EXPECT_EQ(traffic_at("its own scalar"), std::pair(0, 0));
  EXPECT_EQ(traffic_at("its own section"), std::pair(0, 0));
  // The component's descriptor, and then its 500 elements at once.
  EXPECT_THAT(traffic_at("a halo").first, testing::AnyOf(1, 2));
}

TEST_P(images, may_be_used_by_openmp_threads) {
  const outcome ended = GetParam().play("threads");
  EXPECT_EQ(ended.status, 0) << ended.err;
}

TEST_P(images, all_end_at_a_section_out_of_bounds_if_the_compiler_checks_those) {
  for (const char* const mistake : {"get", "put"}) {
    const outcome ended = run(GetParam().running("bounds", mistake));
    EXPECT_EQ(ended.status, 2);
    EXPECT_EQ(ended.out, "");
    EXPECT_THAT(ended.err, testing::AnyOf(HasSubstr("outside of expected range"), HasSubstr("outside the coarray")));
  }
}

INSTANTIATE_TEST_SUITE_P(on, images, testing::Values(job_shape{3}, job_shape{3, "ofi"}));

TEST(program, ends_cleanly_with_coarrays_still_allocated) {
  expect_outcome(job_shape{2}.play("still_allocated"), 0, "", "");
}

TEST(program, may_stop_quietly_or_call_exit) {
  expect_outcome(job_shape{2}.play("stop_quietly"), 4, "", "");
  expect_outcome(job_shape{2}.play("exit"), 0, "", "");
}

TEST(program, runs_without_a_launcher) {
  expect_outcome(run({{fortran_program("scenarios"), "error_stop_code"}}), 7, "", "ERROR STOP 7\n");
  expect_outcome(run({{fortran_program("checks"), "1"}}), 0, "passed on 1\n", "");
}

TEST(program, gives_all_its_cores_to_openmp) {
  cpu_set_t cores;
  ASSERT_EQ(::sched_getaffinity(0, sizeof cores, &cores), 0);
  const std::string all = std::to_string(CPU_COUNT(&cores)) + "\n";
  expect_outcome(job_shape{1}.play("threads"), 0, all, "");
  if (CPU_COUNT(&cores) > 1) expect_outcome(job_shape{2}.play("threads"), 0, all, "");
}

TEST(program, is_told_its_mistakes) {
  const job_shape two{2};
  expect_refusal(two.play("no_such_image"), place_marked("the unknown image") + ": there is no image 3");
  expect_refusal(two.play("out_of_bounds"), "outside the coarray");
  expect_refusal(two.play("not_allocated"), "the coarray is not allocated");
}

TEST(program, ends_if_an_image_has_no_memory_to_join_a_collective) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer's malloc ends the process at such a request";
#endif
  expect_refusal(job_shape{2}.play("sum_without_memory"), "the other images would wait");
}

TEST(program, of_one_image_is_only_warned_of_a_low_cosubscript) {
  const outcome alone = job_shape{1}.play("image_zero");
  EXPECT_EQ(alone.status, 0);
  EXPECT_THAT(alone.err, HasSubstr("warning: a cosubscript"));
  expect_refusal(job_shape{2}.play("image_zero"), "there is no image 0");
}

TEST(program, is_refused_what_gfortran_does_not_convey) {
  const job_shape two{2};
  expect_refusal(two.play("quad_sum"), "whether the kind is 10 or 16");
  expect_refusal(two.play("small_type_reduce"), "only the size of a derived type");
  expect_refusal(two.play("atom_in_component"), "Make the atom a coarray of its own");
  expect_refusal(two.play("deferred_length_broadcast"), "Broadcast it by itself");
  const int version = std::stoi(two.play("version").out);
  // gfortran 15 crashes on that one.
  if (version >= 16) expect_refusal(two.play("array_with_components"), "Get one element at a time");
  if (version >= 15) return;
  expect_refusal(two.play("whole_value"), "Assign the components one by one");
  expect_refusal(two.play("vector_in_expression"), "a vector subscript within an expression");
  expect_refusal(two.play("trimmed"), "such as TRIM's");
  expect_refusal(two.play("vector_with_stride"), "A vector subscript must be contiguous");
  expect_refusal(two.play("deferred_length"), "a component of deferred length");
  expect_refusal(two.play("component_not_allocated"), "not allocated or associated on image 2");
  expect_refusal(two.play("part_of_each"), "which part of each element");
  expect_refusal(two.play("substring"), "where a coindexed substring ends");
}

// A copy of the scenarios that claims to be from these compilers.
command built_by(const scratch_dir& scratch, std::initializer_list<const char*> versions, const char* scenario) {
  std::string comment;
  for (const char* version : versions) (comment += "GCC: (GNU) ").append(version) += '\0';
  const std::string copy = scratch.path() + "/copy";
  const std::string section = ".comment=" + scratch.write("comment", comment);
  EXPECT_EQ(run({{"objcopy", "--update-section", section, fortran_program("scenarios"), copy}}).status, 0);
  return {{copy, scenario}};
}

TEST(program, of_an_unsupported_gfortran_is_refused) {
  const scratch_dir scratch;
  expect_refusal(run(built_by(scratch, {"4.8.5", "11.4.0"}, "exit")), "built with GCC 11, and Corbel supports");
  command newer = built_by(scratch, {"12.2.0", "17.1.0"}, "exit");
  expect_refusal(run(newer), "built with GCC 17");
  newer.env["CORBEL_GFORTRAN_VERSION"] = "12";
  expect_outcome(run(newer), 0, "", "");
  newer.env["CORBEL_GFORTRAN_VERSION"] = "12x";
  expect_refusal(run(newer), "must be from 12 to 16");
  newer.env["CORBEL_GFORTRAN_VERSION"] = "";
  expect_refusal(run(newer), "built with GCC 17");
}

TEST(program, of_an_unknown_gfortran_runs_until_that_matters) {
  const scratch_dir scratch;
  expect_outcome(run(built_by(scratch, {"15.1.0", "16.1.0"}, "still_allocated")), 0, "", "");
  expect_refusal(run(built_by(scratch, {"15.1.0", "16.1.0"}, "message")), "Set CORBEL_GFORTRAN_VERSION");
}

TEST(program, has_its_coarrays_as_variables_in_a_profile) {
  namespace profile = rt::profile;
  const scratch_dir scratch;
  command profiled = job_shape{2}.running("scenarios", "profiled");
  profiled.env["CORBEL_PROFILE"] = scratch.path() + "/p.json";
  expect_outcome(run(profiled), 0, "", "");
  const profile::profile taken = profile::load(scratch.path() + "/p.json");
  const auto allocated = testing::Field(&profile::variable::line, line_marked("two coarrays"));
  const auto named = [&](const char* name) { return AllOf(allocated, testing::Field(&profile::variable::name, name)); };
  ASSERT_THAT(taken.variables, testing::ElementsAre(named("coarray"), named("coarray 2")));
  std::uint64_t blamed = 0;
  for (const profile::sample& each : taken.samples) {
    // In any state: from version 15 on, the compiler's own code copies the data.
    if (each.nest == profile::none) continue;
    const profile::statement& own = taken.statements[taken.nests[each.nest].statement];
    if (static_cast<int>(own.line) == line_marked("a blamed assignment") &&
        own.writes == std::vector<profile::row>{0}) {
      blamed += each.ticks;
    }
  }
  EXPECT_GT(blamed, 20);
}

TEST(program, without_a_line_table_is_told_an_offset) {
  const scratch_dir scratch;
  const std::string copy = scratch.path() + "/stripped";
  ASSERT_EQ(run({{"objcopy", "--strip-debug", fortran_program("scenarios"), copy}}).status, 0);
  expect_refusal(run({{copy, "no_such_image"}}), " at stripped+0x");
}

}  // namespace
}  // namespace corbel::test
