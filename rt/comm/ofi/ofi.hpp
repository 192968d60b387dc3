// The transport over libfabric.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "rt/base/options.hpp"
#include "rt/boot/protocol.hpp"
#include "rt/comm/ofi/transfers.hpp"
#include "rt/comm/transport.hpp"

namespace corbel::rt::comm {

// What the provider demands of the memory in a transfer.
struct memory_rules {
  bool registers_local;  // the local end must be registered too
  bool pins;             // a registration makes its pages resident, and goes on using those very pages
  std::size_t max_transfer_bytes;
};

enum class memory_use : std::uint8_t {
  heap,     // either end of any transfer
  source,   // the local end of a put; it may be read-only
  target,   // the local end of a get
  buffers,  // the transport's own
};

struct registration {
  void* handle = nullptr;
  void* descriptor = nullptr;  // for the local end of a transfer
  std::uint64_t key = 0;       // for peers
  std::uint64_t address = 0;   // what peers call the first byte
};

// Where a provider that registers local memory gets no descriptor, the transport copies through a buffer of its own.
constexpr std::size_t max_bounced_bytes = 16 * 1024;

// What the provider does in one step.
struct fabric_operation {
  int peer;  // may be this locale
  std::uint64_t address;
  std::uint64_t key;

  // An atomic, or else a transfer of at most `max_transfer_bytes`.
  const atomic_request* atomic = nullptr;
  bool writes = false;
  void* local = nullptr;
  std::size_t bytes = 0;
  void* descriptor = nullptr;

  // Each that is not null is told of the end, in this order and without the transport's lock.
  std::array<completion*, 3> told{};
};

class fabric_transport : public transport {
 public:
  [[nodiscard]] const memory_rules& rules() const noexcept { return rules_; }

  // Throws a failure.
  virtual registration register_memory(std::span<std::byte> memory, memory_use use) = 0;
  // No operation may be using it. False if the provider refuses; the registration then stands.
  virtual bool deregister(const registration& made) noexcept = 0;

  // False if there is no room now.
  virtual bool try_start(const fabric_operation& what) noexcept = 0;

 protected:
  memory_rules rules_{};
};

// Throws a failure.
std::unique_ptr<fabric_transport> open_ofi(const boot::identity& who, const options& chosen, listener above);

}  // namespace corbel::rt::comm
