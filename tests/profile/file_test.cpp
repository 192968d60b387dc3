// A profile's file: what is kept, what is refused, and that no view fails on what is accepted.
#include <gmock/gmock.h>

#include <random>

#include "cli/report/spellings.hpp"
#include "cli/report/views.hpp"
#include "rt/base/error.hpp"
#include "rt/base/text_file.hpp"
#include "rt/profile/profile_file.hpp"
#include "tests/support/process.hpp"

namespace corbel::rt::profile {
namespace {

using testing::HasSubstr;

std::string stored_text() { return read_text_file(CORBEL_STORED_PROFILE); }

std::string stored_with(std::string_view old, std::string_view replacement) {
  std::string text = stored_text();
  return text.replace(text.find(old), old.size(), replacement);
}

std::string complaint_about(std::string_view text) {
  try {
    from_json(text);
    return "none";
  } catch (const failure& problem) {
    return problem.what();
  }
}

// The stored file is never changed: every later Corbel must read it.
TEST(profile_file, of_version_1_is_read_and_written_as_it_was_stored) {
  const profile read = load(CORBEL_STORED_PROFILE);
  EXPECT_EQ(read.workers, (std::vector{2, 2}));
  EXPECT_EQ(read.frames.at(4), (frame{"operator()", "src/solver.cpp", 22, "/opt/solver", 8400, true, false}));
  EXPECT_EQ(read.stacks.at(3), (stack_node{2, 3, true}));
  EXPECT_EQ(read.statements.at(0), (statement{statement_kind::loop, "src/solver.cpp", 21, {0}, {}, 10}));
  EXPECT_EQ(read.samples.at(1), (sample{0, 0, state::communication, 5, 1, none, 400, 20}));
  EXPECT_EQ(read.events.events.at(2), (event{event_kind::message, 0, 0, 0, 2000, 3000, 2, 1, 8}));
  EXPECT_EQ(to_json(read), stored_text());
}

TEST(profile_file, is_ascii_whatever_the_names) {
  profile taken = load(CORBEL_STORED_PROFILE);
  taken.variables[0].name = "gr\xc3\xb6\xff";
  taken.events = {};
  const test::scratch_dir scratch;
  const std::string path = scratch.path() + "/p.json";
  save(taken, path);
  EXPECT_TRUE(std::ranges::all_of(read_text_file(path), [](unsigned char each) { return each < 0x80; }));
  taken.variables[0].name = "gr\xc3\xb6\xef\xbf\xbd";
  EXPECT_EQ(load(path), taken);
}

TEST(profile_file, may_have_fields_and_columns_of_a_later_corbel) {
  const profile known = from_json(stored_text());
  EXPECT_EQ(from_json(stored_with(R"("job")", R"("later": {"a": []}, "job")")), known);
  EXPECT_EQ(from_json(stored_with("[2,3,1]", R"([2,3,1,"later"])")), known);
}

TEST(profile_file, that_is_cut_anywhere_says_so) {
  const std::string text = stored_text();
  for (std::size_t length = 1; length + 1 < text.size(); ++length) {
    ASSERT_THAT(complaint_about(text.substr(0, length)), HasSubstr("cut short")) << length;
  }
  EXPECT_TRUE(claims_to_be_profile(text.substr(0, 40)));
}

TEST(profile_file, that_is_foreign_or_newer_says_so) {
  EXPECT_EQ(complaint_about(" \n"), "it is empty");
  EXPECT_THAT(complaint_about("\177ELF"), HasSubstr("not JSON"));
  EXPECT_THAT(complaint_about("[1e999]"), HasSubstr("too large"));
  for (const std::string& foreign :
       {std::string("7"), std::string(R"({"format": "corbel-report", "job": "corbel-profile"})"),
        std::string(50'000, '[') + std::string(50'000, ']')}) {
    EXPECT_THAT(complaint_about(foreign), HasSubstr("not a Corbel profile"));
    EXPECT_FALSE(claims_to_be_profile(foreign));
  }
  EXPECT_TRUE(claims_to_be_profile(R"({"by_peer": [], "by_site": [], "format": "corbel-profile"})"));
  EXPECT_THAT(complaint_about(R"({"format": "corbel-profile", "version": 2})"), HasSubstr("has version 2"));
}

TEST(profile_file, that_is_inconsistent_says_where) {
  for (const auto& [old, replacement, complaint] : std::vector<std::array<const char*, 3>>{
           {"[2,3,1]", "[3,3,1]", R"("stacks"[3][0] is not one of the 3 stacks before it)"},
           {"[2,3,1]", "[2,8,1]", "not one of the 8 frames"},
           {"[2,3,1]", "[2,3]", "not a list of at least 3 values"},
           {"[-1,3]", "[2,3]", "nests before it"},
           {"[13,4,28]", "[15,4,28]", "15 strings"},
           {"21,[0]", "21,[2]", "2 variables"},
           {R"([1,1,"idle")", R"([2,1,"idle")", "2 locales"},
           {R"([1,1,"idle")", R"([1,2,"idle")", "2 workers of its locale"},
           {R"("idle")", R"("asleep")", "not a word such as"},
           {"450,0", "18446744073709551615,0", "a time that a run can have taken"},
           {R"("tick_ns": 1000000)", R"("tick_ns": 0)", "a whole number from 1"},
           {R"("nests")", R"("nets")", R"(lacks "nests")"}}) {
    EXPECT_THAT(complaint_about(stored_with(old, replacement)), HasSubstr(complaint));
  }
}

// Mostly a number for a number, since little else gets past the JSON parser.
void mutate(std::string& text, std::mt19937& random) {
  constexpr std::array values{"0",
                              "1",
                              "2",
                              "3",
                              "0",
                              "1",
                              "2",
                              "3",
                              "-1",
                              "-2",
                              "5",
                              "7",
                              "14",
                              "65536",
                              "2147483647",
                              "4294967295",
                              "9000000000000",
                              "18446744073709551615",
                              "1.5",
                              "null",
                              "[]",
                              "\"\""};
  const std::size_t at = random() % text.size();
  const std::size_t first = text.find_first_of("0123456789", at);
  if (random() % 16 == 0 || first == std::string::npos) {
    text[at] = static_cast<char>(random());
  } else {
    text.replace(first, text.find_first_not_of("0123456789", first) - first, values.at(random() % values.size()));
  }
}

TEST(profile_file, that_is_mutated_is_refused_or_shown) {
  namespace views = cli::report;
  const std::string original = stored_text();
  std::mt19937 random(9);
  int accepted = 0;
  constexpr int rounds = 2000;
  for (int round = 0; round < rounds; ++round) {
    std::string text = original;
    for (auto left = 1 + random() % 3; left > 0; --left) mutate(text, random);
    if (complaint_about(text) != "none") continue;
    ++accepted;
    SCOPED_TRACE(text);
    profile read = from_json(text);
    ASSERT_EQ(from_json(to_json(read)), read);
    views::unify_spellings(read);
    const views::analysis found(read, round % 2 == 0);
    for (const views::blame& each : found.variables) {
      ASSERT_LE(each.exclusive, each.inclusive);
      ASSERT_LE(each.inclusive, found.total.busy());
    }
    for (const std::string& shown : {summary_text(found, true, false), profile_page(found), figures_json(found),
                                     folded_stacks(found), views::timeline_json(read)}) {
      ASSERT_EQ(shown.find('\x1b'), std::string::npos);
    }
    ASSERT_THAT(pprof_file(found), testing::StartsWith("\x1f\x8b"));
  }
  EXPECT_GT(accepted, rounds / 10);
  EXPECT_LT(accepted, rounds * 9 / 10);
}

}  // namespace
}  // namespace corbel::rt::profile
