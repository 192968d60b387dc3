// What Corbel asks of a provider, and in which order it tries them.
#include "rt/comm/ofi/providers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/spelling.hpp"
#include "rt/base/text.hpp"
#include "rt/comm/ofi/endpoint.hpp"
#include "rt/comm/ofi/provider_mutex.hpp"

namespace corbel::rt::comm {
namespace {

constexpr std::uint32_t fabric_api_version = FI_VERSION(1, 11);

// What a provider may demand. One that demands more does not match: raw keys, notice of changed page tables, or
// receives into its own buffers. Some bits cost nothing, since they restrict what Corbel never uses: vectors of several
// buffers (FI_ASYNC_IOV), data in completions (FI_RX_CQ_DATA) and counters (FI_MR_RMA_EVENT).
constexpr std::uint64_t honoured_modes = FI_CONTEXT | FI_CONTEXT2 | FI_MSG_PREFIX | FI_ASYNC_IOV | FI_RX_CQ_DATA;
constexpr int honoured_mr_modes =
    FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT | FI_MR_RMA_EVENT;

enum class addressing : std::uint8_t {
  by_ip,      // it must listen on the job's address, and on no other
  by_device,  // it has addresses of its own
  either,     // the device that has the job's address, if there is one
};

struct provider_candidate {
  std::string_view family;
  std::string_view name;
  addressing how;
};

// Best first. "net" is the name that "tcp" had before version 1.18; the layered one is slower and larger.
constexpr std::array<provider_candidate, 6> known_providers{{{"cxi", "cxi", addressing::by_device},
                                                             {"efa", "efa", addressing::by_device},
                                                             {"verbs", "verbs;ofi_rxm", addressing::either},
                                                             {"tcp", "net", addressing::by_ip},
                                                             {"tcp", "tcp", addressing::by_ip},
                                                             {"tcp", "tcp;ofi_rxm", addressing::by_ip}}};

std::vector<provider_candidate> candidates_for(std::string_view named, bool one_host) {
  std::vector<provider_candidate> all;
  for (const provider_candidate& each : known_providers) {
    const bool by_default = !one_host || each.how == addressing::by_ip;
    if (named.empty() ? by_default : named == each.family || named == each.name) all.push_back(each);
  }
  if (all.empty()) all.push_back({named, named, addressing::either});
  return all;
}

// Messages may arrive in any order, and a transfer counts only once it has been delivered. The one order that is relied
// on is that of a write and the read that confirms it.
std::shared_ptr<fi_info> hints_for(std::string_view name, bool atomics) {
  auto hints = owned_info(libfabric.dupinfo(nullptr));
  hints->caps = FI_MSG | FI_RMA | (atomics ? FI_ATOMIC : 0);
  hints->mode = honoured_modes;
  hints->ep_attr->type = FI_EP_RDM;
  if (completes_writes_early(name)) {
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_RMA_RAW;
  } else {
    hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  }
  hints->domain_attr->mr_mode = honoured_mr_modes;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->fabric_attr->prov_name = ::strndup(name.data(), name.size());
  return hints;
}

bool is_called(const char* name, std::string_view wanted) noexcept { return name != nullptr && name == wanted; }

// Null if there is none.
std::shared_ptr<fi_info> find_offer(std::string_view name, const provider_wishes& wanted, bool on_address) {
  const auto hints = hints_for(name, wanted.atomics);
  if (on_address) hints->addr_format = wanted.address.find(':') == std::string::npos ? FI_SOCKADDR_IN : FI_SOCKADDR_IN6;
  fi_info* first = nullptr;
  if (libfabric.getinfo(fabric_api_version, on_address ? wanted.address.c_str() : nullptr, nullptr,
                        on_address ? FI_SOURCE : 0, hints.get(), &first) != 0) {
    return nullptr;
  }
  const auto offers = owned_info(first);
  for (const fi_info* offer = first; offer != nullptr; offer = offer->next) {
    // The direct form of efa leaves to its caller the messages that are longer than one frame.
    if (is_called(offer->fabric_attr->prov_name, name) && !is_called(offer->fabric_attr->name, "efa-direct")) {
      return owned_info(libfabric.dupinfo(offer));
    }
  }
  return nullptr;
}

// Throws a failure that says why not.
std::unique_ptr<fabric_endpoint> open_candidate(const provider_candidate& candidate, const provider_wishes& wanted) {
  std::shared_ptr<fi_info> offer;
  if (candidate.how != addressing::by_device) offer = find_offer(candidate.name, wanted, true);
  if (!offer && candidate.how != addressing::by_ip) offer = find_offer(candidate.name, wanted, false);
  if (!offer) throw failure(CORBEL_SYSTEM_ERROR, wanted.atomics ? "not offered with atomics" : "not offered");
  auto opened = std::make_unique<fabric_endpoint>(std::move(offer));
  if (wanted.atomics) opened->require_atomics();
  return opened;
}

std::string refusal_for(const provider_wishes& wanted, std::string_view faults) {
  const std::string subject = wanted.provider.empty()
                                  ? fmt::format("tcp provider on {}, nor a faster one,", wanted.address)
                                  : fmt::format("provider \"{}\"", printable(wanted.provider));
  std::array<std::string_view, known_providers.size()> families;
  std::ranges::transform(known_providers, families.begin(), &provider_candidate::family);
  const bool is_known = wanted.provider.empty() || std::ranges::count(families, wanted.provider) != 0;
  return fmt::format(
      "libfabric offers no {} that {}\n{}  `corbel info` lists the providers. Check that the interface is up, and that "
      "FI_PROVIDER is unset or allows one.{}{}",
      subject, wanted.atomics ? "does all of Corbel's atomics" : "Corbel can use", faults,
      wanted.atomics ? " With --atomics cpu, the provider needs no atomics." : "",
      is_known ? "" : did_you_mean(wanted.provider, families));
}

}  // namespace

std::unique_ptr<fabric_endpoint> open_best_provider(const provider_wishes& wanted) {
  const process_guard guard(wanted.provider);
  load_libfabric(guard);
  std::string faults;
  for (const provider_candidate& each : candidates_for(wanted.provider, wanted.one_host)) {
    try {
      auto opened = open_candidate(each, wanted);
      log_debug(fmt::format("{}the ofi transport uses the provider {}, of libfabric {}: {}",
                            faults.empty() ? "" : "passed over\n" + faults + "  ", each.name, libfabric_version(),
                            opened->describe()));
      return opened;
    } catch (const failure& fault) {
      faults += fmt::format("  {}: {}\n", printable(each.name), fault.what());
    }
  }
  throw failure(CORBEL_SYSTEM_ERROR, refusal_for(wanted, faults));
}

std::vector<provider_finding> survey_providers(std::string_view provider) {
  provider_mutex quiet;
  const std::lock_guard no_leak_reports(quiet);
  const process_guard guard(provider);
  try {
    load_libfabric(guard);
  } catch (const failure& fault) {
    return {{"libfabric", fault.what()}};
  }
  std::vector<provider_finding> found{{"libfabric", libfabric_version()}};
  for (const provider_candidate& each : candidates_for(provider, false)) {
    provider_wishes wanted{"", "127.0.0.1"};
    std::string verdict;
    try {
      verdict = "usable: " + open_candidate(each, wanted)->describe();
      wanted.atomics = true;
      open_candidate(each, wanted);
      verdict += "; atomics";
    } catch (const failure& fault) {
      verdict += wanted.atomics ? "; no atomics" : fault.what();
    }
    found.push_back({printable(each.name), verdict});
  }
  return found;
}

}  // namespace corbel::rt::comm
