// Choosing a provider: the fastest that does all that the job needs.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace corbel::rt::comm {

struct fabric_endpoint;

struct provider_wishes {
  std::string provider;  // as the user named it, or empty
  std::string address;   // numeric; what a provider that runs over IP listens on
  bool one_host = true;  // then no network hardware is used unless `provider` names it
  bool atomics = false;
};

// Leaves the environment and the signal handlers as they were. Throws a failure that gives each provider's fault.
std::unique_ptr<fabric_endpoint> open_best_provider(const provider_wishes& wanted);

struct provider_finding {
  std::string name;
  std::string verdict;
};

// For a person: libfabric's version, and then each provider that a job might choose, best first. It opens each.
std::vector<provider_finding> survey_providers(std::string_view provider);

}  // namespace corbel::rt::comm
