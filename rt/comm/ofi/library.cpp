// libfabric is loaded only when a job needs it: some builds take 300 ms to load, and take over signals as they do.
#include "rt/comm/ofi/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <rdma/fi_errno.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "rt/base/bytes.hpp"
#include "rt/base/error.hpp"
#include "rt/comm/ofi/credits.hpp"

namespace corbel::rt::comm {

constinit entry_points libfabric{};

namespace {

// The layered provider reads its settings as the library starts, which is before anyone knows what it will run on.
bool may_use_verbs(std::string_view provider) {
  if (!provider.empty()) return provider.starts_with("verbs");
  std::error_code none;
  return std::filesystem::directory_iterator("/sys/class/infiniband", none) != std::filesystem::directory_iterator();
}

template <class Function>
void look_up_entry(void* handle, const char* name, Function& into) {
  into = reinterpret_cast<Function>(::dlsym(handle, name));
  if (into == nullptr) throw failure(CORBEL_SYSTEM_ERROR, fmt::format("libfabric.so.1 has no function {}", name));
}

}  // namespace

process_guard::process_guard(std::string_view provider) {
  for (std::size_t index = 0; index < signals.size(); ++index) ::sigaction(signals[index], nullptr, &actions_[index]);
  const auto unless_set = [](const char* name, std::uint64_t value) {
    ::setenv(name, std::to_string(value).c_str(), 0);
  };
  // Without these, the psm libraries turn a crash into exit status 1 and a file in the working directory.
  unless_set("IPATH_NO_BACKTRACE", 1);
  unless_set("HFI_NO_BACKTRACE", 1);
  // A cached registration would keep its pages pinned after Corbel has closed it in order to give them back.
  unless_set("FI_MR_CACHE_MAX_COUNT", 0);
  // Over tcp these bring the layered provider from 91 MiB to 10. Over verbs a packet must fit one of its buffers to go
  // in one step, and without a shared queue each connection would have buffers of its own.
  const bool verbs = may_use_verbs(provider);
  unless_set("FI_OFI_RXM_BUFFER_SIZE", verbs ? round_up(max_wire_bytes, 64) : 1024);
  unless_set("FI_OFI_RXM_MSG_RX_SIZE", verbs ? 512 : 128);
  if (verbs) unless_set("FI_OFI_RXM_USE_SRX", 1);
  // In microseconds. By default each step of making a connection may wait for 10 ms.
  unless_set("FI_OFI_RXM_CM_PROGRESS_INTERVAL", 1000);
}

process_guard::~process_guard() {
  for (std::size_t index = 0; index < signals.size(); ++index) ::sigaction(signals[index], &actions_[index], nullptr);
}

void load_libfabric(const process_guard& /*in_force*/) {
  errno = 0;
  void* const handle = ::dlopen("libfabric.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  // The loader's own words would not say so.
  if (handle == nullptr && errno == ENOMEM) throw_errno("libfabric cannot be loaded");
  if (handle == nullptr) {
    throw failure(CORBEL_SYSTEM_ERROR,
                  fmt::format("libfabric cannot be loaded: {}. A job needs it between hosts, with --transport ofi and "
                              "with --atomics nic. Install it, or add its folder to LD_LIBRARY_PATH.",
                              ::dlerror()));
  }
  look_up_entry(handle, "fi_getinfo", libfabric.getinfo);
  look_up_entry(handle, "fi_dupinfo", libfabric.dupinfo);
  look_up_entry(handle, "fi_freeinfo", libfabric.freeinfo);
  look_up_entry(handle, "fi_fabric", libfabric.fabric);
  look_up_entry(handle, "fi_strerror", libfabric.strerror);
  look_up_entry(handle, "fi_version", libfabric.version);
}

std::string libfabric_version() {
  const std::uint32_t version = libfabric.version();
  return fmt::format("{}.{}", FI_MAJOR(version), FI_MINOR(version));
}

std::shared_ptr<fi_info> owned_info(fi_info* info) {
  if (info == nullptr) throw std::bad_alloc();
  return {info, libfabric.freeinfo};
}

const char* fabric_error_text(long code) noexcept { return libfabric.strerror(static_cast<int>(std::labs(code))); }

void check_fabric(long result, const char* call) {
  if (result >= 0) return;
  throw failure(CORBEL_SYSTEM_ERROR, fmt::format("libfabric's {} failed: {}", call, fabric_error_text(result)));
}

}  // namespace corbel::rt::comm
