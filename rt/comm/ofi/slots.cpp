// The slots' buffers are one mapping, of which only the pages that get used become resident.
#include "rt/comm/ofi/slots.hpp"

#include <sys/mman.h>

#include "rt/base/bytes.hpp"
#include "rt/base/cpu.hpp"
#include "rt/base/file.hpp"
#include "rt/comm/ofi/credits.hpp"

namespace corbel::rt::comm {

slot_pool::slot_pool(fabric_endpoint& net, int locales)
    : receives_(net.receive_depth),
      transmits_(net.transmit_depth),
      buffers_(nullptr, {}),
      slots_(receives_ + transmits_),
      held_(static_cast<std::size_t>(locales)) {
  const std::size_t stride = round_up(std::max(net.prefix_bytes + max_wire_bytes, max_bounced_bytes), cache_line);
  const std::size_t bytes = stride * slots_.size();
  void* const mapped = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw_errno("cannot map libfabric's buffers");
  buffers_ = {static_cast<std::byte*>(mapped), {bytes}};
  ::madvise(mapped, bytes, MADV_NOHUGEPAGE);
  if (net.rules.registers_local)
    descriptor_ = net.register_memory({buffers_.get(), bytes}, memory_use::buffers).descriptor;

  for (std::size_t index = 0; index < slots_.size(); ++index) {
    slots_[index].buffer = buffers_.get() + index * stride;
    slots_[index].holds = slot::receive;
    if (index >= receives_) free_.push_back(&slots_[index]);
  }
}

void slot_pool::unmapper::operator()(std::byte* start) const noexcept { ::munmap(start, bytes); }

}  // namespace corbel::rt::comm
