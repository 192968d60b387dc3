// What the heap does to a whole process: stopping it for a misuse, keeping to limits, and working with sanitizers.
#include "tests/support/process.hpp"

#include <gmock/gmock.h>

#include <csignal>
#include <map>
#include <string>

#include "rt/base/bytes.hpp"
#include "rt/base/file.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/telemetry/page_format.hpp"
#include "rt/telemetry/page_reader.hpp"
#include "rt/telemetry/report.hpp"
#include "rt/telemetry/run_dir.hpp"

namespace corbel::test {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string scenarios = CORBEL_TEST_BIN "/mem_scenarios";

outcome play(const std::string& name, std::map<std::string, std::string> env = {}) {
  env["CORBEL_WORKERS"] = "2";
  return run({{scenarios, name}, env});
}

// With two locales, so that the heap is shared.
outcome play_shared(const std::string& name) {
  return run({{CORBEL_COMMAND, "run", "-n", "2", "--", scenarios, name}});
}

void expect_clean(const outcome& result) {
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.err, "");
}

void expect_stop(const std::string& name, const std::string& pattern) {
  const outcome result = play(name);
  EXPECT_EQ(result.status, 128 + SIGABRT) << name;
  EXPECT_THAT(result.err, ContainsRegex(pattern));
}

TEST(misuse, a_double_free_names_the_blocks_site) {
  expect_stop("double-free", "deallocate .* a double free.*culprit.cpp:12");
  expect_stop("double-free-large", "deallocate .* a double free.*culprit.cpp:12");
  expect_stop("resize-freed", "reallocate .* already freed.*culprit.cpp:12");
}

TEST(misuse, a_pointer_that_is_not_corbels_stops_the_program) {
  expect_stop("free-malloc", "not in this locale's heap");
  expect_stop("free-wild", "not in this locale's heap");
  expect_stop("free-unused", "not a live block");
}

TEST(misuse, a_pointer_into_a_block_names_the_block) {
  expect_stop("free-inside", "3 bytes inside a block.*culprit.cpp:12");
  expect_stop("free-inside-large", "32 bytes inside a block.*culprit.cpp:12");
}

TEST(misuse, a_wrong_size_stops_the_program) {
  expect_stop("free-wrong-size", "99 bytes, but it has 100.*culprit.cpp:12");
}

TEST(misuse, outside_the_job_allocating_fails_and_freeing_does_nothing) {
  const outcome result = play("outside");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, ContainsRegex("before Corbel was started.*after Corbel was stopped"));
}

TEST(limit, the_error_names_the_request_the_limit_and_the_three_largest_sites) {
  const outcome result = play("refuse", {{"CORBEL_MEMORY_LIMIT", "64 mb"}});
  expect_clean(result);
  EXPECT_THAT(result.out, AllOf(HasSubstr("40.0 MiB at culprit.cpp:12"), HasSubstr("limit of 64.0 MiB"),
                                ContainsRegex("12.0 MiB in 1 block at holder.cpp:12 \"grid\".*cpp:9.*cpp:6"),
                                Not(HasSubstr("holder.cpp:3")), HasSubstr("--memory-limit")));
}

TEST(sites, each_call_counts_to_its_callers_line_whichever_worker_frees) {
  const scratch_dir folder;
  const std::string path = folder.path() + "/report.json";
  EXPECT_EQ(play("leak", {{"CORBEL_REPORT", path}}).status, 0);
  const rt::telemetry::report report = rt::telemetry::from_json(rt::read_file(path).value_or(""));
  EXPECT_EQ(report.leaks.size(), 8U);
  for (const rt::telemetry::leak& each : report.leaks) {
    EXPECT_THAT(each.file, HasSubstr("scenarios.cpp"));
    EXPECT_EQ(each.blocks, 1U);
    EXPECT_EQ(each.bytes, each.line);
  }
}

std::uint64_t blocks_freed_into_trays(std::string_view page) {
  namespace format = rt::telemetry::format;
  const auto header = rt::byte_reader(page).value<format::header>();
  std::uint64_t blocks = 0;
  for (rt::byte_reader log(page.substr(header.bytes, header.used - header.bytes)); !log.rest().empty();) {
    const auto prefix = log.value<format::record>();
    rt::byte_reader body(log.raw(prefix.bytes - sizeof prefix));
    if (prefix.kind != format::record_kind::memory) continue;
    for (std::uint32_t row = 0; row < prefix.rows; ++row) blocks += body.value<format::memory_row>().uniform.freed;
  }
  return blocks;
}

TEST(sites, counts_in_lanes_are_exact_for_another_process_and_after_sigkill) {
  if (rt::sanitizer::has_asan()) GTEST_SKIP() << "blocks bypass the caches";
  constexpr std::uint64_t node_bytes = 24;
  child program({{scenarios, "hold-nodes"}, {{"CORBEL_WORKERS", "2"}}});
  std::uint64_t live = std::stoull(program.read_line());
  const std::string path = rt::telemetry::list_pages(program.run_dir()).at(0);
  for (int stage = 0; stage < 3; ++stage) {
    const rt::telemetry::report seen = rt::telemetry::read_last_page(path).value_or(rt::telemetry::report{});
    ASSERT_EQ(seen.leaks.size(), 1U);
    EXPECT_EQ(seen.leaks[0].blocks, live);
    EXPECT_EQ(seen.leaks[0].bytes, live * node_bytes);
    program.write("\n");
    live = std::stoull(program.read_line());
  }

  program.signal(SIGKILL);
  ASSERT_EQ(program.wait().status, 128 + SIGKILL);
  const std::string page = rt::read_file(path).value_or("");
  const rt::telemetry::report left = rt::telemetry::parse_page(page, 0);
  ASSERT_EQ(left.leaks.size(), 1U);
  EXPECT_THAT(left.leaks[0].blocks, AnyOf(live, live + 1));
  EXPECT_THAT(left.leaks[0].bytes, AnyOf(live * node_bytes, (live + 1) * node_bytes));
  EXPECT_GT(blocks_freed_into_trays(page), 7000U);
}

// These measure the process, which a sanitizer's shadow memory and own malloc would swamp.
class footprint : public testing::Test {
  void SetUp() override {
    if (rt::sanitizer::has_asan() || rt::sanitizer::has_tsan()) GTEST_SKIP() << "needs a build without sanitizers";
  }
};

TEST_F(footprint, the_limit_bounds_resident_memory_for_blocks_of_any_size) {
  expect_clean(play("reach-limit", {{"CORBEL_MEMORY_LIMIT", "64M"}}));
}

TEST_F(footprint, retained_memory_is_told_from_live_and_released_on_request) {
  expect_clean(play("release"));
  expect_clean(play_shared("release"));
}

TEST_F(footprint, retained_memory_goes_back_by_itself) { expect_clean(play("decay")); }

TEST_F(footprint, freed_blocks_of_one_size_make_room_for_another) { expect_clean(play("change-sizes")); }

TEST_F(footprint, running_out_of_address_space_can_be_caught) {
  const outcome result = play("address-space");
  expect_clean(result);
  EXPECT_THAT(result.out, AllOf(HasSubstr("the system refused 1.0 MiB"), HasSubstr("ulimit -v")));
}

TEST_F(footprint, a_shared_heap_grows_past_the_file_size_limit) {
  const outcome result = play_shared("file-size");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr("ulimit -f"));
}

TEST_F(footprint, the_programs_malloc_and_its_settings_are_its_own) {
  expect_clean(play("malloc", {{"MALLOC_CONF", "abort_conf:true,no_such_option:1,stats_print:true,retain:false"}}));
}

#if defined(ASAN_PROGRAM)
TEST(address_sanitizer, sees_mistakes_in_blocks) {
  for (const char* const mistake : {"overflow", "underflow", "use-after-free", "use-after-resize"}) {
    for (const char* const bytes : {"13", "64", "1048576"}) {
      const outcome result = run({{ASAN_PROGRAM, mistake, bytes}, {{"ASAN_OPTIONS", "symbolize=0"}}});
      EXPECT_NE(result.status, 0);
      EXPECT_THAT(result.err, HasSubstr("AddressSanitizer: use-after-poison")) << mistake << ' ' << bytes;
    }
  }
}

TEST(address_sanitizer, accepts_correct_use) { expect_clean(run({{ASAN_PROGRAM, "reuse"}})); }

TEST(address_sanitizer, follows_pointers_in_blocks) {
  expect_clean(run({{ASAN_PROGRAM, "keep"}, {{"CORBEL_LEAKS", "off"}}}));
}
#endif

#if defined(TSAN_PROGRAM)
TEST(thread_sanitizer, sees_a_race_in_a_block) {
  EXPECT_THAT(run({{TSAN_PROGRAM, "race"}}).err, HasSubstr("ThreadSanitizer: data race"));
}

TEST(thread_sanitizer, accepts_reuse_by_another_thread) { expect_clean(run({{TSAN_PROGRAM, "reuse"}})); }
#endif

}  // namespace
}  // namespace corbel::test
