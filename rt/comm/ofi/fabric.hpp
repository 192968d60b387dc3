// Loading libfabric, and opening one reliable endpoint on the loopback interface.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <cstddef>
#include <memory>
#include <string>

namespace corbel::rt::comm {

struct fid_closer {
  template <class Object>
  void operator()(Object* object) const noexcept {
    fi_close(&object->fid);
  }
};

template <class Object>
using fid_ptr = std::unique_ptr<Object, fid_closer>;

// In the order of opening, so that they close in the opposite one. Calls on them must not overlap.
struct fabric_endpoint {
  std::shared_ptr<fi_info> info;
  fid_ptr<fid_fabric> fabric;
  fid_ptr<fid_wait> wait_set;  // for the provider "net" only
  fid_ptr<fid_domain> domain;
  fid_ptr<fid_av> addresses;
  fid_ptr<fid_cq> completions;
  fid_ptr<fid_ep> endpoint;
  int wait_fd = -1;  // readable when there may be progress to make; the provider owns it
  std::string name;

  // Whether `wait_fd` will tell of all that happens from now until the next call into the provider.
  [[nodiscard]] bool may_sleep() const noexcept;
};

// Leaves the environment and the signal handlers as they were. Throws a failure.
std::unique_ptr<fabric_endpoint> open_fabric_endpoint();

// The text for one of libfabric's error numbers, of either sign. Only after `open_fabric_endpoint`.
const char* fabric_error_text(long code) noexcept;

// Throws a failure if `result` is an error.
void check_fabric(long result, const char* call);

}  // namespace corbel::rt::comm
