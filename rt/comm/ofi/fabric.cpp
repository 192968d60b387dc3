// libfabric is loaded only when a job needs it: some builds take 300 ms to load, and take over signals as they do.
#include "rt/comm/ofi/fabric.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string_view>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"

namespace corbel::rt::comm {
namespace {

constexpr std::uint32_t api_version = FI_VERSION(1, 11);

// Best first. "net" is the name that "tcp" had before version 1.18; the layered one is slower and larger.
constexpr std::array providers{"net", "tcp", "tcp;ofi_rxm"};

// The rest of the interface is inline, and goes through the objects that these return.
struct entry_points {
  decltype(&fi_getinfo) getinfo;
  decltype(&fi_dupinfo) dupinfo;
  decltype(&fi_freeinfo) freeinfo;
  decltype(&fi_fabric) fabric;
  decltype(&fi_strerror) strerror;
};
constinit entry_points library{};

// Sets what libfabric and the libraries beneath it read as they start, and afterwards undoes whatever they changed.
class process_guard {
 public:
  process_guard() : variables_(environment()) {
    for (std::size_t index = 0; index < signals.size(); ++index) ::sigaction(signals[index], nullptr, &actions_[index]);
    // Without these, the psm libraries turn a crash into exit status 1 and a file in the working directory.
    ::setenv("IPATH_NO_BACKTRACE", "1", 0);
    ::setenv("HFI_NO_BACKTRACE", "1", 0);
    // These bring the layered provider from 91 MiB to 10.
    ::setenv("FI_OFI_RXM_BUFFER_SIZE", "1024", 0);
    ::setenv("FI_OFI_RXM_MSG_RX_SIZE", "128", 0);
  }
  process_guard(const process_guard&) = delete;
  process_guard& operator=(const process_guard&) = delete;

  ~process_guard() {
    for (std::size_t index = 0; index < signals.size(); ++index) ::sigaction(signals[index], &actions_[index], nullptr);
    for (const auto& [name, value] : environment()) {
      const auto before = variables_.find(name);
      if (before == variables_.end()) {
        ::unsetenv(name.c_str());
      } else if (before->second != value) {
        ::setenv(name.c_str(), before->second.c_str(), 1);
      }
    }
  }

 private:
  static constexpr std::array signals{SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM};

  static std::map<std::string, std::string> environment() {
    std::map<std::string, std::string> variables;
    for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
      if (const char* const equals = std::strchr(*entry, '=')) {
        variables.emplace(std::string_view(*entry, equals), equals + 1);
      }
    }
    return variables;
  }

  std::map<std::string, std::string> variables_;
  std::array<struct sigaction, signals.size()> actions_{};
};

template <class Function>
void look_up(void* handle, const char* name, Function& into) {
  into = reinterpret_cast<Function>(::dlsym(handle, name));
  if (into == nullptr) throw failure(CORBEL_SYSTEM_ERROR, fmt::format("libfabric.so.1 has no function {}", name));
}

void load_library() {
  void* const handle = ::dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (handle == nullptr) {
    throw failure(
        CORBEL_SYSTEM_ERROR,
        fmt::format("the ofi transport needs libfabric: {}. Install it, or use --transport auto.", ::dlerror()));
  }
  look_up(handle, "fi_getinfo", library.getinfo);
  look_up(handle, "fi_dupinfo", library.dupinfo);
  look_up(handle, "fi_freeinfo", library.freeinfo);
  look_up(handle, "fi_fabric", library.fabric);
  look_up(handle, "fi_strerror", library.strerror);
}

std::shared_ptr<fi_info> owned(fi_info* info) {
  if (info == nullptr) throw std::bad_alloc();
  return {info, library.freeinfo};
}

// Null if the provider is missing. No mode bit is offered, so a provider that needs one does not match.
std::shared_ptr<fi_info> find_provider(const char* name) {
  const auto hints = owned(library.dupinfo(nullptr));
  hints->caps = FI_MSG | FI_RMA;
  hints->addr_format = FI_SOCKADDR_IN;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->op_flags = FI_DELIVERY_COMPLETE;
  hints->domain_attr->threading = FI_THREAD_DOMAIN;
  hints->domain_attr->control_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->data_progress = FI_PROGRESS_MANUAL;
  hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
  hints->fabric_attr->prov_name = ::strdup(name);

  fi_info* first = nullptr;
  if (library.getinfo(api_version, "127.0.0.1", nullptr, FI_SOURCE, hints.get(), &first) != 0) return nullptr;
  const auto offers = owned(first);
  for (const fi_info* offer = first; offer != nullptr; offer = offer->next) {
    if (std::string_view(offer->fabric_attr->prov_name) == name) return owned(library.dupinfo(offer));
  }
  return nullptr;
}

template <class Object, class Open>
void open_into(fid_ptr<Object>& slot, const char* call, Open open) {
  Object* object = nullptr;
  check_fabric(open(&object), call);
  slot.reset(object);
}

void open_objects(fabric_endpoint& self) {
  fi_info* const info = self.info.get();
  // Each transfer asks for the completion that it needs; a message needs none from the far end.
  info->tx_attr->op_flags = 0;
  fi_av_attr table{};
  table.type = FI_AV_TABLE;
  fi_cq_attr queue{};
  queue.format = FI_CQ_FORMAT_MSG;
  queue.wait_obj = FI_WAIT_FD;

  open_into(self.fabric, "fi_fabric", [&](auto out) { return library.fabric(info->fabric_attr, out, nullptr); });
  open_into(self.domain, "fi_domain", [&](auto out) { return fi_domain(self.fabric.get(), info, out, nullptr); });
  fid_domain* const domain = self.domain.get();
  // In "net", fi_trywait does nothing: after the first completion the descriptor stays readable, and whoever waits on
  // it spins. A wait set has fi_wait, which clears it.
  if (std::string_view(info->fabric_attr->prov_name) == "net") {
    fi_wait_attr by_descriptor{FI_WAIT_FD, 0};
    open_into(self.wait_set, "fi_wait_open",
              [&](auto out) { return fi_wait_open(self.fabric.get(), &by_descriptor, out); });
    queue.wait_obj = FI_WAIT_SET;
    queue.wait_set = self.wait_set.get();
  }
  open_into(self.addresses, "fi_av_open", [&](auto out) { return fi_av_open(domain, &table, out, nullptr); });
  open_into(self.completions, "fi_cq_open", [&](auto out) { return fi_cq_open(domain, &queue, out, nullptr); });
  open_into(self.endpoint, "fi_endpoint", [&](auto out) { return fi_endpoint(domain, info, out, nullptr); });

  fid_ep* const endpoint = self.endpoint.get();
  check_fabric(fi_ep_bind(endpoint, &self.addresses->fid, 0), "fi_ep_bind");
  check_fabric(fi_ep_bind(endpoint, &self.completions->fid, FI_TRANSMIT | FI_RECV), "fi_ep_bind");
  check_fabric(fi_enable(endpoint), "fi_enable");
  check_fabric(fi_control(self.wait_set ? &self.wait_set->fid : &self.completions->fid, FI_GETWAIT, &self.wait_fd),
               "fi_control");

  std::array<char, FI_NAME_MAX> name{};
  std::size_t size = name.size();
  check_fabric(fi_getname(&endpoint->fid, name.data(), &size), "fi_getname");
  self.name.assign(name.data(), size);
}

}  // namespace

bool fabric_endpoint::may_sleep() const noexcept {
  if (wait_set) return fi_wait(wait_set.get(), 0) == -FI_ETIMEDOUT;
  fid* queue = &completions->fid;
  return fi_trywait(fabric.get(), &queue, 1) == FI_SUCCESS;
}

const char* fabric_error_text(long code) noexcept { return library.strerror(static_cast<int>(std::labs(code))); }

void check_fabric(long result, const char* call) {
  if (result >= 0) return;
  throw failure(CORBEL_SYSTEM_ERROR, fmt::format("libfabric's {} failed: {}", call, fabric_error_text(result)));
}

std::unique_ptr<fabric_endpoint> open_fabric_endpoint() {
  const process_guard guard;
  load_library();
  auto self = std::make_unique<fabric_endpoint>();
  for (const char* name : providers) {
    self->info = find_provider(name);
    if (!self->info) continue;
    open_objects(*self);
    log_debug(fmt::format("the ofi transport uses the provider {}", name));
    return self;
  }
  throw failure(CORBEL_SYSTEM_ERROR,
                "libfabric offers no tcp provider on 127.0.0.1. Check that the loopback interface is up, and that "
                "FI_PROVIDER is unset or allows net or tcp.");
}

}  // namespace corbel::rt::comm
