// The kernel copies within this process, and fails where the CPU would fault.
#include "rt/comm/access/own_memory.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <span>
#include <vector>

#include "rt/comm/access/rma.hpp"
#include "rt/comm/address.hpp"

namespace corbel::rt::comm {
namespace {

[[noreturn]] void throw_protected(corbel_gptr at, std::size_t bytes, bool writes) {
  throw_bad_address(at, bytes, writes ? "that memory is not mapped, or is read-only" : "that memory is not mapped");
}

enum class kernel_copy : std::uint8_t { done, faulted, refused };

// The pieces are of one length. They are the call's local side, which costs a plain copy each; on its remote side each
// would have its pages pinned. The bare system call, since a sanitizer's wrapper would look at the pieces first.
kernel_copy copy_by_kernel(std::span<const iovec> owned, char* packed, bool writes) noexcept {
  while (!owned.empty()) {
    const std::size_t count = std::min<std::size_t>(owned.size(), IOV_MAX);
    const iovec whole{packed, count * owned[0].iov_len};
    const long copied = ::syscall(writes ? SYS_process_vm_readv : SYS_process_vm_writev, long{::getpid()}, owned.data(),
                                  count, &whole, 1UL, 0UL);
    // A sandbox may forbid the call.
    if (copied < 0 && errno != EFAULT) return kernel_copy::refused;
    if (copied != static_cast<long>(whole.iov_len)) return kernel_copy::faulted;
    packed += whole.iov_len;
    owned = owned.subspan(count);
  }
  return kernel_copy::done;
}

// False if the caller is to copy by itself.
bool try_by_kernel(corbel_gptr at, std::size_t bytes, std::span<const iovec> owned, char* packed, bool writes) {
  if (segment_id_of(at) != outside_heap) return false;
  const kernel_copy result = copy_by_kernel(owned, packed, writes);
  if (result == kernel_copy::faulted) throw_protected(at, bytes, writes);
  // As at the end of store_bytes.
  if (writes) full_fence();
  return result == kernel_copy::done;
}

}  // namespace

std::byte* checked_word(corbel_gptr at, std::size_t bytes, bool writes) {
  std::byte* const word = require_own_address(at, bytes);
  if (segment_id_of(at) != outside_heap) return word;
  // Or-ing zero into a word changes nothing, even while others write it. Requeueing nobody only compares it.
  std::uint32_t nobody_waits = 0;
  const long result = writes ? ::syscall(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, nullptr, word,
                                         FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_LT, 0))
                             : ::syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, nullptr, &nobody_waits, 0);
  if (result < 0 && errno == EFAULT) throw_protected(at, bytes, writes);
  return word;
}

void write_own(corbel_gptr target, const char* source, std::size_t bytes) {
  std::byte* const address = require_own_address(target, bytes);
  if (is_whole(address, bytes)) {
    // The kernel may copy byte by byte, and a flag should change at once.
    checked_word(target, bytes, true);
  } else if (try_by_kernel(target, bytes, std::array{iovec{address, bytes}}, const_cast<char*>(source), true)) {
    return;
  }
  put_mapped(target, address, source, bytes);
}

void read_own(char* target, corbel_gptr source, std::size_t bytes) {
  std::byte* const address = require_own_address(source, bytes);
  if (is_whole(address, bytes)) {
    checked_word(source, bytes, false);
  } else if (try_by_kernel(source, bytes, std::array{iovec{address, bytes}}, target, false)) {
    return;
  }
  get_mapped(target, address, bytes);
}

template <class Layout>
void copy_own_runs(corbel_gptr start, const Layout& layout, run_range runs, char* packed, bool writes) {
  const extent covered = layout.extent_on(side::remote);
  const corbel_gptr lowest = advance(start, covered.lowest);
  const origin memory(require_own_address(lowest, covered.bytes), covered);
  if (segment_id_of(start) == outside_heap) {
    std::vector<iovec> owned;
    owned.reserve(runs.count);
    layout.for_each(runs,
                    [&](std::int64_t offset, std::int64_t) { owned.push_back({memory + offset, layout.run_bytes()}); });
    if (try_by_kernel(lowest, covered.bytes, owned, packed, writes)) return;
  }
  if (writes) {
    // Runs may overlap, and other threads may be serving other packets of the same transfer.
    with_known_size(layout.run_bytes(), [&](auto bytes) {
      layout.for_each(runs, [=](std::int64_t offset, std::int64_t) mutable {
        store_contested(memory + offset, packed, bytes);
        packed += bytes;
      });
    });
    full_fence();
  } else {
    pack(layout, side::remote, memory, runs, packed);
  }
}

template void copy_own_runs(corbel_gptr, const section&, run_range, char*, bool);
template void copy_own_runs(corbel_gptr, const index_list&, run_range, char*, bool);

}  // namespace corbel::rt::comm
