// A page as other processes see it, and the directory that holds it.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/stat.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <random>
#include <set>

#include "rt/base/error.hpp"
#include "rt/telemetry/ended_pages.hpp"
#include "rt/telemetry/page_format.hpp"
#include "rt/telemetry/page_reader.hpp"
#include "rt/telemetry/run_dir.hpp"
#include "tests/telemetry/page_owner.hpp"

namespace corbel::rt::telemetry {
namespace {

namespace fs = std::filesystem;
using test::page_owner;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

// Nothing if the page is gone or its locale has ended.
std::optional<report> read_page(const std::string& path) {
  const std::optional<page_file> opened = open_page_file(path);
  if (!opened || !opened->is_alive || read_summary(*opened).state != format::page_state::running) return std::nullopt;
  return read_last_page(path);
}

class page : public testing::Test {
 protected:
  page() { use(directory); }
  void TearDown() override { ::unsetenv("CORBEL_RUN_DIR"); }

  static void use(const std::string& path) { ::setenv("CORBEL_RUN_DIR", path.c_str(), 1); }
  [[nodiscard]] std::string only_page() const { return list_pages(directory).at(0); }

  [[nodiscard]] page_summary only_summary() const { return read_summary(open_page_file(only_page()).value()); }

  // Leaves the page of a job that ended with `status`.
  void run_job(const std::string& job, int status) const {
    page_owner owner(directory, job, 1, 2);
    owner.tell({"exit " + std::to_string(status)});
    owner.wait();
  }

  [[nodiscard]] std::set<std::string> stored_jobs() const {
    std::set<std::string> jobs;
    for (const std::string& path : list_pages(directory)) jobs.emplace(job_of_page(path).value());
    return jobs;
  }

  // The bytes of a page with every kind of record.
  [[nodiscard]] std::string sample() const {
    page_owner owner(directory, "aaaa0001", 0, 2);
    owner.tell({"allocate a.cpp 1 100", "get a.cpp 2 grid 1 8"});
    const std::string bytes = read_file(only_page()).value();
    return bytes.substr(0, parse_summary(bytes).used);
  }

  test::scratch_dir scratch;
  std::string directory = scratch.path();
};

TEST_F(page, another_process_reads_what_the_owner_has_counted) {
  page_owner owner(directory, "aaaa0001", 1, 3);
  owner.tell({"allocate early.cpp 1 100", "get a.cpp 2 grid 2 8", "gauges 4096 512 8192"});
  const page_summary summary = only_summary();
  EXPECT_EQ(summary.pid, static_cast<std::uint32_t>(owner.pid()));
  EXPECT_EQ(summary.workers, 2U);
  EXPECT_THAT(summary.command, testing::EndsWith("page_owner aaaa0001 1 3"));

  const report seen = read_page(only_page()).value();
  EXPECT_EQ(seen.job, "aaaa0001");
  EXPECT_EQ(seen.locales, 3);
  EXPECT_FALSE(seen.incomplete);
  EXPECT_THAT(seen.leaks, ElementsAre(leak{"early.cpp", 1, "", 1, 100, {1}}));
  EXPECT_THAT(seen.by_site, ElementsAre(site_traffic{"a.cpp", 2, "grid", "get", 1, 8}));
  EXPECT_THAT(seen.by_peer, ElementsAre(peer_traffic{1, 2, "get", 1, 8}));
  EXPECT_THAT(seen.memory, ElementsAre(testing::FieldsAre(1, 100U, 4096U, 512U, testing::Gt(0U), 8192U)));
  EXPECT_EQ(fs::status(only_page()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(page, closing_ends_the_page_and_counting_goes_on) {
  page_owner owner(directory, "aaaa0001");
  owner.tell({"close", "close", "sites 2000 a.cpp"});
  EXPECT_FALSE(read_page(only_page()));
  EXPECT_EQ(only_summary().state, format::page_state::finalized);
  EXPECT_EQ(owner.ask("totals"), "2000 sites, 2000 bytes");
  EXPECT_EQ(owner.wait().err, "");
}

TEST_F(page, it_can_be_read_while_it_grows_and_sites_past_the_last_share_a_row) {
  page_owner owner(directory, "aaaa0001");
  owner.write("sites 70000 a.cpp\n");
  for (std::uint64_t live = 0; live < 70000;) {
    const std::uint64_t now = read_page(only_page()).value().memory.at(0).live;
    ASSERT_GE(now, live);
    live = now;
  }
  // Two ids are fixed, and page_owner has a site of its own.
  EXPECT_EQ(read_page(only_page())->leaks.at(0), (leak{"(other sites)", 0, "(other sites)", 4467, 4467, {0}}));
}

TEST_F(page, a_file_that_cannot_grow_is_marked_and_the_owners_report_stays_exact) {
  page_owner owner(directory, "aaaa0001", 0, 1, "export FILE_SIZE_LIMIT=100000");
  owner.tell({"sites 5000 a.cpp"});
  EXPECT_EQ(owner.ask("totals"), "5000 sites, 5000 bytes");
  const report seen = read_page(only_page()).value();
  EXPECT_TRUE(seen.incomplete);
  EXPECT_THAT(seen.leaks.size(), testing::AllOf(testing::Gt(0U), testing::Lt(5000U)));
  EXPECT_EQ(owner.wait().status, 0);
}

TEST_F(page, without_a_file_locale_0_warns_once_and_counts_all_the_same) {
  const std::string not_a_directory = scratch.write("file", "");
  for (const auto& [path, shell] :
       {std::pair{not_a_directory, ":"}, {directory + "/run", "export FILE_SIZE_LIMIT=0"}}) {
    for (const int locale : {0, 1}) {
      page_owner owner(path, "aaaa0001", locale, 2, shell);
      owner.tell({"allocate a.cpp 1 100"});
      EXPECT_EQ(owner.ask("totals"), "1 sites, 100 bytes");
      const test::outcome end = owner.wait();
      EXPECT_EQ(end.status, 0);
      EXPECT_EQ(end.err.find("`corbel ps` will not see it") != std::string::npos, locale == 0) << end.err;
    }
  }
  EXPECT_TRUE(fs::is_empty(directory + "/run"));
}

TEST_F(page, a_programs_file_that_took_the_pages_descriptor_is_left_alone) {
  const std::string own_file = scratch.write("data", "mine");
  page_owner owner(directory, "aaaa0001");
  owner.tell({"reuse " + own_file, "sites 5000 a.cpp"});
  EXPECT_EQ(owner.ask("totals"), "5000 sites, 5000 bytes");
  EXPECT_EQ(read_file(own_file), "mine");
}

TEST_F(page, a_closed_standard_stream_does_not_become_the_page) {
  const page_owner owner(directory, "aaaa0001", 0, 1, "exec 2>&-");
  EXPECT_FALSE(fs::exists("/proc/" + std::to_string(owner.pid()) + "/fd/2"));
  EXPECT_TRUE(read_page(only_page()));
}

TEST_F(page, a_forked_child_changes_nothing) {
  page_owner owner(directory, "aaaa0001", 0, 2);
  owner.tell({"allocate a.cpp 1 100"});
  const std::string before = read_file(only_page()).value();
  owner.tell({"fork a.cpp 1"});
  EXPECT_TRUE(read_file(only_page()) == before);
  EXPECT_TRUE(read_page(only_page())) << "the parent's page must still be alive";
}

TEST_F(page, a_killed_owners_page_is_dead_and_keeps_its_counts) {
  page_owner killed(directory, "cccc0003");
  killed.tell({"allocate a.cpp 1 100"});
  killed.signal(SIGKILL);
  killed.wait();
  EXPECT_FALSE(read_page(only_page()));
  EXPECT_THAT(read_last_page(only_page()).value().leaks, ElementsAre(leak{"a.cpp", 1, "", 1, 100, {0}}));
  EXPECT_EQ(only_summary().state, format::page_state::running);
  EXPECT_EQ(only_summary().ended, 0U);
  record_found_dead(only_page());
  EXPECT_GT(only_summary().ended, only_summary().started);
}

TEST_F(page, the_first_word_on_the_end_counts_and_the_launcher_adds_its_own) {
  page_owner owner(directory, "aaaa");
  owner.tell({"lose link", "close", "exit 3"});
  owner.wait();
  record_verdict("aaa", 9, "another job's");
  EXPECT_EQ(only_summary().state, format::page_state::followed);
  EXPECT_EQ(only_summary().cause, "link");
  EXPECT_EQ(only_summary().exit_status, 3);
  EXPECT_FALSE(only_summary().job_status);
  record_verdict("aaaa", 0, "first line\nsecond");
  EXPECT_EQ(only_summary().job_status, 0);
  EXPECT_EQ(only_summary().cause, "first line");
}

TEST_F(page, beyond_the_limits_successes_go_before_failures_and_the_last_and_the_live_stay) {
  const page_owner alive(directory, "live");
  run_job("failed", 1);
  for (const char* job : {"good1", "good2", "good3", "good4"}) run_job(job, 0);
  const std::string history = scratch.write("good1.history", "");
  const std::array users_files{scratch.write("notes.page", ""), scratch.write("shell.history", "")};
  tidy_directory(directory, {.jobs = 5});
  EXPECT_EQ(stored_jobs().size(), 6U);
  tidy_directory(directory, {.jobs = 4});
  EXPECT_THAT(stored_jobs(), ElementsAre("failed", "good3", "good4", "live"));
  EXPECT_FALSE(fs::exists(history));
  tidy_directory(directory, {.bytes = 1000});
  EXPECT_THAT(stored_jobs(), ElementsAre("good4", "live"));
  tidy_directory(directory, {.age = std::chrono::seconds(0)});
  EXPECT_THAT(stored_jobs(), ElementsAre("live"));
  for (const std::string& path : users_files) EXPECT_TRUE(fs::exists(path)) << path;
}

TEST_F(page, a_new_job_sweeps_old_rubbish_but_not_a_long_job_that_has_just_died) {
  page_owner killed(directory, "long");
  killed.signal(SIGKILL);
  killed.wait();
  const std::string just_died = only_page();
  const std::string young_draft = scratch.write("bbbb0002.0.77.page.new", "");
  const std::string old_draft = scratch.write("bbbb0002.0.78.page.new", "");
  const std::string old_rubbish = scratch.write("cccc0003.0.79.page", "of another version");
  for (const std::string& path : {just_died, old_draft, old_rubbish}) {
    fs::last_write_time(path, fs::last_write_time(path) - std::chrono::days(30));
  }
  const page_owner next(directory, "dddd0004");
  for (const std::string& path : {old_draft, old_rubbish}) EXPECT_FALSE(fs::exists(path)) << path;
  for (const std::string& path : {just_died, young_draft}) EXPECT_TRUE(fs::exists(path)) << path;
}

TEST_F(page, a_pipe_or_a_directory_with_a_pages_name_is_skipped) {
  ASSERT_EQ(::mkfifo((directory + "/pipe.0.1.page").c_str(), 0600), 0);
  fs::create_directory(directory + "/folder.0.1.page");
  ASSERT_EQ(list_pages(directory).size(), 2U);
  for (const std::string& path : list_pages(directory)) EXPECT_FALSE(read_page(path));
}

TEST_F(page, a_page_cut_anywhere_is_refused) {
  const std::string whole = sample();
  ASSERT_EQ(parse_page(whole, 0).leaks.size(), 1U);
  for (std::size_t size = 0; size < whole.size(); size += size < 32 ? 1U : 61U) {
    EXPECT_THROW(parse_page(whole.substr(0, size), 0), failure) << size;
  }
}

TEST_F(page, another_version_is_named_and_an_unknown_record_is_skipped) {
  std::string bytes = sample();
  const report before = parse_page(bytes, 0);
  const format::record unknown{.bytes = 64, .kind = static_cast<format::record_kind>(200), .rows = 1'000'000};
  bytes.append(reinterpret_cast<const char*>(&unknown), sizeof unknown).append(32, 'x');
  const std::uint64_t used = bytes.size();
  std::memcpy(&bytes[offsetof(format::header, used)], &used, sizeof used);
  EXPECT_EQ(parse_page(bytes, 0), before);

  const std::uint32_t version = 99;
  std::memcpy(&bytes[offsetof(format::header, version)], &version, sizeof version);
  EXPECT_THAT([&] { parse_page(bytes, 0); }, ThrowsMessage<failure>(HasSubstr("version 99")));
}

TEST_F(page, a_damaged_page_is_read_or_refused) {
  const std::string whole = sample();
  std::mt19937 random(1);
  int refused = 0;
  int accepted = 0;
  // Every word of the header and of each place where a record can start, with values near the edges.
  for (std::size_t at = 0; at < whole.size(); at += 4) {
    if (at >= 128 && at % format::alignment >= sizeof(format::record)) continue;
    for (const std::uint32_t value : {0U, 65535U, 0xffffffffU, static_cast<std::uint32_t>(random())}) {
      std::string damaged = whole;
      std::memcpy(&damaged[at], &value, sizeof value);
      try {
        accepted += parse_page(damaged, 0).memory.size() == 1 ? 1 : 0;
      } catch (const failure&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(refused, 50);
  EXPECT_GT(accepted, 50);
}

TEST_F(page, the_run_directory_is_made_private_and_absolute) {
  use(fs::relative(directory + "/a/b").string() + "/");
  const std::string made = run_directory();
  EXPECT_TRUE(made.starts_with('/'));
  EXPECT_TRUE(fs::equivalent(made, directory + "/a/b"));
  EXPECT_EQ(fs::status(made).permissions(), fs::perms::owner_all);
}

TEST_F(page, by_default_it_is_in_the_users_runtime_directory) {
  use("");
  ::setenv("XDG_RUNTIME_DIR", directory.c_str(), 1);
  EXPECT_EQ(run_directory(), directory + "/corbel");
  ::unsetenv("XDG_RUNTIME_DIR");
}

TEST_F(page, a_run_directory_that_others_can_write_to_is_refused_and_not_swept) {
  const std::string dead = scratch.write("aaaa0001.0.1.page", "");
  fs::last_write_time(dead, fs::last_write_time(dead) - std::chrono::days(30));
  for (const fs::perms extra : {fs::perms::group_write, fs::perms::others_write}) {
    fs::permissions(directory, fs::perms::owner_all | extra);
    EXPECT_THAT([] { run_directory(); }, ThrowsMessage<failure>(HasSubstr("other users can write to it")));
    tidy_run_directory();
    EXPECT_TRUE(fs::exists(dead));
  }
}

TEST_F(page, a_run_directory_that_another_user_owns_is_refused) {
  if (::chown(directory.c_str(), ::geteuid() + 1, static_cast<gid_t>(-1)) != 0)
    GTEST_SKIP() << "only root can give a directory away";
  EXPECT_THAT([] { run_directory(); }, ThrowsMessage<failure>(HasSubstr("another user owns it")));
}

TEST_F(page, sweeping_does_not_make_the_directory) {
  use(directory + "/missing");
  tidy_run_directory();
  record_verdict("aaaa0001", 0, "");
  EXPECT_TRUE(fs::is_empty(directory));
  EXPECT_THAT(list_pages(directory + "/missing"), IsEmpty());
}

}  // namespace
}  // namespace corbel::rt::telemetry
