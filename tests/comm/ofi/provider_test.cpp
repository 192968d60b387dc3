// Providers as they look from outside a job: which is chosen, and that each of its rules is kept.
#include <arpa/inet.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "rt/base/file.hpp"
#include "tests/support/process.hpp"

namespace corbel::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using arguments = std::vector<std::string>;

constexpr const char* ofi_scenarios = CORBEL_TEST_BIN "/comm_ofi_scenarios";
constexpr const char* pinning = "local,virt,allocated,prov_key";

command ofi_job(int locales, const arguments& options, const std::string& scenario) {
  command what{{CORBEL_COMMAND, "run", "-n", std::to_string(locales), "--workers", "1", "--fail-on-leak"}};
  what.argv.insert(what.argv.end(), options.begin(), options.end());
  what.argv.insert(what.argv.end(), {ofi_scenarios, scenario});
  what.env = {{"CORBEL_TRANSPORT", "ofi"}};
  return what;
}

// See mock/mock.hpp for the rules.
command under(const std::string& rules, command what) {
  const char* const real = std::getenv("CORBEL_TEST_REAL_FABRIC");
  what.env.insert({{"LD_LIBRARY_PATH", MOCK_FABRIC_DIR},
                   {"CORBEL_TEST_FABRIC", rules},
                   {"CORBEL_TEST_REAL_FABRIC", real != nullptr ? real : ""}});
  return what;
}

// Only the mock has this provider, so the job cannot pass without it.
command on_device(const std::string& rules, int locales, const std::string& scenario, arguments options = {}) {
  options.insert(options.end(), {"--provider", "cxi"});
  return under("cxi," + rules, ofi_job(locales, options, scenario));
}

command on_two_hosts(command what) {
  what.env["CORBEL_TEST_HOSTS"] = "2";
  what.env["CORBEL_TRANSPORT"] = "auto";
  return what;
}

// Returns standard error.
std::string succeeds(const command& what) {
  const outcome ended = run(what);
  EXPECT_EQ(ended.status, 0) << ended.err;
  return ended.err;
}

std::string fails(const command& what) {
  const outcome ended = run(what);
  EXPECT_NE(ended.status, 0);
  EXPECT_THAT(ended.err, Not(HasSubstr("broken rule")));
  return ended.err;
}

std::string as_name(const testing::TestParamInfo<const char*>& each) {
  std::string name = each.param;
  std::ranges::replace_if(name, [](char letter) { return letter == ',' || letter == ';'; }, '_');
  return name;
}

class rule : public testing::TestWithParam<const char*> {};

// Each alone, since code that confuses two of them passes when both are in force.
INSTANTIATE_TEST_SUITE_P(each, rule,
                         testing::Values("local", "virt", "allocated", "prov_key", "endpoint", "context", "context2",
                                         "prefix", "small", "no_inject", "no_wait", "disorder", "local,allocated",
                                         "async_iov,rx_cq_data,rma_event"),
                         as_name);

TEST_P(rule, is_kept_with_local_buffers_anywhere) { EXPECT_EQ(succeeds(on_device(GetParam(), 2, "anywhere")), ""); }

TEST(rules, a_put_that_verbs_completes_early_has_landed_when_it_returns) {
  EXPECT_EQ(succeeds(under("verbs,local,virt,disorder", ofi_job(2, {"--provider", "verbs"}, "anywhere"))), "");
  EXPECT_EQ(succeeds(under("verbs", ofi_job(2, {"--provider", "verbs", "--atomics", "nic"}, "use"))), "");
}

// The tests above can fail: a rule that Corbel is not told of, and so does not keep, ends the job.
TEST(rules, are_enforced_by_the_mock) {
  for (const auto& [kept_secret, fault] : {std::pair{"local", "a local buffer has a descriptor"},
                                           {"virt", "a remote address is virtual"},
                                           {"allocated", "a sparse segment is not pinned whole"},
                                           {"endpoint", "a key is read after its region was enabled"},
                                           {"small", "a queue is not overrun"},
                                           {"no_inject", "at most inject_size"},
                                           {"early", "not true that a put arrives"}}) {
    EXPECT_THAT(run(on_device(std::string("secret,") + kept_secret, 2, "anywhere")).err, HasSubstr(fault));
  }
}

TEST(pinning, a_piece_is_recalled_before_it_is_purged_and_its_neighbours_stay_in_reach) {
  EXPECT_EQ(succeeds(on_device(pinning, 3, "purge")), "");
}

TEST(pinning, a_piece_is_recalled_from_near_locales_whose_atomics_the_nic_does) {
  command what = on_device(pinning, 3, "purge", {"--atomics", "nic"});
  what.env["CORBEL_TRANSPORT"] = "auto";
  EXPECT_EQ(succeeds(what), "");
}

TEST(pinning, a_stopped_borrower_keeps_its_pages_and_stalls_nobody) {
  EXPECT_EQ(succeeds(on_device(pinning, 3, "stopped-borrower")), "");
}

TEST(pinning, the_limit_on_locked_memory_is_named_and_local_buffers_are_then_copied) {
  const outcome ended = run(on_device(std::string(pinning) + ",memlock", 2, "memlock"));
  EXPECT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(ended.out, ContainsRegex("cannot register all.*ulimit -l.*\n.*cannot register 2097152 bytes.*ulimit -l"));
}

std::string choice_among(const std::string& devices, arguments options = {}) {
  options.insert(options.end(), {"--log", "debug"});
  return succeeds(under(devices, on_two_hosts(ofi_job(2, options, "use"))));
}

TEST(choice, is_the_fastest_provider_that_opens) {
  EXPECT_THAT(choice_among("verbs,efa,cxi"), HasSubstr("uses the provider cxi,"));
  EXPECT_THAT(choice_among("verbs,efa,broken_cxi"), HasSubstr("uses the provider efa,"));
  EXPECT_THAT(choice_among("verbs"), HasSubstr("uses the provider verbs;ofi_rxm,"));
  EXPECT_THAT(choice_among("broken_verbs"), ContainsRegex("uses the provider (net|tcp),"));
}

TEST(choice, is_overridden_by_the_option) {
  EXPECT_THAT(choice_among("cxi,verbs", {"--provider", "verbs"}), HasSubstr("uses the provider verbs;ofi_rxm,"));
  EXPECT_THAT(choice_among("cxi", {"--provider", "tcp"}), ContainsRegex("uses the provider (net|tcp),"));
  EXPECT_THAT(fails(ofi_job(2, {"--provider", "pigeon"}, "use")),
              AllOf(HasSubstr("no provider \"pigeon\""), HasSubstr("corbel info")));
}

TEST(choice, leaves_the_hardware_alone_on_one_host) {
  EXPECT_THAT(succeeds(under("cxi", ofi_job(2, {"--log", "debug"}, "use"))), ContainsRegex("the provider (net|tcp),"));
}

TEST(choice, refuses_a_provider_that_demands_what_corbel_does_not_do) {
  for (const char* const demand : {"raw", "mmu_notify", "buffered"}) {
    EXPECT_THAT(fails(on_device(demand, 2, "use")), HasSubstr("cxi: not offered"));
  }
  EXPECT_THAT(fails(on_device("tiny", 2, "use")), HasSubstr("cxi: its messages hold 8192 bytes"));
}

TEST(choice, must_be_the_same_on_all_locales) {
  const scratch_dir folder;
  const char* const first_or_other = R"(mkdir "$0/first" 2>/dev/null && export CORBEL_TEST_FABRIC=efa; exec "$@")";
  EXPECT_THAT(fails(under("verbs", on_two_hosts(ofi_job(2, {"sh", "-c", first_or_other, folder.path()}, "use")))),
              AllOf(HasSubstr("locale 1 uses the provider"), HasSubstr("efa"), HasSubstr("--provider")));
}

TEST(nic_atomics, get_a_provider_that_really_has_them_also_within_a_host) {
  command what = ofi_job(3, {"--atomics", "nic", "--log", "debug"}, "use");
  what.env.clear();
  EXPECT_THAT(succeeds(what), HasSubstr("uses the provider tcp;ofi_rxm,"));
}

TEST(nic_atomics, stop_the_job_at_the_start_if_one_is_missing) {
  EXPECT_THAT(fails(on_device("no_float_max", 2, "use", {"--atomics", "nic"})),
              AllOf(HasSubstr("cxi: it has no atomic max on float32"), HasSubstr("--atomics cpu")));
}

TEST(info, lists_the_providers_with_their_rules) {
  const outcome ended = run(under("efa,broken_verbs,allocated,no_wait", {{CORBEL_COMMAND, "info"}}));
  EXPECT_THAT(ended.out, ContainsRegex("libfabric +[12]\\.[0-9]+\n +cxi +not offered\n"
                                       " +efa +usable: device lo, pinned pages, no wait descriptor; atomics\n"
                                       " +verbs;ofi_rxm +libfabric's fi_fabric failed"));
}

class over : public testing::TestWithParam<const char*> {
 protected:
  static command job_of(int locales, const std::string& scenario) {
    return ofi_job(locales, {"--provider", GetParam()}, scenario);
  }
};

INSTANTIATE_TEST_SUITE_P(real, over, testing::Values("tcp", "tcp;ofi_rxm"), as_name);

TEST_P(over, a_stopped_peer_holds_up_no_other) { EXPECT_EQ(succeeds(job_of(3, "stopped")), ""); }

TEST_P(over, a_peer_that_stops_before_it_is_connected_holds_up_no_other) {
  EXPECT_EQ(succeeds(job_of(3, "stopped-early")), "");
}

TEST(short_queues, a_stopped_peer_holds_up_no_other) {
  EXPECT_EQ(succeeds(on_device("small,local", 3, "stopped")), "");
}

rt::unique_fd send_to_port(int port, std::string_view bytes) {
  rt::unique_fd client(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (client.get() < 0) throw std::runtime_error("cannot make a socket");
  const sockaddr_in place{AF_INET, htons(static_cast<std::uint16_t>(port)), {htonl(INADDR_LOOPBACK)}, {}};
  EXPECT_EQ(::connect(client.get(), reinterpret_cast<const sockaddr*>(&place), sizeof place), 0);
  ::send(client.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  return client;
}

TEST_P(over, a_job_listens_on_loopback_alone_and_junk_sent_there_harms_nothing) {
  child running(job_of(3, "ports"));
  const std::string listens = running.read_line();
  ASSERT_THAT(listens, testing::MatchesRegex("127\\.0\\.0\\.1:[0-9]+"));
  const int port = std::stoi(listens.substr(listens.find(':') + 1));

  std::vector<std::string> junk{"", "GET / HTTP/1.0\r\n\r\n", std::string(4096, '\0'), std::string(70'000, '\xff')};
  std::mt19937 random(1);
  for (const std::size_t bytes : {1U, 7U, 31U, 32U, 33U, 100U, 5000U}) {
    std::ranges::generate(junk.emplace_back(bytes, ' '), [&] { return static_cast<char>(random()); });
  }
  // The tcp providers take this for a request to connect. Zeros after it make them report a receive with no data.
  const std::string greeting = std::string("\3\0\0\10", 4) + std::string(12, '\0') + '\1' + std::string(7, '\0');
  junk.insert(junk.end(), {greeting, greeting + "cut", greeting + std::string(4000, '\0')});
  // Each is sent twice: by a client that hangs up, and by one that stays.
  std::vector<rt::unique_fd> staying;
  for (const std::string& each : junk) {
    send_to_port(port, each);
    staying.push_back(send_to_port(port, each));
  }
  running.write("\n\n");
  const outcome ended = running.wait();
  EXPECT_EQ(ended.out, "done\ndone\n");
  EXPECT_EQ(ended.err, "");
  EXPECT_EQ(ended.status, 0);
}

}  // namespace
}  // namespace corbel::test
