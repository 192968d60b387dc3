// The transport over libfabric.
#pragma once

#include <cstdint>
#include <memory>

#include "rt/base/options.hpp"
#include "rt/boot/protocol.hpp"
#include "rt/comm/ofi/transfers.hpp"
#include "rt/comm/transport.hpp"
#include "rt/mem/segment.hpp"

namespace corbel::rt::comm {

class fabric_transport : public transport {
 public:
  // The key for transfers to one of this locale's segments.
  virtual std::uint64_t register_segment(const mem::segment& own) = 0;
  // False if there is no room now.
  virtual bool try_start(const transfer& what, std::uint64_t key, completion& done) noexcept = 0;
};

// Throws a failure.
std::unique_ptr<fabric_transport> open_ofi(const boot::identity& who, const options& chosen, listener above);

}  // namespace corbel::rt::comm
