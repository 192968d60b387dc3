// Choosing the network over which a job's hosts talk. Every locale has the same facts, so all choose alike.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "rt/boot/interfaces.hpp"

namespace corbel::rt::boot {

struct host_facts {
  std::string name;
  std::string interface;  // the one that the user asked for, or empty
  std::vector<interface_address> addresses;
};

// A numeric address for each host.
using address_plan = std::vector<std::string>;

// The plans that are worth trying, best first; at least one. First come the subnets that every host is on, and last
// each host's own best address, which needs a router. An address that two hosts have, such as that of a container
// bridge, is never used. Throws a failure if a host is left with none.
std::vector<address_plan> plan_addresses(std::span<const host_facts> all);

}  // namespace corbel::rt::boot
