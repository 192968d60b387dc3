// Loading libfabric, without letting it change the process.
#pragma once

#include <rdma/fabric.h>

#include <array>
#include <csignal>
#include <memory>
#include <string>
#include <string_view>

#include "rt/base/saved_environment.hpp"

namespace corbel::rt::comm {

// The rest of libfabric's interface is inline, and goes through the objects that these return.
struct entry_points {
  decltype(&fi_getinfo) getinfo;
  decltype(&fi_dupinfo) dupinfo;
  decltype(&fi_freeinfo) freeinfo;
  decltype(&fi_fabric) fabric;
  decltype(&fi_strerror) strerror;
  decltype(&fi_version) version;
};

// Filled in by `load_libfabric`.
extern constinit entry_points libfabric;

// Sets what libfabric and the libraries beneath it read as they start, and afterwards undoes whatever they changed. It
// must last from before the library is loaded until an endpoint is open.
class process_guard {
 public:
  // `provider` is the one that the user chose, or empty.
  explicit process_guard(std::string_view provider);
  process_guard(const process_guard&) = delete;
  process_guard& operator=(const process_guard&) = delete;
  ~process_guard();

 private:
  static constexpr std::array signals{SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGINT, SIGTERM};

  saved_environment variables_;
  std::array<struct sigaction, signals.size()> actions_{};
};

// Throws a failure.
void load_libfabric(const process_guard& in_force);

// Such as "1.17".
std::string libfabric_version();

// Throws std::bad_alloc for null.
std::shared_ptr<fi_info> owned_info(fi_info* info);

// The lasting text for one of libfabric's error numbers, of either sign.
const char* fabric_error_text(long code) noexcept;

// Throws a failure if `result` is an error.
void check_fabric(long result, const char* call);

}  // namespace corbel::rt::comm
