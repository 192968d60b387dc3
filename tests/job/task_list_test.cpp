// A locale's tasks and profile, asked for as the agent does it. It needs no gRPC, so it runs under the sanitizers too.
#include "rt/telemetry/task_list.hpp"

#include <gmock/gmock.h>
#include <sys/wait.h>

#include <algorithm>
#include <bit>
#include <csignal>
#include <random>

#include "rt/base/error.hpp"
#include "rt/telemetry/ended_pages.hpp"
#include "rt/telemetry/profile_inquiry.hpp"
#include "tests/support/eventually.hpp"
#include "tests/support/process.hpp"

namespace corbel::rt::telemetry {
namespace {

using namespace std::chrono_literals;
using test::child;

constexpr const char* hung_job = CORBEL_TEST_BIN "/hung_job";

test::command job_of(const char* locales, const char* workers, std::vector<std::string> words) {
  words.insert(words.begin(), {CORBEL_COMMAND, "run", "-n", locales, "--workers", workers, hung_job});
  return {words};
}

// Throws, with the job's errors, as soon as the job has ended, or if the time runs out.
template <class Condition>
void await(child& job, const std::string& what, Condition holds) {
  const auto has_ended = [&] {
    siginfo_t found{};
    return ::waitid(P_PID, static_cast<id_t>(job.pid()), &found, WEXITED | WNOHANG | WNOWAIT) != 0 || found.si_pid != 0;
  };
  bool has_held = false;
  const bool is_in_time = test::eventually([&] {
    has_held = holds();
    return has_held || has_ended();
  });
  if (has_held) return;
  if (!is_in_time) job.signal(SIGKILL);
  const test::outcome ended = job.wait();
  const std::string event = is_in_time ? "the job ended with status " + std::to_string(ended.status) : "time ran out";
  throw std::runtime_error(event + " before " + what + "\nerrors:\n" + ended.err);
}

// False also if the page is gone.
bool ask(const std::string& page, inquiry what, std::uint64_t argument) {
  const std::optional<page_file> opened = open_page_file(page, true);
  return opened && inquire(*opened, what, argument);
}

std::string answer_of(child& job, const std::string& page, std::uint64_t entries = task_list::most_asked) {
  const std::uint64_t asked = wall_time();
  await(job, "the inquiry was taken", [&] { return ask(page, inquiry::tasks, entries); });
  std::optional<answer> found;
  await(job, "the answer came", [&] {
    found = read_answer(page, inquiry::tasks, asked, SIZE_MAX);
    return found.has_value();
  });
  return found.value().bytes;
}

// Of a job's only locale, once `holds` does.
template <class Predicate>
task_list list_when(child& job, Predicate holds, std::uint64_t entries = task_list::most_asked) {
  EXPECT_EQ(job.read_line(), "ready");
  const std::string page = list_pages(job.run_dir()).at(0);
  task_list list;
  await(job, "the tasks were as expected", [&] {
    list = parse_task_list(answer_of(job, page, entries));
    return holds(list);
  });
  return list;
}

std::uint64_t count_in(const task_list& list, task_state state) {
  std::uint64_t count = 0;
  for (const task_entry& each : list.entries) count += each.state == state ? each.count : 0;
  return count;
}

task_list list_of_lock_cycle() {
  child job(job_of("1", "2", {"locks"}));
  return list_when(job, [](const task_list& seen) {
    return std::ranges::count(seen.entries, true, &task_entry::awaits_holder) == 2;
  });
}

TEST(TaskList, EachWaiterOfALockCycleLeadsToTheOther) {
  const task_list list = list_of_lock_cycle();
  for (std::uint32_t index = 0; index < list.entries.size(); ++index) {
    const task_entry& entry = list.entries[index];
    if (!entry.awaits_holder) continue;
    EXPECT_FALSE(entry.stack.empty());
    ASSERT_THAT(entry.awaited, testing::ElementsAre(testing::Ne(index)));
    EXPECT_THAT(list.entries[entry.awaited[0]].awaited, testing::Contains(index));
  }
}

TEST(TaskList, AMillionUnstartedTasksBehindOneThatSpinsAreOneEntry) {
  child job(job_of("1", "1", {"hog"}));
  const task_list list = list_when(job, [](const task_list& seen) {
    return std::ranges::any_of(seen.entries, [](const task_entry& each) {
      return each.state == task_state::running && each.seconds >= 1 && !each.stack.empty();
    });
  });
  EXPECT_EQ(list.entries.size(), 3U);
  EXPECT_EQ(count_in(list, task_state::unstarted), 1'000'000U);
  EXPECT_EQ(count_in(list, task_state::ready), 1U);
}

TEST(TaskList, TasksThatAllDifferAreCountedWithinTheEntriesAskedFor) {
  child job(job_of("1", "1", {"chain", "150"}));
  const task_list list =
      list_when(job, [](const task_list& seen) { return count_in(seen, task_state::waiting) == 151; }, 1);
  EXPECT_LE(list.entries.size(), 2 * task_list::least_asked);
  EXPECT_TRUE(list.is_abridged);
}

TEST(TaskList, ASystemCallIsSeenAndNotInterrupted) {
  child job(job_of("1", "1", {"poll"}));
  const task_list list =
      list_when(job, [](const task_list& seen) { return count_in(seen, task_state::in_system_call) == 1; });
  EXPECT_GT(list.entries.at(0).stack.size(), 2U);
  EXPECT_EQ(job.wait().status, 0);
}

TEST(TaskList, ABusyJobThatIsAskedAgainAndAgainEndsWellAndLeavesNoAnswer) {
  child job(job_of("2", "2", {"churn"}));
  ASSERT_EQ(job.read_line(), "ready");
  const std::vector<std::string> pages = list_pages(job.run_dir());
  std::size_t entries = 0;
  for (int round = 0; round < 30; ++round) {
    for (const std::string& page : pages) entries += parse_task_list(answer_of(job, page)).entries.size();
  }
  EXPECT_GE(entries, 30U);
  // And the job ends in the middle of one.
  EXPECT_TRUE(ask(pages.at(0), inquiry::tasks, 1));
  const test::outcome ended = job.wait();
  EXPECT_EQ(ended.status, 0) << ended.err;
  for (const std::string& page : pages) EXPECT_FALSE(read_answer(page, inquiry::tasks, 0, SIZE_MAX));
}

TEST(ProfileAnswer, OneIsCompleteAtItsTimeAndAnotherIsCutShortByTheEndOfABusyJob) {
  child job(job_of("2", "2", {"churn"}));
  ASSERT_EQ(job.read_line(), "ready");
  const std::string page = list_pages(job.run_dir()).at(0);
  const auto progress_of = [&](std::uint64_t asker) {
    const std::optional<std::string> stored = read_file(profile_answer_path(page, asker));
    return stored ? std::optional(static_cast<profile_progress>(stored->at(sizeof(answer_header)))) : std::nullopt;
  };
  const auto order_until = [&](const profile_order& order, profile_progress wanted) {
    await(job, "the order had its effect", [&] {
      if (progress_of(order.asker) == wanted) return true;
      ask(page, inquiry::profile, std::bit_cast<std::uint64_t>(order));
      return false;
    });
  };
  order_until({profile_order::begin, 1, 997, 3'600'000}, profile_progress::under_way);
  order_until({profile_order::begin, 2, 997, 300}, profile_progress::complete);
  EXPECT_EQ(progress_of(1), profile_progress::under_way);
  const test::outcome ended = job.wait();
  EXPECT_EQ(ended.status, 0) << ended.err;
  EXPECT_EQ(progress_of(1), profile_progress::cut_short);
  EXPECT_EQ(progress_of(2), profile_progress::complete);
}

TEST(TaskList, AnAnswerGoesWithItsPage) {
  child job({{hung_job, "poll"}});
  ASSERT_EQ(job.read_line(), "ready");
  const std::string page = list_pages(job.run_dir()).at(0);
  answer_of(job, page);
  job.signal(SIGKILL);
  job.wait();
  EXPECT_TRUE(read_answer(page, inquiry::tasks, 0, SIZE_MAX));
  EXPECT_THROW(read_answer(page, inquiry::tasks, 0, 10), failure);
  const std::string part = profile_answer_path(page, 77);
  replace_file(part, "");
  tidy_directory(job.run_dir(), {.age = -1s});
  EXPECT_FALSE(read_file(part));
  EXPECT_FALSE(read_answer(page, inquiry::tasks, 0, SIZE_MAX));
}

TEST(TaskList, DamagedBytesAreRefusedOrGiveValidIndices) {
  const std::string sound = to_bytes(list_of_lock_cycle());
  EXPECT_EQ(to_bytes(parse_task_list(sound)), sound);
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  int refused = 0;
  constexpr int inputs = 5000;
  for (int input = 0; input < inputs; ++input) {
    std::string bytes = sound.substr(0, input % 10 == 0 ? random() % sound.size() + 1 : sound.size());
    for (int changes = 0; changes <= input % 4; ++changes) bytes[random() % bytes.size()] = static_cast<char>(random());
    try {
      const task_list list = parse_task_list(bytes);
      for (const task_entry& each : list.entries) {
        ASSERT_THAT(each.awaited, testing::Each(testing::Lt(list.entries.size())));
        ASSERT_LE(each.state, task_state::finalizing);
        ASSERT_GE(each.seconds, 0);
        for (const code_place& place : each.stack) {
          ASSERT_TRUE(place.module < list.modules.size() || place.module == code_place::in_no_module);
        }
      }
    } catch (const failure&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, inputs);
}

}  // namespace
}  // namespace corbel::rt::telemetry
