// What locales conclude from each other's facts: hosts, shares of cores, and the network to use.
#include "rt/boot/census.hpp"

#include <arpa/inet.h>
#include <gmock/gmock.h>

#include "rt/base/error.hpp"

namespace corbel::rt::boot {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

interface_address at(std::string_view name, const char* ip, std::uint16_t prefix_bits, std::uint32_t megabits = 0,
                     bool has_default_route = false) {
  interface_address made;
  name.copy(made.name.data(), name.size());
  made.is_ipv4 = static_cast<std::uint8_t>(::inet_pton(AF_INET, ip, made.ip.data()));
  if (made.is_ipv4 == 0) ::inet_pton(AF_INET6, ip, made.ip.data());
  made.prefix_bits = prefix_bits;
  made.megabits = megabits;
  made.has_default_route = has_default_route ? 1 : 0;
  return made;
}

std::vector<address_plan> plans_for(std::vector<interface_address> one, std::vector<interface_address> other,
                                    const std::string& interface = "") {
  return plan_addresses(
      std::vector<host_facts>{{"one", interface, std::move(one)}, {"other", interface, std::move(other)}});
}

TEST(addresses, the_fastest_common_subnet_comes_first_whatever_its_names) {
  EXPECT_THAT(plans_for({at("eth0", "10.0.0.1", 24, 1000, true), at("ib0", "10.1.0.1", 20, 100'000)},
                        {at("ibp5", "10.1.15.2", 20, 100'000), at("eno1", "10.0.0.2", 24, 1000, true)}),
              ElementsAre(ElementsAre("10.1.0.1", "10.1.15.2"), ElementsAre("10.0.0.1", "10.0.0.2")));
}

TEST(addresses, one_that_two_hosts_have_is_never_used) {
  const interface_address bridge = at("docker0", "172.17.0.1", 16, 10'000);
  EXPECT_THAT(plans_for({bridge, at("eth0", "10.0.0.1", 24)}, {bridge, at("eth0", "10.0.0.2", 24)}),
              ElementsAre(ElementsAre("10.0.0.1", "10.0.0.2")));
  EXPECT_THAT([&] { plans_for({bridge}, {bridge}); }, ThrowsMessage<failure>(HasSubstr("docker0 (172.17.0.1)")));
}

TEST(addresses, hosts_on_different_subnets_use_their_default_routes) {
  EXPECT_THAT(plans_for({at("usb0", "169.254.3.1", 24), at("eth0", "10.1.0.1", 20, 0, true)},
                        {at("eth0", "10.1.16.1", 20, 0, true)}),
              ElementsAre(ElementsAre("10.1.0.1", "10.1.16.1")));
}

TEST(addresses, ipv6_comes_after_ipv4) {
  EXPECT_THAT(plans_for({at("eth0", "fd00::1", 64), at("eth0", "10.0.0.1", 24)},
                        {at("eth0", "fd00::2", 64), at("eth0", "10.0.0.2", 24)}),
              ElementsAre(ElementsAre("10.0.0.1", "10.0.0.2"), ElementsAre("fd00::1", "fd00::2")));
}

TEST(addresses, the_users_interface_is_the_only_choice) {
  const std::vector one{at("eth0", "10.0.0.1", 24), at("ib0", "10.1.0.1", 24, 100'000)};
  EXPECT_THAT(plans_for(one, {at("eth0", "10.0.0.2", 24), at("ib0", "10.1.0.2", 24, 100'000)}, "eth0"),
              ElementsAre(ElementsAre("10.0.0.1", "10.0.0.2")));
  EXPECT_THAT([&] { plans_for(one, {}, "ib0"); },
              ThrowsMessage<failure>(AllOf(HasSubstr("host other"), HasSubstr("none but loopback"))));
}

census_entry entry_on(const char* network, char cpu_bits) {
  census_entry made;
  made.network = network;
  made.cpuset = {cpu_bits};
  return decode_entry(encode_entry(made));
}

TEST(census, only_locales_of_one_host_with_one_cpuset_divide_it) {
  const std::vector all{entry_on("x", 0b0011), entry_on("y", 0b0011), entry_on("x", 0b1100), entry_on("x", 0b0011),
                        entry_on("y", 0b0110)};
  EXPECT_THAT(host_labels_of(all), ElementsAre(0, 1, 0, 0, 1));
  const auto sharing = [&](int locale) {
    const placement_request found = sharing_of(all, locale);
    return std::tuple(found.locale_in_cpuset, found.locales_in_cpuset, found.locales_bound_elsewhere,
                      found.cpusets_overlap);
  };
  EXPECT_EQ(sharing(0), std::tuple(0, 2, 1, false));
  EXPECT_EQ(sharing(3), std::tuple(1, 2, 1, false));
  EXPECT_EQ(sharing(2), std::tuple(0, 1, 2, false));
  EXPECT_EQ(sharing(4), std::tuple(0, 1, 1, true));
}

TEST(census, a_bound_locale_keeps_its_cores_and_shares_memory_and_quota) {
  const machine bound_to{{{{4}, 0, {}, 0}, {{5}, 0, {}, 0}}, 4000};
  placement_request request;
  request.locales_bound_elsewhere = 2;
  const placement placed = place(bound_to, request);
  EXPECT_THAT(placed.cpus, ElementsAre(4, 5));
  EXPECT_EQ(placed.workers.size(), 2U);
  EXPECT_EQ(placed.memory, 1200U);
  EXPECT_FALSE(placed.oversubscribed);
  request.limits.cpus = 3.0;
  EXPECT_EQ(place(bound_to, request).workers.size(), 1U);
  request.cpusets_overlap = true;
  EXPECT_TRUE(place(bound_to, request).oversubscribed);
}

TEST(census, a_packed_topology_serves_only_where_hwloc_would_find_the_same) {
  ::setenv("HWLOC_SYNTHETIC", "pack:2 [numa] core:3 pu:2", 1);
  const topology read;
  const std::string packed = read.pack();
  const topology unpacked(packed);
  ASSERT_EQ(unpacked.usable().cores.size(), 6U);
  const auto fields = [](const core& each) { return std::tie(each.cpus, each.numa_node, each.ancestors, each.kind); };
  EXPECT_EQ(fields(unpacked.usable().cores[5]), fields(read.usable().cores[5]));
  EXPECT_EQ(unpacked.usable().memory, read.usable().memory);
  ::setenv("HWLOC_SYNTHETIC", "core:5 pu:1", 1);
  EXPECT_EQ(topology(packed).usable().cores.size(), 5U);
  ::unsetenv("HWLOC_SYNTHETIC");
}

TEST(census, only_options_that_concern_the_whole_job_must_agree) {
  options other;
  other.workers = 3;
  other.interface = "ib0";
  check_census(std::vector{describe_locale({}), describe_locale(other)});
  other.fail_on_leak = true;
  EXPECT_THAT([&] { check_census(std::vector{describe_locale({}), describe_locale(other)}); },
              ThrowsMessage<failure>(AllOf(HasSubstr("0 on locale 0, but 1 on locale 1"), HasSubstr("FAIL_ON_LEAK"))));
}

}  // namespace
}  // namespace corbel::rt::boot
