// The transport over libfabric: packets through fixed sets of buffers, and transfers straight to and from the heap.
#include "rt/comm/ofi/ofi.hpp"

#include <poll.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <sched.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/comm/address.hpp"
#include "rt/comm/ofi/fabric.hpp"
#include "rt/comm/ofi/provider_mutex.hpp"

namespace corbel::rt::comm {
namespace {

constexpr std::size_t receive_buffers = 64;
constexpr std::size_t send_buffers = 64;
constexpr std::size_t completions_per_poll = 16;

// What goes over the wire starts at `key`. It is left unset, so that only the pages that get used become resident.
struct buffer {
  int peer;
  std::uint64_t key;
  char packet[max_packet_bytes];
};
constexpr std::size_t key_bytes = sizeof(buffer::key);

class ofi_transport final : public fabric_transport {
 public:
  ofi_transport(const boot::identity& who, listener above)
      : key_(who.key),
        above_(above),
        buffers_(std::make_unique_for_overwrite<buffer[]>(receive_buffers + send_buffers)),
        interruption_(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!interruption_) throw_errno("cannot make an eventfd");
    {
      const std::lock_guard hold(mutex_);
      net_ = open_fabric_endpoint();
    }
    for (std::size_t index = 0; index < receive_buffers + send_buffers; ++index) {
      (index < receive_buffers ? unposted_ : free_).push_back(&buffers_[index]);
    }
    post_receives();
  }

  [[nodiscard]] std::string address() const override { return net_->name; }

  void meet(std::span<const std::string> addresses) override {
    for (const std::string& name : addresses) {
      fi_addr_t added = FI_ADDR_NOTAVAIL;
      if (name.size() != net_->name.size() ||
          fi_av_insert(net_->addresses.get(), name.data(), 1, &added, 0, nullptr) != 1) {
        throw failure(CORBEL_SYSTEM_ERROR, "libfabric does not accept another locale's address");
      }
      peers_.push_back(added);
    }
  }

  bool try_send(int peer, pieces packet) noexcept override {
    const auto hold = enter();
    if (!net_) return true;
    if (free_.empty()) return false;
    buffer* const out = free_.back();
    out->peer = peer;
    out->key = key_;
    gather(packet, out->packet);
    const ssize_t result =
        fi_send(net_->endpoint.get(), &out->key, key_bytes + size_of(packet), nullptr, address_of(peer), out);
    if (result == 0) free_.pop_back();
    if (result != 0 && result != -FI_EAGAIN) above_.unreachable(peer, fabric_error_text(result));
    return result != -FI_EAGAIN;
  }

  bool poll() noexcept override {
    std::array<fi_cq_msg_entry, completions_per_poll> entries;
    std::size_t arrived = 0;
    {
      // Relaxed: a hint, which keeps pollers in a tight loop from starving a thread that must have the lock.
      if (queueing_.load(std::memory_order_relaxed) != 0) return false;
      const std::unique_lock hold(mutex_, std::try_to_lock);
      if (!hold || !net_) return false;
      rouse_sleeper();
      post_receives();
      const ssize_t count = fi_cq_read(net_->completions.get(), entries.data(), entries.size());
      if (count == -FI_EAVAIL) return take_fault();
      if (count <= 0) return false;
      for (const fi_cq_msg_entry& entry : std::span(entries).first(static_cast<std::size_t>(count))) {
        if (is_among(entry.op_context, 0, receive_buffers)) {
          entries[arrived++] = entry;
        } else {
          complete(entry.op_context, nullptr);
        }
      }
    }
    if (arrived != 0) deliver(std::span(entries).first(arrived));
    return true;
  }

  void sleep(clock::time_point deadline) noexcept override {
    // `poll` stands back for a thread that waits for the lock, and that thread may be waiting for this very core.
    if (queueing_.load(std::memory_order_relaxed) != 0) ::sched_yield();
    std::array<pollfd, 2> watched{{{interruption_.get(), POLLIN, 0}, {-1, POLLIN, 0}}};
    {
      const auto hold = enter();
      if (!unposted_.empty() || !net_->may_sleep()) return;
      watched[1].fd = net_->wait_fd;
      // Relaxed: others read it under the lock.
      asleep_.store(true, std::memory_order_relaxed);
    }
    const std::int64_t left = std::max<std::int64_t>(0, std::chrono::nanoseconds(deadline - clock::now()).count());
    const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
    ::ppoll(watched.data(), watched.size(), deadline == never ? nullptr : &timeout, nullptr);
    // Relaxed: a thread that misses this only interrupts the next sleep.
    asleep_.store(false, std::memory_order_relaxed);
    if (eventfd_t count = 0; watched[0].revents != 0) ::eventfd_read(interruption_.get(), &count);
  }

  void interrupt() noexcept override { ::eventfd_write(interruption_.get(), 1); }

  std::uint64_t register_segment(const mem::segment& own) override {
    const auto hold = enter();
    if (!net_) return 0;
    fid_ptr<fid_mr>& region = regions_[own.id];
    if (!region) {
      const std::size_t key_size = std::clamp<std::size_t>(net_->info->domain_attr->mr_key_size, 1, 8);
      fid_mr* made = nullptr;
      check_fabric(fi_mr_reg(net_->domain.get(), own.base, own.bytes, FI_REMOTE_READ | FI_REMOTE_WRITE, 0,
                             boot::new_job_key() >> (64 - 8 * key_size), 0, &made, nullptr),
                   "fi_mr_reg");
      region.reset(made);
    }
    return fi_mr_key(region.get());
  }

  bool try_start(const transfer& what, std::uint64_t key, completion& done) noexcept override {
    iovec local{what.local, what.bytes};
    const fi_rma_iov remote{place_of(what.remote), what.bytes, key};
    const fi_msg_rma request{&local,  nullptr, 1,     address_of(static_cast<int>(locale_of(what.remote))),
                             &remote, 1,       &done, 0};
    const auto hold = enter();
    ssize_t result = -FI_ECANCELED;
    if (net_) {
      // By default a write completes when it has left, which says nothing of its arrival.
      result = what.writes ? fi_writemsg(net_->endpoint.get(), &request, FI_COMPLETION | FI_DELIVERY_COMPLETE)
                           : fi_readmsg(net_->endpoint.get(), &request, FI_COMPLETION);
    }
    if (result != 0 && result != -FI_EAGAIN) complete(&done, fabric_error_text(result));
    return result != -FI_EAGAIN;
  }

  void close() noexcept override {
    const auto hold = enter();
    if (net_) net_->endpoint.reset();
    regions_.clear();
    net_.reset();
  }

  // Closing an endpoint would shut down connections that the parent shares.
  void detach() noexcept override {}

 private:
  std::unique_lock<provider_mutex> enter() noexcept {
    std::unique_lock hold(mutex_, std::try_to_lock);
    if (!hold) {
      // Relaxed: see `poll`.
      queueing_.fetch_add(1, std::memory_order_relaxed);
      hold.lock();
      queueing_.fetch_sub(1, std::memory_order_relaxed);
    }
    rouse_sleeper();
    return hold;
  }

  // `may_sleep` vouches for the descriptor only until the next call into the provider, which may take work off a socket
  // and leave it half done. So whoever makes such a call has the sleeper look again.
  void rouse_sleeper() noexcept {
    if (asleep_.load(std::memory_order_relaxed) && asleep_.exchange(false, std::memory_order_relaxed)) interrupt();
  }

  [[nodiscard]] fi_addr_t address_of(int peer) const noexcept { return peers_[static_cast<std::size_t>(peer)]; }

  // A completion's context is a receive buffer, a send buffer or a transfer.
  [[nodiscard]] bool is_among(const void* context, std::size_t first, std::size_t count) const noexcept {
    return reinterpret_cast<std::uintptr_t>(context) - reinterpret_cast<std::uintptr_t>(&buffers_[first]) <
           count * sizeof(buffer);
  }

  void complete(void* context, const char* fault) noexcept {
    if (is_among(context, 0, receive_buffers)) {
      unposted_.push_back(static_cast<buffer*>(context));
    } else if (is_among(context, receive_buffers, send_buffers)) {
      free_.push_back(static_cast<buffer*>(context));
      if (fault != nullptr) above_.unreachable(free_.back()->peer, fault);
    } else if (auto* const ended = static_cast<completion*>(context)) {
      ended->ended(fault);
    }
  }

  bool take_fault() noexcept {
    fi_cq_err_entry entry{};
    if (fi_cq_readerr(net_->completions.get(), &entry, 0) != 1) return false;
    complete(entry.op_context, fabric_error_text(entry.err));
    return true;
  }

  void post_receives() noexcept {
    while (!unposted_.empty()) {
      buffer* const in = unposted_.back();
      if (fi_recv(net_->endpoint.get(), &in->key, key_bytes + max_packet_bytes, nullptr, FI_ADDR_UNSPEC, in) != 0)
        return;
      unposted_.pop_back();
    }
  }

  // Without the lock, since the listener may send.
  void deliver(std::span<const fi_cq_msg_entry> entries) noexcept {
    for (const fi_cq_msg_entry& entry : entries) {
      const auto* const in = static_cast<const buffer*>(entry.op_context);
      if (entry.len >= key_bytes && entry.len - key_bytes <= max_packet_bytes && in->key == key_) {
        above_.received({in->packet, entry.len - key_bytes});
      }
    }
    const auto hold = enter();
    for (const fi_cq_msg_entry& entry : entries) complete(entry.op_context, nullptr);
    if (net_) post_receives();
  }

  // Set at the start.
  std::uint64_t key_;
  listener above_;
  std::unique_ptr<buffer[]> buffers_;
  unique_fd interruption_;
  std::vector<fi_addr_t> peers_;

  std::atomic<int> queueing_{0};  // threads that wait for the lock
  std::atomic<bool> asleep_{false};

  // The lock guards these, and every call into the provider.
  provider_mutex mutex_;
  std::unique_ptr<fabric_endpoint> net_;  // null once closed
  std::map<std::uint32_t, fid_ptr<fid_mr>> regions_;
  std::vector<buffer*> unposted_;
  std::vector<buffer*> free_;
};

}  // namespace

std::unique_ptr<fabric_transport> open_ofi(const boot::identity& who, const options& /*chosen*/, listener above) {
  return std::make_unique<ofi_transport>(who, above);
}

}  // namespace corbel::rt::comm
