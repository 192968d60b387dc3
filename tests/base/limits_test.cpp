// The limits on files and options, and the guesses at what a user meant.
#include <gmock/gmock.h>

#include <filesystem>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/options.hpp"
#include "rt/base/spelling.hpp"
#include "rt/base/text_file.hpp"
#include "tests/support/process.hpp"

namespace corbel::rt {
namespace {

auto fails_saying(const char* words) { return testing::ThrowsMessage<failure>(testing::HasSubstr(words)); }

std::vector<std::string> complaints_about_variable(const std::string& name) {
  const std::string entry = name + "=1";
  const auto environment = std::to_array<const char*>({entry.c_str(), nullptr});
  return misspelt_variables(environment.data());
}

TEST(limits, a_text_file_is_read_up_to_its_limit_whether_or_not_it_tells_its_size) {
  const test::scratch_dir dir;
  const std::string path = dir.write("rules", std::string(100, 'x'));
  EXPECT_EQ(read_text_file(path, 100).size(), 100U);
  EXPECT_THAT([&] { return read_text_file(path, 99); }, fails_saying("at most 99 B"));
  EXPECT_THAT([] { return read_text_file("/proc/self/status", 99); }, fails_saying("at most 99 B"));
  std::filesystem::resize_file(path, most_saved_file_bytes + 1);
  EXPECT_THAT([&] { return read_text_file(path); }, fails_saying("at most 4.0 GiB"));
}

TEST(limits, a_file_may_have_the_longest_name_that_the_system_allows) {
  const test::scratch_dir dir;
  const std::string longest = dir.path() + "/" + std::string(255, 'r');
  replace_file(longest, "whole");
  EXPECT_EQ(read_file(longest), "whole");
  EXPECT_THAT([&] { check_replaceable(longest + "r"); }, fails_saying("name too long"));
}

TEST(limits, a_bad_value_gets_the_range_or_the_nearest_word) {
  const auto setting_of = [](const char* name, const char* value) {
    return [=] {
      options into;
      apply_setting(into, {name, value}, name);
    };
  };
  EXPECT_NO_THROW(setting_of("memory-limit", "1024P")());
  EXPECT_NO_THROW(setting_of("memory-limit", "1.0 EiB")());
  EXPECT_NO_THROW(setting_of("link-timeout", "1m")());
  EXPECT_NO_THROW(setting_of("link-timeout", "24h")());
  EXPECT_THAT(setting_of("link-timeout", "25h"), fails_saying("from 2 to 86400"));
  EXPECT_THAT(setting_of("report", "leaks.HTML,leaks.json"), fails_saying("--html OUT"));
  EXPECT_THAT(setting_of("memory-limit", "1025P"), fails_saying("at most 1.0 EiB"));
  EXPECT_THAT(setting_of("stack-size", "99999999P"), fails_saying("from 64.0 KiB to 4.0 GiB"));
  EXPECT_THAT(setting_of("shuffle", "18446744073709551616"), fails_saying("below 2^64"));
  EXPECT_THAT(setting_of("shuffle", "randon"), fails_saying("Did you mean random?"));
  EXPECT_THAT(setting_of("workers", "atuo"), fails_saying("Did you mean auto?"));
  EXPECT_THAT(setting_of("memory-limit", "atuo"), fails_saying("Did you mean auto?"));
}

TEST(spelling, a_variable_in_the_style_of_another_runtime_or_with_a_slip_in_its_prefix_is_recognised) {
  for (const auto& [typed, meant] : {std::pair<const char*, std::string>{"CORBEL_NUM_WORKERS", "WORKERS"},
                                     {"CORBEL_NUM_THREADS", "WORKERS"},
                                     {"CORBEL_LOG_LEVEL", "LOG"},
                                     {"CORBEL_MEM_LIMIT", "MEMORY_LIMIT"},
                                     {"CORBEL_REPORT_FILE", "REPORT"},
                                     {"CORBLE_LEAKS", "LEAKS"},
                                     {"corbel_workers", "WORKERS"}}) {
    EXPECT_THAT(complaints_about_variable(typed), testing::ElementsAre(testing::EndsWith("CORBEL_" + meant + "?")));
  }
  for (const char* const other :
       {"CORAL_WORKERS", "CORBELS_HOME", "OMP_NUM_THREADS", "CORBEL_TEST_HOSTS", "_", "corbel", "CORBEL_LIB_DIR",
        "CORBEL_LEAK_FINDINGS", "CORBEL_CLAIMED_RANK", "CORBEL_LAUNCHER"}) {
    EXPECT_THAT(complaints_about_variable(other), testing::IsEmpty());
  }
}

TEST(spelling, every_variable_is_found_from_a_dropped_letter_and_is_itself_left_alone) {
  for (const option_spec& spec : option_specs()) {
    const std::string variable = variable_of(spec.name);
    EXPECT_THAT(complaints_about_variable(variable), testing::IsEmpty());
    EXPECT_THAT(complaints_about_variable(variable.substr(0, variable.size() - 1)),
                testing::ElementsAre(testing::EndsWith(variable + "?")));
  }
}

}  // namespace
}  // namespace corbel::rt
