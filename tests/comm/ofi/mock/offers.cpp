// The mock's entry points: what it offers, and the objects on the way to an endpoint.
#include <dlfcn.h>
#include <rdma/fi_errno.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>

#include "tests/comm/ofi/mock/mock.hpp"

namespace mock {

limits offered{};
bool writes_complete_early = false;

bool has(std::string_view rule) {
  static const std::string& all = *[] {
    const char* const given = std::getenv("CORBEL_TEST_FABRIC");
    return new std::string(std::string(",") + (given != nullptr ? given : "") + ",");
  }();
  for (std::size_t at = all.find(rule); at != std::string::npos; at = all.find(rule, at + 1)) {
    if (all[at - 1] == ',' && all[at + rule.size()] == ',') return true;
  }
  return false;
}

void require(bool kept, const char* rule) {
  if (kept) return;
  std::fprintf(stderr, "mock libfabric: broken rule: %s\n", rule);
  std::abort();
}

namespace {

// What carries the traffic of a pretended device.
constexpr const char* carrier = "tcp;ofi_rxm";

template <class Function>
Function* real_entry(const char* name) {
  static void* const library = [] {
    const char* const path = std::getenv("CORBEL_TEST_REAL_FABRIC");
    return ::dlopen(path != nullptr && *path != '\0' ? path : REAL_LIBFABRIC, RTLD_NOW | RTLD_LOCAL);
  }();
  require(library != nullptr, "the real libfabric can be loaded");
  return reinterpret_cast<Function*>(::dlsym(library, name));
}
#define REAL(name) mock::real_entry<decltype(name)>(#name)

int demanded_mr_modes() {
  return (has("local") ? FI_MR_LOCAL : 0) | (has("virt") ? FI_MR_VIRT_ADDR : 0) |
         (has("allocated") ? FI_MR_ALLOCATED : 0) | (has("prov_key") ? FI_MR_PROV_KEY : 0) |
         (has("endpoint") ? FI_MR_ENDPOINT : 0) | (has("rma_event") ? FI_MR_RMA_EVENT : 0) |
         (has("raw") ? FI_MR_RAW : 0) | (has("mmu_notify") ? FI_MR_MMU_NOTIFY : 0);
}

// FI_BUFFERED_RECV, which the headers of libfabric 2 no longer name.
constexpr std::uint64_t buffered_receives = std::uint64_t{1} << 51U;

std::uint64_t demanded_modes() {
  return (has("context") ? FI_CONTEXT : 0) | (has("context2") ? FI_CONTEXT2 : 0) | (has("prefix") ? FI_MSG_PREFIX : 0) |
         (has("async_iov") ? FI_ASYNC_IOV : 0) | (has("rx_cq_data") ? FI_RX_CQ_DATA : 0) |
         (has("buffered") ? buffered_receives : 0);
}

std::string family_of(std::string_view provider) { return std::string(provider.substr(0, provider.find(';'))); }

bool is_pretended(const char* provider) { return has(family_of(provider)) || has("broken_" + family_of(provider)); }

void rename(char*& name, const char* to) {
  std::free(name);
  name = ::strdup(to);
}

limits real_limits{};

void choose_limits(const fi_info& offer) {
  offered = real_limits = {0, offer.tx_attr->inject_size, offer.ep_attr->max_msg_size, offer.tx_attr->size,
                           offer.rx_attr->size};
  if (has("small")) offered = {0, 48, 20'003, 8, 4};
  if (has("tiny")) offered.longest = 8192;
  if (has("no_inject")) offered.inject = 0;
  if (has("prefix")) offered.prefix = 24;
}

void set_limits(fi_info& info, const limits& to) {
  info.ep_attr->msg_prefix_size = to.prefix;
  info.tx_attr->inject_size = to.inject;
  info.ep_attr->max_msg_size = to.longest;
  info.tx_attr->size = to.transmits;
  info.rx_attr->size = to.receives;
}

void announce_rules(fi_info& offer) {
  offer.mode = offer.tx_attr->mode = offer.rx_attr->mode = demanded_modes();
  offer.domain_attr->mr_mode = demanded_mr_modes();
  set_limits(offer, offered);
}

// The hints or the offer as the real provider knows them.
std::shared_ptr<fi_info> relaxed(const fi_info* info) {
  std::shared_ptr<fi_info> copy(REAL(fi_dupinfo)(info), REAL(fi_freeinfo));
  copy->mode = copy->tx_attr->mode = copy->rx_attr->mode = 0;
  copy->domain_attr->mr_mode = 0;
  if (copy->ep_attr->max_msg_size != 0) set_limits(*copy, real_limits);
  if (is_pretended(copy->fabric_attr->prov_name)) rename(copy->fabric_attr->prov_name, carrier);
  return copy;
}

fi_ops_fabric real_fabric, own_fabric;
fi_ops_domain real_domain, own_domain;

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** made, void* context) {
  // A provider makes an endpoint of its own for each connection.
  if (info->ep_attr->type != FI_EP_RDM) return real_domain.endpoint(domain, info, made, context);
  const int result = real_domain.endpoint(domain, relaxed(info).get(), made, context);
  if (result == 0) watch_traffic(**made);
  return result;
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** made, void* context) {
  if (has("no_wait") && attributes->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
  require(attributes->format == FI_CQ_FORMAT_MSG, "the mock knows the format of completions");
  const int result = real_domain.cq_open(domain, attributes, made, context);
  if (result == 0) watch_completions(**made);
  return result;
}

int open_domain(fid_fabric* fabric, fi_info* info, fid_domain** made, void* context) {
  const int result = real_fabric.domain(fabric, relaxed(info).get(), made, context);
  if (result != 0) return result;
  take_over((*made)->ops, real_domain, own_domain).endpoint = open_endpoint;
  own_domain.cq_open = open_queue;
  watch_regions(**made);
  return 0;
}

}  // namespace
}  // namespace mock

// The headers give these C linkage.

int fi_getinfo(std::uint32_t version, const char* node, const char* service, std::uint64_t flags, const fi_info* hints,
               fi_info** info) {
  if ((mock::demanded_modes() & ~hints->mode) != 0 || (mock::demanded_mr_modes() & ~hints->domain_attr->mr_mode) != 0) {
    return -FI_ENODATA;
  }
  const auto asked = mock::relaxed(hints);
  const bool pretended = mock::is_pretended(hints->fabric_attr->prov_name);
  if (pretended) asked->addr_format = FI_SOCKADDR_IN;
  const int result = REAL(fi_getinfo)(version, pretended ? "127.0.0.1" : node, service, pretended ? FI_SOURCE : flags,
                                      asked.get(), info);
  if (result != 0) return result;
  // Only the first that has the very name, so that there is one set of limits.
  fi_info* const all = *info;
  fi_info* kept = all;
  while (kept != nullptr && std::strcmp(kept->fabric_attr->prov_name, asked->fabric_attr->prov_name) != 0) {
    kept = kept->next;
  }
  *info = kept != nullptr ? REAL(fi_dupinfo)(kept) : nullptr;
  REAL(fi_freeinfo)(all);
  if (*info == nullptr) return -FI_ENODATA;
  mock::choose_limits(**info);
  if (!mock::has("secret")) mock::announce_rules(**info);
  const bool is_verbs = mock::family_of(hints->fabric_attr->prov_name) == "verbs";
  mock::require(!is_verbs || (hints->tx_attr->msg_order & FI_ORDER_RMA_RAW) != 0, "an order that is used is asked for");
  mock::writes_complete_early = is_verbs || mock::has("early");
  mock::rename((*info)->fabric_attr->prov_name, hints->fabric_attr->prov_name);
  return 0;
}

int fi_fabric(fi_fabric_attr* attributes, fid_fabric** made, void* context) {
  if (mock::has("broken_" + mock::family_of(attributes->prov_name))) return -FI_ENODEV;
  fi_fabric_attr real = *attributes;
  if (mock::is_pretended(real.prov_name)) real.prov_name = const_cast<char*>(mock::carrier);
  const int result = REAL(fi_fabric)(&real, made, context);
  if (result == 0) mock::take_over((*made)->ops, mock::real_fabric, mock::own_fabric).domain = mock::open_domain;
  return result;
}

fi_info* fi_dupinfo(const fi_info* info) { return REAL(fi_dupinfo)(info); }
void fi_freeinfo(fi_info* info) { REAL(fi_freeinfo)(info); }
const char* fi_strerror(int number) { return REAL(fi_strerror)(number); }
std::uint32_t fi_version() { return REAL(fi_version)(); }
