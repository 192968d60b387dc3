// Ranking the networks that hosts have in common.
#include "rt/boot/addresses.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "rt/base/error.hpp"
#include "rt/base/text.hpp"

namespace corbel::rt::boot {
namespace {

using address_list = std::vector<interface_address>;

bool share_subnet(const interface_address& one, const interface_address& other) noexcept {
  if (one.is_ipv4 != other.is_ipv4 || one.prefix_bits != other.prefix_bits) return false;
  for (std::size_t bit = 0; bit < std::min<std::size_t>(one.prefix_bits, 8 * one.ip.size()); ++bit) {
    if (((one.ip[bit / 8] ^ other.ip[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

[[noreturn]] void throw_no_address(const host_facts& host) {
  std::string present;
  for (const interface_address& each : host.addresses) {
    present += fmt::format("{}{} ({})", present.empty() ? "" : ", ", printable(each.name.data()), each.numeric());
  }
  throw failure(CORBEL_SYSTEM_ERROR,
                fmt::format("host {} has no address of its own on {}\n  Its interfaces that are up: {}.\n"
                            "  Set CORBEL_INTERFACE to one over which the job's hosts reach each other.",
                            printable(host.name),
                            host.interface.empty() ? "any interface" : "the interface " + printable(host.interface),
                            present.empty() ? "none but loopback" : present));
}

// By host.
std::vector<address_list> usable_addresses(std::span<const host_facts> all) {
  std::map<std::string, const host_facts*> owners;  // null if there are several
  for (const host_facts& host : all) {
    for (const interface_address& each : host.addresses) {
      const host_facts*& owner = owners.try_emplace(each.numeric(), &host).first->second;
      if (owner != &host) owner = nullptr;
    }
  }
  std::vector<address_list> usable;
  for (const host_facts& host : all) {
    std::ranges::copy_if(host.addresses, std::back_inserter(usable.emplace_back()), [&](const auto& each) {
      return owners[each.numeric()] != nullptr && (host.interface.empty() || host.interface == each.name.data());
    });
    if (usable.back().empty()) throw_no_address(host);
  }
  return usable;
}

// Each is an address for every host. IPv4 comes first, then the one whose slowest host is fastest.
std::vector<address_list> common_subnets(const std::vector<address_list>& usable) {
  std::vector<address_list> subnets;
  for (const interface_address& seed : usable.front()) {
    address_list members;
    for (const address_list& host : usable) {
      const auto found = std::ranges::find_if(host, [&](const auto& each) { return share_subnet(seed, each); });
      if (found == host.end()) break;
      members.push_back(*found);
    }
    if (members.size() == usable.size()) subnets.push_back(std::move(members));
  }
  const auto merit = [](const address_list& members) {
    return std::tuple(members[0].is_ipv4, std::ranges::min(members, {}, &interface_address::megabits).megabits,
                      members[0].has_default_route);
  };
  // An insertion sort: equals keep their order, which all locales must agree on.
  for (auto next = subnets.begin(); next != subnets.end(); ++next) {
    std::rotate(std::ranges::upper_bound(subnets.begin(), next, merit(*next), std::greater(), merit), next, next + 1);
  }
  return subnets;
}

address_list routed_addresses(const std::vector<address_list>& usable) {
  address_list best;
  for (const address_list& host : usable) {
    best.push_back(std::ranges::max(host, {}, [](const interface_address& each) {
      return std::tuple(each.has_default_route, each.is_ipv4, each.megabits);
    }));
  }
  return best;
}

}  // namespace

std::vector<address_plan> plan_addresses(std::span<const host_facts> all) {
  const std::vector<address_list> usable = usable_addresses(all);
  std::vector<address_list> ranked = common_subnets(usable);
  ranked.push_back(routed_addresses(usable));

  std::vector<address_plan> plans;
  for (const address_list& members : ranked) {
    address_plan plan(members.size());
    std::ranges::transform(members, plan.begin(), &interface_address::numeric);
    if (std::ranges::find(plans, plan) == plans.end()) plans.push_back(std::move(plan));
  }
  return plans;
}

}  // namespace corbel::rt::boot
