// One reliable endpoint of one provider, with its queues and its registered memory.
#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>

#include "rt/comm/ofi/library.hpp"
#include "rt/comm/ofi/ofi.hpp"

namespace corbel::rt::comm {

struct fid_closer {
  template <class Object>
  void operator()(Object* object) const noexcept {
    fi_close(&object->fid);
  }
};

template <class Object>
using fid_ptr = std::unique_ptr<Object, fid_closer>;

// verbs completes a write once the far NIC has it, which may be before the far memory does. The layer over it accepts
// FI_DELIVERY_COMPLETE and changes nothing. A read that follows the write is answered only when that has landed.
inline bool completes_writes_early(std::string_view provider) noexcept { return provider.starts_with("verbs"); }

// Calls on it must not overlap.
struct fabric_endpoint {
  // Throws a failure if the provider does not open, or falls short of what Corbel needs.
  explicit fabric_endpoint(std::shared_ptr<fi_info> offer);
  fabric_endpoint(const fabric_endpoint&) = delete;
  fabric_endpoint& operator=(const fabric_endpoint&) = delete;
  ~fabric_endpoint();

  // Some providers advertise atomics and have none, so this asks for each. Throws a failure that names one it lacks.
  void require_atomics() const;

  // The rules that the provider imposes, for a person.
  [[nodiscard]] std::string describe() const;
  // Equal for two endpoints that can talk to each other.
  [[nodiscard]] std::string dialect() const;

  // Whether `wait_fd` will tell of all that happens from now until the next call into the provider.
  [[nodiscard]] bool may_sleep() const noexcept;

  // Throws a failure.
  registration register_memory(std::span<std::byte> memory, memory_use use);
  bool deregister(const registration& made) noexcept;

  memory_rules rules{};
  bool confirms_writes = false;  // by a read
  std::size_t prefix_bytes = 0;  // that the provider wants before each message
  std::size_t inject_bytes = 0;
  std::size_t receive_depth = 0;
  std::size_t transmit_depth = 0;

  // In the order of opening, so that they close in the opposite one.
  std::shared_ptr<fi_info> info;
  fid_ptr<fid_fabric> fabric;
  fid_ptr<fid_wait> wait_set;  // for the provider "net" only
  fid_ptr<fid_domain> domain;
  fid_ptr<fid_av> addresses;
  fid_ptr<fid_cq> completions;
  fid_ptr<fid_ep> endpoint;
  std::unordered_set<fid_mr*> regions;
  int wait_fd = -1;  // readable when there may be progress to make; the provider owns it. -1 if it has none.
  std::string name;

 private:
  [[nodiscard]] bool demands(int mr_mode) const noexcept { return (info->domain_attr->mr_mode & mr_mode) != 0; }
  void read_limits();
  void open_completions();
};

}  // namespace corbel::rt::comm
