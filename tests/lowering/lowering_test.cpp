// The guide for compiler writers: its examples give the right results, and its text agrees with them and the headers.
#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <filesystem>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "rt/base/file.hpp"
#include "rt/telemetry/report.hpp"
#include "tests/support/process.hpp"

namespace corbel::test {
namespace {

using std::to_string;

struct job_shape {
  int locales;
  const char* transport;
  const char* shuffle = "off";

  friend std::ostream& operator<<(std::ostream& out, const job_shape& shape) {
    return out << shape.locales << '_' << shape.transport;
  }
};

class example : public testing::TestWithParam<job_shape> {
 protected:
  static outcome run_job(const std::vector<std::string>& rest) {
    command what{{CORBEL_COMMAND, "run", "-n", to_string(GetParam().locales), "--workers", "2", "--transport",
                  GetParam().transport, "--shuffle", GetParam().shuffle, "--fail-on-leak"}};
    what.argv.insert(what.argv.end(), rest.begin(), rest.end());
    return run(what);
  }

  static std::string output_of(const std::vector<std::string>& rest) {
    const outcome ended = run_job(rest);
    EXPECT_EQ(ended.status, 0) << ended.err;
    return ended.out;
  }

  // An uncaught error sets the exit status, so a leak would show only in the text.
  static outcome uncaught(const std::vector<std::string>& rest, const std::string& message) {
    outcome ended = run_job(rest);
    EXPECT_EQ(ended.status, 1);
    EXPECT_NE(ended.err.find(message), std::string::npos) << ended.err;
    EXPECT_EQ(ended.err.find("leaked"), std::string::npos) << ended.err;
    return ended;
  }

  static std::uint64_t gets_to_assign(const std::vector<std::string>& bounds) {
    const scratch_dir folder;
    const std::string path = folder.path() + "/report.json";
    std::vector<std::string> rest{"--report", path, assign};
    rest.insert(rest.end(), bounds.begin(), bounds.end());
    EXPECT_EQ(output_of(rest), "A equals B\n");
    std::uint64_t gets = 0;
    for (const auto& row : rt::telemetry::from_json(rt::read_file(path).value_or("")).by_site) {
      if (row.op == "get" && row.array == "B") gets += row.count;
    }
    return gets;
  }

  static int locales() { return GetParam().locales; }
  static std::string last_locale() { return to_string(locales() - 1); }

  static constexpr const char* assign = CORBEL_EXAMPLE_BIN "/lowering_assign";
};

INSTANTIATE_TEST_SUITE_P(at, example,
                         testing::Values(job_shape{1, "auto"}, job_shape{2, "auto"}, job_shape{5, "auto", "random"},
                                         job_shape{2, "ofi"}, job_shape{3, "ofi"}),
                         testing::PrintToStringParamName());

TEST_P(example, tasks_are_joined_and_may_wait_for_each_other) {
  EXPECT_EQ(output_of({CORBEL_EXAMPLE_BIN "/lowering_task"}), "fib(20) is 6765\nthe pipeline gives 2225\n");
}

TEST_P(example, loops_cover_their_range_once) {
  EXPECT_EQ(output_of({CORBEL_EXAMPLE_BIN "/lowering_loop"}),
            "the squares below 0 add up to 0\nthe squares below 100000 add up to 333328333350000\n");
}

TEST_P(example, on_statements_run_on_their_targets) {
  EXPECT_EQ(output_of({CORBEL_EXAMPLE_BIN "/lowering_on"}), "locale " + last_locale() +
                                                                " made the count 42\nthe visits add up to " +
                                                                to_string(locales() * (locales() + 1)) + "\n");
}

TEST_P(example, an_array_is_filled_indexed_and_reduced) {
  EXPECT_EQ(output_of({CORBEL_EXAMPLE_BIN "/lowering_array"}),
            "A[999] is 2997, and the sum is " + to_string(3 * (999 * 1000 / 2 - 55) + 2997) + "\n");
}

TEST_P(example, every_exit_of_a_scope_cleans_up_and_keeps_the_first_error) {
  EXPECT_EQ(output_of({CORBEL_EXAMPLE_BIN "/lowering_scope_exit"}),
            "to the end: done; tasks 1, logs 1, array gone\n"
            "huge buffer: no memory; tasks 0, logs 0, array never made\n"
            "huge array: no memory; tasks 0, logs 0, array never made\n"
            "throw: it gave up; tasks 1, logs 1, array gone\n"
            "failed cleanup: the log is full; tasks 1, logs 1, array gone\n"
            "both: it gave up; tasks 1, logs 1, array gone\n");
}

TEST_P(example, an_error_is_caught_by_its_type_or_ends_the_program) {
  EXPECT_EQ(uncaught({CORBEL_EXAMPLE_BIN "/lowering_error"}, "from locale " + last_locale() + ": a value is odd").out,
            "caught from locale " + last_locale() + ": 500 is above 100\n");
}

TEST_P(example, assignment_between_aligned_arrays_gets_nothing) {
  EXPECT_EQ(gets_to_assign({"-7", "30000", "-7", "30000"}), 0U);
}

TEST_P(example, assignment_between_other_arrays_gets_strips) {
  const std::uint64_t gets = gets_to_assign({"-7", "30000", "-50000", "31000"});
  EXPECT_EQ(gets > 0, locales() > 1);
  // A strip has 1,024 elements, and is cut short at the end of a chunk or of a part of B.
  EXPECT_LE(gets, 30U + 20U * static_cast<unsigned>(locales()));
}

TEST_P(example, assignment_takes_fewer_elements_than_locales) {
  EXPECT_EQ(output_of({assign, "5", "6", "0", "7"}), "A equals B\n");
}

TEST_P(example, assignment_leaves_early_with_its_error_and_frees_both_arrays) {
  EXPECT_EQ(output_of({assign, "0", "30000", "0", "900000", "29990"}),
            "locale " + last_locale() + " found that B[29990] is negative\n");
}

TEST_P(example, assignment_from_too_short_an_array_is_an_error) {
  EXPECT_EQ(uncaught({assign, "0", "3000", "0", "2999"}, "outside array \"B\"").out, "");
}

TEST_P(example, calls_fail_as_their_contracts_say) {
  EXPECT_EQ(output_of({CORBEL_TEST_BIN "/lowering_contracts"}), "");
}

std::string source_text(const std::string& path) {
  std::string text = rt::read_file(CORBEL_SOURCE "/" + path).value_or("");
  EXPECT_FALSE(text.empty()) << path;
  return text;
}

std::vector<std::string> files_in(const std::string& folder) {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::directory_iterator(CORBEL_SOURCE "/" + folder)) {
    paths.push_back(folder + "/" + entry.path().filename().string());
  }
  return paths;
}

std::string without_indentation(const std::string& text) {
  std::string result = "\n";
  std::istringstream lines(text);
  for (std::string line; std::getline(lines >> std::ws, line);) result += line + "\n";
  return result;
}

std::set<std::string> corbel_names_in(const std::string& text) {
  std::string spaced = text;
  std::ranges::replace_if(spaced, [](unsigned char each) { return std::isalnum(each) == 0 && each != '_'; }, ' ');
  std::set<std::string> names;
  std::istringstream words(spaced);
  for (std::string word; words >> word;) {
    if (word.starts_with("corbel_") || word.starts_with("CORBEL_")) names.insert(word);
  }
  return names;
}

TEST(guide, shows_only_code_of_the_example_that_it_last_linked_to) {
  const std::string guide = source_text("docs/compilers.md");
  const std::string opening = "\n```c\n";
  const std::string link = "](../examples/lowering/";
  std::set<std::string> shown;
  for (auto start = guide.find(opening); start != std::string::npos; start = guide.find(opening, start)) {
    start += opening.size();
    const std::string code = guide.substr(start, guide.find("```", start) - start);
    const auto linked = guide.rfind(link, start);
    ASSERT_NE(linked, std::string::npos) << code;
    const auto name = linked + link.size();
    const std::string path = "examples/lowering/" + guide.substr(name, guide.find(')', name) - name);
    EXPECT_NE(without_indentation(source_text(path)).find(without_indentation(code)), std::string::npos)
        << path << " lacks these lines:\n"
        << code;
    shown.insert(path);
  }
  for (const std::string& path : files_in("examples/lowering")) {
    EXPECT_TRUE(shown.contains(path) || !path.ends_with(".c")) << "the guide shows nothing of " << path;
  }
}

TEST(guide, names_only_what_the_headers_have) {
  std::set<std::string> declared;
  for (const std::string& path : files_in("include/corbel/abi")) declared.merge(corbel_names_in(source_text(path)));
  const std::set<std::string> used = corbel_names_in(source_text("docs/compilers.md"));
  ASSERT_TRUE(used.contains("corbel_begin"));
  for (const std::string& name : used) EXPECT_TRUE(declared.contains(name)) << name;
}

}  // namespace
}  // namespace corbel::test
