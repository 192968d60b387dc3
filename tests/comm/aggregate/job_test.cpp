// Aggregation as it looks from outside a job: the counts, fatal misuse, and the word count example.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <string>
#include <vector>

#include "rt/base/file.hpp"
#include "rt/telemetry/report.hpp"
#include "tests/support/process.hpp"

namespace corbel::test {
namespace {

using testing::HasSubstr;

constexpr const char* scenarios = CORBEL_TEST_BIN "/comm_aggregate_scenarios";

class aggregation : public testing::TestWithParam<const char*> {
 protected:
  static outcome run_job(int locales, const std::vector<std::string>& rest) {
    command what{{CORBEL_COMMAND, "run", "-n", std::to_string(locales), "--transport", GetParam(), "--fail-on-leak"}};
    what.argv.insert(what.argv.end(), rest.begin(), rest.end());
    return run(what);
  }
};

INSTANTIATE_TEST_SUITE_P(job, aggregation, testing::Values("auto", "ofi"),
                         [](const auto& each) { return std::string(each.param); });

TEST_P(aggregation, is_counted_as_batches_with_the_programs_bytes_at_the_aggregators_site) {
  const scratch_dir folder;
  const std::string path = folder.path() + "/report.json";
  ASSERT_EQ(run_job(2, {"--report", path, scenarios, "count"}).status, 0);
  std::map<std::uint32_t, std::pair<std::uint64_t, std::uint64_t>> batches;
  for (const auto& row : rt::telemetry::from_json(rt::read_file(path).value_or("")).by_site) {
    EXPECT_EQ(row.op, row.file == "counted.cpp" ? "batch" : "spawn");
    if (row.file == "counted.cpp") batches[row.line] = {row.count, row.bytes};
  }
  EXPECT_THAT(batches[1], testing::Pair(1, 24));
  EXPECT_THAT(batches[2], testing::Pair(testing::AllOf(testing::Gt(10), testing::Lt(100)), 800'000));
  // They fit one batch only if the handler is named once.
  EXPECT_THAT(batches[3], testing::Pair(1, 8000));
}

TEST_P(aggregation, keeps_its_order_with_more_locales_than_buffers) {
  const outcome ended = run_job(10, {"--workers", "1", scenarios, "crowd"});
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(ended.err, "");
}

TEST_P(aggregation, ends_the_job_with_the_senders_site_if_a_handler_waits) {
  for (const int locales : {1, 2}) {
    const outcome ended = run_job(locales, {scenarios, "wait"});
    EXPECT_NE(ended.status, 0);
    EXPECT_THAT(ended.err, HasSubstr("the handler that was sent from waits.cpp:9 tried to wait"));
  }
}

TEST_P(aggregation, shows_an_aggregator_that_was_never_destroyed_as_a_leak) {
  const outcome ended = run_job(1, {scenarios, "forget"});
  EXPECT_EQ(ended.status, 23);
  EXPECT_THAT(ended.err, HasSubstr("forgets.c:5"));
}

TEST_P(aggregation, counts_words_in_the_example) {
  // Word number n, of the 300, comes n times. The text is long enough for each task to cut it within words.
  const auto word = [](int number) {
    std::string letters = "w";
    for (; number != 0; number /= 26) letters += static_cast<char>('a' + number % 26);
    return letters;
  };
  std::string text;
  for (int round = 1; round <= 300; ++round) {
    for (int number = round; number <= 300; ++number) text += word(number) + (number % 7 == 0 ? ",\n" : " ");
  }
  text += "W" + word(300).substr(1);
  std::string expected = fmt::format("45151 words, 300 distinct\n301 {}\n", word(300));
  for (int number = 299; number > 290; --number) expected += fmt::format("{} {}\n", number, word(number));

  const scratch_dir folder;
  const std::string path = folder.write("text", text);
  for (const int locales : {1, 3}) {
    const outcome ended = run_job(locales, {"--workers", "2", CORBEL_WORD_COUNT, path});
    EXPECT_EQ(ended.status, 0);
    EXPECT_EQ(ended.out, expected);
    EXPECT_EQ(ended.err, "");
  }
  EXPECT_THAT(run_job(2, {CORBEL_WORD_COUNT, path + ".missing"}).err, HasSubstr("text.missing"));
}

}  // namespace
}  // namespace corbel::test
