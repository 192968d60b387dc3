// The agent and its clients, through the `corbel` command.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <cmath>
#include <csignal>
#include <filesystem>
#include <list>
#include <nlohmann/json.hpp>

#include "agent/client.hpp"
#include "rt/base/error.hpp"
#include "rt/telemetry/inquiry.hpp"
#include "rt/telemetry/page_format.hpp"
#include "rt/telemetry/report.hpp"
#include "rt/telemetry/run_dir.hpp"
#include "tests/telemetry/page_owner.hpp"

namespace corbel::agent {
namespace {

namespace fs = std::filesystem;
namespace telemetry = rt::telemetry;
using nlohmann::json;
using test::outcome;
using test::page_owner;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr int patience_ms = 30'000;

bool becomes_readable(int fd) {
  pollfd event{fd, POLLIN, 0};
  return ::poll(&event, 1, patience_ms) == 1;
}

// Becomes readable when the process ends, though it is no child of the test.
rt::unique_fd watch_process(std::uint32_t pid) {
  return rt::unique_fd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
}

void expect_failure(const outcome& end, int status, const std::string& message) {
  EXPECT_EQ(end.status, status) << end.err;
  EXPECT_THAT(end.err, HasSubstr(message));
  EXPECT_EQ(end.out, "");
}

class watching : public testing::Test {
 protected:
  // An agent that a command started leaves by itself once its socket is gone. It writes as it leaves, so the rest of
  // the directory goes later, with the scratch folder.
  void TearDown() override {
    if (started_.empty() && socket_name(socket()).connect()) note_started_agent();
    fs::remove(socket());
    for (const rt::unique_fd& process : started_) EXPECT_TRUE(becomes_readable(process.get()));
  }

  [[nodiscard]] std::string socket() const { return directory + "/agent.sock"; }
  [[nodiscard]] agent_info info() const { return client({{.socket_path = socket()}}).info(); }
  int note_started_agent() { return started_.emplace_back(watch_process(info().pid)).get(); }

  [[nodiscard]] test::command command(std::vector<std::string> words) const {
    words.insert(words.begin(), CORBEL_COMMAND);
    return {std::move(words), {{"CORBEL_RUN_DIR", directory}}};
  }
  [[nodiscard]] outcome corbel(std::vector<std::string> words) const { return test::run(command(std::move(words))); }

  [[nodiscard]] std::string output_of(std::vector<std::string> words) const {
    const outcome end = corbel(std::move(words));
    EXPECT_EQ(end.status, 0);
    EXPECT_EQ(end.err, "");
    return end.out;
  }

  test::child& start_agent(std::vector<std::string> words = {}) {
    words.insert(words.begin(), "agent");
    test::child& started = agents_.emplace_back(command(std::move(words)));
    EXPECT_THAT(started.read_error_line(), HasSubstr("the agent listens on unix:/"));
    return started;
  }

  test::scratch_dir scratch;
  std::string directory = scratch.path() + "/run";

 private:
  std::list<test::child> agents_;
  std::vector<rt::unique_fd> started_;
};

TEST_F(watching, a_real_job_is_seen_while_it_runs_and_its_saved_report_agrees) {
  using telemetry::leak;
  using telemetry::site_traffic;
  using testing::Contains;
  start_agent();
  const std::string file = scratch.path() + "/report.json";
  test::child job(command({"run", "-n", "2", "--report", file, std::string(CORBEL_TEST_BIN) + "/watched_job"}));
  ASSERT_EQ(job.read_line(), "ready");

  const leak forgotten{"tests/agent/watched_job.cpp", 10, "", 1, 123, {1}};
  const site_traffic gets{"tests/agent/watched_job.cpp", 9, "grid", "get", 10, 80};
  const telemetry::report live = telemetry::from_json(output_of({"leaks", "--json"}));
  const leak grid{"tests/agent/watched_job.cpp", 7, "grid", 2, 8000, {0, 1}, "array"};
  EXPECT_THAT(live.leaks, ElementsAre(grid, forgotten));
  EXPECT_THAT(live.by_site, Contains(gets));

  EXPECT_THAT(job.wait().err, HasSubstr("123 bytes leaked"));
  const telemetry::report saved = telemetry::from_json(rt::read_file(file).value());
  EXPECT_EQ(saved.job, live.job);
  EXPECT_THAT(saved.leaks, ElementsAre(forgotten));
  EXPECT_THAT(saved.by_site, Contains(gets));
  EXPECT_THAT(output_of({"ps"}), HasSubstr(live.job + "  finished"));
}

TEST_F(watching, leaks_and_comm_merge_a_jobs_locales_and_follow_its_changes) {
  start_agent();
  page_owner first(directory, "aaaa0001", 0, 2);
  page_owner second(directory, "aaaa0001", 1, 2);
  first.tell({"allocate heat.cpp 41 1000", "get heat.cpp 57 grid 1 8"});
  second.tell({"allocate heat.cpp 41 2000", "get heat.cpp 57 grid 0 8", "gauges 4096 512 8192"});

  for (const char* verb : {"leaks", "comm"}) {
    const telemetry::report seen = telemetry::from_json(output_of({verb, "--json"}));
    EXPECT_EQ(seen.locales, 2);
    EXPECT_FALSE(seen.incomplete);
    EXPECT_THAT(seen.leaks, ElementsAre(telemetry::leak{"heat.cpp", 41, "", 2, 3000, {0, 1}}));
    EXPECT_THAT(seen.by_site, ElementsAre(telemetry::site_traffic{"heat.cpp", 57, "grid", "get", 2, 16}));
    EXPECT_THAT(seen.by_peer,
                ElementsAre(telemetry::peer_traffic{0, 1, "get", 1, 8}, telemetry::peer_traffic{1, 0, "get", 1, 8}));
    EXPECT_THAT(seen.memory.at(1), testing::FieldsAre(1, 2000U, 4096U, 512U, testing::Gt(0U), 8192U));
  }
  EXPECT_THAT(output_of({"comm"}), testing::ContainsRegex(" 2 +16 .*/s  get  grid   heat.cpp:57"));
  EXPECT_THAT(output_of({"leaks", "--locale", "1"}), HasSubstr("2,000 bytes live in 1 block"));
  expect_failure(corbel({"leaks", "--locale", "2"}), 1, "locale 2 of job aaaa0001 is not to be seen");
  first.tell({"free heat.cpp 41 1000"});
  EXPECT_THAT(output_of({"leaks"}), HasSubstr("2,000 bytes live in 1 block at 1 site"));

  second.signal(SIGKILL);
  second.wait();
  EXPECT_THAT(output_of({"leaks"}), HasSubstr("incomplete"));
  EXPECT_THAT(output_of({"ps"}), HasSubstr(" 1/2 "));
}

TEST_F(watching, locales_that_number_their_sites_differently_are_merged_by_name) {
  start_agent();
  page_owner first(directory, "aaaa0001", 0, 3);
  page_owner second(directory, "aaaa0001", 1, 3);
  page_owner third(directory, "aaaa0001", 2, 3);
  first.tell({"allocate a.cpp 1 100", "allocate b.cpp 1 10"});
  second.tell({"allocate b.cpp 1 10", "allocate a.cpp 1 100", "allocate a.cpp 2 1"});
  third.tell({"allocate b.cpp 1 10", "allocate a.cpp 2 1"});
  EXPECT_THAT(
      telemetry::from_json(output_of({"leaks", "--json"})).leaks,
      ElementsAre(telemetry::leak{"a.cpp", 1, "", 2, 200, {0, 1}}, telemetry::leak{"b.cpp", 1, "", 3, 30, {0, 1, 2}},
                  telemetry::leak{"a.cpp", 2, "", 2, 2, {1, 2}}));
}

TEST_F(watching, ps_lists_jobs_newest_first_and_job_chooses_one) {
  start_agent();
  page_owner older(directory, "aaaa0001");
  const page_owner newer(directory, "aaaa1002");
  older.tell({"allocate a.cpp 1 100"});

  const json jobs = json::parse(output_of({"ps", "--json"})).at("jobs");
  ASSERT_EQ(jobs.size(), 2U);
  EXPECT_EQ(jobs[0].at("id"), "aaaa1002");
  EXPECT_EQ(jobs[1].at("state"), "running");
  EXPECT_EQ(jobs[1].at("locales"), 1);
  EXPECT_EQ(jobs[1].at("live"), 100);
  EXPECT_EQ(jobs[1].at("processes").at(0).at("pid"), older.pid());
  EXPECT_THAT(output_of({"ps", "--job", "aaaa0"}),
              testing::AllOf(HasSubstr("page_owner aaaa0001"), Not(HasSubstr("aaaa1002"))));

  EXPECT_THAT(output_of({"leaks"}), HasSubstr("Job aaaa1002"));
  EXPECT_THAT(output_of({"leaks", "--job", "aaaa0001"}), HasSubstr("a.cpp:1"));
  expect_failure(corbel({"leaks", "--job", "aaaa"}), 1, "the ids of 2 jobs start with");
  expect_failure(corbel({"comm", "--job", "b\xff"}), 1, "no job has the id");
}

TEST_F(watching, with_no_job_ps_is_empty_and_leaks_fails) {
  start_agent();
  EXPECT_EQ(output_of({"ps"}), "No job is running.\n");
  EXPECT_EQ(json::parse(output_of({"ps", "--json"})).at("jobs"), json::array());
  expect_failure(corbel({"leaks", "--json"}), 1, "no job is running");
  // `top` has room for the first line alone.
  EXPECT_THAT(corbel({"leaks", "--agent", socket() + "," + directory + "/absent.sock"}).err,
              testing::MatchesRegex("corbel: no answer from [^\n]*absent.sock[^\n]*\n  no job is running.*"));
}

TEST_F(watching, a_programs_names_arrive_as_text) {
  start_agent();
  page_owner owner(directory, "\x1b[1m\xfe");
  owner.tell({"allocate \x1b[2J\xff 1 8", "get \xff 1 \x1b\xff 0 8"});
  for (const char* verb : {"ps", "top", "leaks", "comm"}) {
    EXPECT_THAT(output_of({verb}), testing::AllOf(HasSubstr("\\x1b[1m"), Not(HasSubstr("\x1b"))));
    EXPECT_TRUE(json::accept(output_of({verb, "--json"})));
  }
}

TEST_F(watching, a_report_larger_than_grpcs_default_limit_arrives) {
  start_agent();
  page_owner owner(directory, "aaaa0001");
  owner.tell({"sites 5000 " + std::string(1000, 'f')});
  EXPECT_EQ(client({{.socket_path = socket()}}).report({}).live.size(), 5000U);
}

// The locale is stopped once it has begun, and its answer is exchanged for a long one.
TEST_F(watching, a_part_of_a_profile_arrives_whole_in_many_pieces) {
  start_agent();
  test::child job({{CORBEL_TEST_BIN "/lively_job"}, {{"CORBEL_RUN_DIR", directory}}});
  ASSERT_EQ(job.read_line(), "ready");
  std::string part;
  for (int number = 0; part.size() < 5 * profile_piece::most_bytes; ++number) part += std::to_string(number);
  bool is_exchanged = false;
  const auto exchange_answer = [&] {
    for (const fs::path& file : fs::directory_iterator(directory)) {
      if (is_exchanged || file.extension() != ".profile") continue;
      job.signal(SIGSTOP);
      siginfo_t stopped{};
      EXPECT_EQ(::waitid(P_PID, static_cast<id_t>(job.pid()), &stopped, WSTOPPED | WNOWAIT), 0);
      rt::replace_file(file, rt::read_file(file).value().substr(0, sizeof(telemetry::answer_header)) + 'c' + part);
      is_exchanged = true;
    }
    return false;
  };
  client asker({{.socket_path = socket()}}, {.timeout = std::chrono::milliseconds(patience_ms)});
  const job_parts taken = asker.profile("", 30, 100, exchange_answer);
  ASSERT_EQ(taken.parts.by_locale.size(), 1U);
  EXPECT_EQ(taken.parts.by_locale.at(0).flaw, "");
  EXPECT_TRUE(taken.parts.by_locale.at(0).bytes == part);

  for (const auto& [seconds, hertz] : {std::pair{0.0, 100U}, {std::nan(""), 100U}, {3601.0, 100U}, {1.0, 10'001U}}) {
    EXPECT_THROW(asker.profile("", seconds, hertz, [] { return false; }), rt::failure);
  }
}

TEST_F(watching, a_bad_page_costs_a_warning_and_no_other_job) {
  start_agent();
  const page_owner good(directory, "aaaa0001");
  const std::string good_bytes = rt::read_file(telemetry::list_pages(directory).at(0)).value();
  const std::string path = directory + "/bad.0.1.page";
  const rt::unique_fd file(::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  ASSERT_TRUE(telemetry::mark_alive(file.get()));
  std::string newer = good_bytes;
  newer[offsetof(telemetry::format::header, version)] = 9;

  for (const auto& [bytes, why] : {std::pair{newer, "version"},
                                   {good_bytes.substr(0, 1300), "cut short"},
                                   {std::string(2000, 'x'), "not a telemetry page"},
                                   {"", "cut short"}}) {
    ASSERT_EQ(::pwrite(file.get(), bytes.data(), bytes.size(), 0), static_cast<ssize_t>(bytes.size()));
    ASSERT_EQ(::ftruncate(file.get(), static_cast<off_t>(bytes.size())), 0);
    const outcome end = corbel({"ps"});
    EXPECT_EQ(end.status, 0);
    EXPECT_THAT(end.out, HasSubstr("aaaa0001"));
    EXPECT_THAT(end.err, testing::AllOf(HasSubstr("skipped " + path), HasSubstr(why)));
  }
}

TEST_F(watching, a_silent_client_and_one_that_sends_rubbish_hold_up_no_other) {
  test::child& agent = start_agent();
  const rt::unique_fd silent = socket_name(socket()).connect();
  const rt::unique_fd rude = socket_name(socket()).connect();
  ASSERT_TRUE(rt::send_all(rude.get(), "GET / HTTP/1.0\r\n\r\n"));
  EXPECT_EQ(output_of({"ps"}), "No job is running.\n");
  agent.signal(SIGTERM);
  EXPECT_EQ(agent.wait().status, 0);
}

TEST_F(watching, a_signal_ends_the_agent_cleanly_and_leaves_the_job_alone) {
  page_owner owner(directory, "aaaa0001");
  for (const int number : {SIGTERM, SIGINT, SIGHUP}) {
    test::child& agent = start_agent();
    EXPECT_EQ(fs::status(socket()).permissions(), fs::perms::owner_read | fs::perms::owner_write);
    EXPECT_THAT(output_of({"ps"}), HasSubstr("aaaa0001"));
    agent.signal(number);
    const outcome end = agent.wait();
    EXPECT_EQ(end.status, 0);
    EXPECT_EQ(end.err, "");
    EXPECT_FALSE(fs::exists(socket()));
  }
  EXPECT_EQ(owner.wait().status, 0);
}

TEST_F(watching, a_killed_agents_socket_is_replaced) {
  for (int round = 0; round < 2; ++round) {
    test::child& agent = start_agent();
    agent.signal(SIGKILL);
    agent.wait();
    ASSERT_TRUE(fs::is_socket(socket()));
  }
  EXPECT_EQ(output_of({"ps"}), "No job is running.\n");
}

TEST_F(watching, of_agents_that_start_at_once_one_stays) {
  std::list<test::child> agents;
  for (int count = 0; count < 4; ++count) agents.emplace_back(command({"agent"}));
  std::vector<std::uint32_t> listening;
  for (test::child& agent : agents) {
    if (const std::string line = agent.read_error_line(); line.find("already listens") != std::string::npos) {
      EXPECT_EQ(agent.wait().status, 1);
    } else {
      listening.push_back(static_cast<std::uint32_t>(agent.pid()));
    }
  }
  EXPECT_THAT(listening, ElementsAre(info().pid));
}

TEST_F(watching, clients_start_an_agent_if_none_runs_and_it_gives_way_to_one_that_stays) {
  const page_owner owner(directory, "aaaa0001");
  std::list<test::child> clients;
  for (int count = 0; count < 4; ++count) clients.emplace_back(command({"ps"}));
  // The wait is for the end of both streams, so it also shows that the agent holds neither.
  for (test::child& each : clients) EXPECT_THAT(each.wait().out, HasSubstr("aaaa0001"));
  EXPECT_GT(info().idle_seconds, 0U);
  const int on_demand = note_started_agent();

  const test::child& staying = start_agent();
  EXPECT_TRUE(becomes_readable(on_demand));
  EXPECT_EQ(info().pid, static_cast<std::uint32_t>(staying.pid()));
}

TEST_F(watching, an_idle_agent_exits_if_asked_to) {
  EXPECT_EQ(start_agent({"--exit-when-idle", "1"}).wait().status, 0);
  EXPECT_TRUE(fs::is_empty(directory));
}

TEST_F(watching, a_client_whose_agent_leaves_under_it_starts_another) {
  fs::create_directory(directory);
  fs::permissions(directory, fs::perms::owner_all);
  auto leaving = socket_name(socket()).listen();
  test::child asking(command({"ps"}));
  ASSERT_TRUE(becomes_readable(leaving->socket.get()));
  leaving.reset();
  const outcome end = asking.wait();
  EXPECT_EQ(end.out, "No job is running.\n") << end.err;
}

TEST_F(watching, an_agent_that_loses_its_socket_says_so_and_exits) {
  test::child& agent = start_agent();
  fs::remove(socket());
  expect_failure(agent.wait(), 1, "was removed");
}

TEST_F(watching, a_run_directory_may_be_longer_than_a_socket_address) {
  directory += "/" + std::string(150, 'd') + " %41?#";
  const page_owner owner(directory, "aaaa0001");
  EXPECT_THAT(output_of({"ps"}), HasSubstr("aaaa0001"));
  EXPECT_TRUE(fs::is_socket(socket()));
}

TEST_F(watching, listen_and_agent_take_a_socket_in_any_spelling) {
  const std::string path = scratch.path() + "/other";
  expect_failure(corbel({"ps", "--agent", path}), 1, path + ": no agent listens there");
  start_agent({"--listen", "unix:" + path});
  for (const std::string& address : {path, "unix:" + path, "unix://" + path, "./" + fs::relative(path).string()}) {
    EXPECT_EQ(output_of({"ps", "--agent", address}), "No job is running.\n");
  }
  EXPECT_FALSE(fs::exists(socket()));
}

TEST_F(watching, bad_arguments_are_refused_with_the_reason) {
  expect_failure(corbel({"agent", "--listen", "tcp://127.0.0.1:7000"}), 2, "that is no address");
  expect_failure(corbel({"ps", "--agent", "a.sock,"}), 2, "an address is empty");
  expect_failure(corbel({"top", "--interval", "nan"}), 2, "give seconds from 0.1");
  expect_failure(corbel({"leaks", "--over", "5"}), 2, "--growth");
  expect_failure(corbel({"agent", "--listen", "unix:"}), 2, "names no socket");
  expect_failure(corbel({"agent", "--listen", scratch.path() + "/" + std::string(120, 'n')}), 2, "too long");
  expect_failure(corbel({"agent", "--listen", scratch.path() + "/no/a.sock"}), 1, "directory does not exist");
  expect_failure(corbel({"agent", "--exit-when-idle", "soon"}), 2, "whole number");
  expect_failure(corbel({"leaks", "--job", ""}), 2, "--job is empty");
  expect_failure(corbel({"leaks", "--jsno"}), 2, "Did you mean --json?");

  const std::string precious = scratch.write("notes", "mine");
  expect_failure(corbel({"agent", "--listen", precious}), 1, "is not a socket");
  EXPECT_EQ(rt::read_file(precious), "mine");

  fs::permissions(directory, fs::perms::all);
  for (const char* verb : {"agent", "ps"}) expect_failure(corbel({verb}), 1, "other users can write to it");
}

TEST_F(watching, each_command_has_help_with_an_example) {
  for (const std::string verb : {"agent", "keys", "ps", "top", "leaks", "comm", "profile", "report", "completion"}) {
    EXPECT_THAT(output_of({verb, "--help"}), testing::AllOf(HasSubstr("Usage: corbel " + verb), HasSubstr("Example")));
  }
}

TEST_F(watching, bash_completes_commands_options_values_and_jobs) {
  const page_owner owner(directory, "aaaa0001");
  const auto complete = [&](std::vector<std::string> words) {
    test::command bash = command(std::move(words));
    bash.argv.insert(bash.argv.begin(), {"bash", "-c", R"(source <("$0" completion bash)
        COMP_WORDS=("$0" "$@") COMP_CWORD=$#; _corbel; echo -n "${COMPREPLY[*]}")"});
    return test::run(bash).out;
  };
  EXPECT_EQ(complete({"to"}), "top");
  EXPECT_EQ(complete({"leaks", "--g"}), "--growth");
  EXPECT_EQ(complete({"pro"}), "profile");
  EXPECT_EQ(complete({"profile", "--s"}), "--seconds");
  EXPECT_EQ(complete({"run", "--transport", "o"}), "ofi");
  EXPECT_EQ(complete({"top", "--job", "a"}), "aaaa0001");
}

TEST_F(watching, report_shows_a_saved_file_or_says_what_is_wrong_with_it) {
  telemetry::report saved;
  saved.locales = 2;
  saved.leaks_are = telemetry::leak_state::leaked;
  saved.leaks = {{"heat.cpp", 41, "", 1, 1000, {1}}};
  saved.by_site = {{"heat.cpp", 57, "grid", "get", 10, 80}};
  const std::string text = to_json(saved);
  EXPECT_THAT(output_of({"report", scratch.write("r.json", text)}),
              testing::AllOf(HasSubstr("1,000 bytes leaked"), HasSubstr("heat.cpp:41"), HasSubstr("heat.cpp:57")));
  expect_failure(corbel({"report", scratch.write("cut.json", text.substr(0, 100))}), 1, "cut.json: it is cut short");
  expect_failure(corbel({"report", CORBEL_COMMAND}), 1, "not JSON");
  expect_failure(corbel({"report", scratch.path()}), 1, "Is a directory");
  expect_failure(corbel({"report", scratch.path() + "/none"}), 1, "No such file");
  expect_failure(corbel({"report"}), 2, "FILE is required");
  EXPECT_FALSE(fs::exists(directory)) << "it needs no agent";
}

}  // namespace
}  // namespace corbel::agent
