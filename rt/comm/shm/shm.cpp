// The transport within a host. Each locale reads one ring, its inbox; peers map that and its segments on first use.
#include "rt/comm/shm/shm.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <mutex>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/spin_lock.hpp"
#include "rt/comm/shm/lender.hpp"
#include "rt/comm/shm/ring.hpp"
#include "rt/mem/segment.hpp"

namespace corbel::rt::comm {
namespace {

// Segments are lent under their ids, which start at 1.
constexpr std::uint32_t inbox_number = 0;

// So that a flood cannot keep a worker from its tasks.
constexpr int packets_per_poll = 32;

struct inbox_page {
  notice_board board;
  ring packets;
};

unique_fd make_inbox_file() {
  if (file_size_limit() < sizeof(inbox_page)) {
    throw failure(CORBEL_SYSTEM_ERROR, fmt::format("the limit on file size is below the {} bytes that locales need in "
                                                   "order to share memory. Raise `ulimit -f`, or use --transport ofi.",
                                                   sizeof(inbox_page)));
  }
  unique_fd file(::memfd_create("corbel-inbox", MFD_CLOEXEC));
  if (!file || ::ftruncate(file.get(), sizeof(inbox_page)) != 0) throw_errno("cannot make the inbox");
  return file;
}

// The child of a fork does not inherit the mapping, and so can neither damage it nor keep it alive.
std::span<std::byte> map_whole(const unique_fd& file) {
  struct stat facts{};
  if (::fstat(file.get(), &facts) != 0) throw_errno("cannot find the size of shared memory");
  const auto bytes = static_cast<std::size_t>(facts.st_size);
  void* const start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file.get(), 0);
  if (start == MAP_FAILED) throw_errno("cannot map shared memory");
  ::madvise(start, bytes, MADV_DONTFORK);
  // A core dump would otherwise fill in every hole of every peer's heap.
  ::madvise(start, bytes, MADV_DONTDUMP);
  return {static_cast<std::byte*>(start), bytes};
}

// All locales run the same build, so the file has the right size.
inbox_page* map_page(const unique_fd& file) { return reinterpret_cast<inbox_page*>(map_whole(file).data()); }

class shm_transport final : public transport {
 public:
  shm_transport(const boot::identity& who, listener above)
      : key_(who.key),
        above_(above),
        peers_(static_cast<std::size_t>(who.locales)),
        inbox_file_(make_inbox_file()),
        inbox_(map_page(inbox_file_)),
        lender_(who.key, [inbox = inbox_file_.get()](std::uint32_t number) {
          if (number == inbox_number) return inbox;
          const mem::segment* const own = mem::segment_by_id(number);
          return own != nullptr ? own->fd : -1;
        }) {}

  [[nodiscard]] std::string address() const override { return lender_.address(); }

  void meet(std::span<const std::string> addresses) override {
    for (std::size_t locale = 0; locale < peers_.size(); ++locale) peers_[locale].address = addresses[locale];
  }

  bool try_send(int peer, pieces packet) noexcept override {
    inbox_page* const inbox = inbox_of(peer);
    if (inbox == nullptr) return true;
    // Two senders' uses of one cell are ordered by the reader, in a process that ThreadSanitizer does not see.
    std::unique_lock in_turn(senders_, std::defer_lock);
    if (sanitizer::has_tsan()) [[unlikely]] {
      in_turn.lock();
      sanitizer::acquire_always(inbox);
    }
    return inbox->packets.try_push(packet, peers_[static_cast<std::size_t>(peer)].seen_head);
  }

  bool poll() noexcept override {
    if (!inbox_->packets.seems_ready()) return false;
    const std::unique_lock reading(reader_, std::try_to_lock);
    if (!reading) return false;
    int packets = 0;
    while (packets < packets_per_poll && inbox_->packets.pop(above_.received)) ++packets;
    return packets != 0;
  }

  void sleep(clock::time_point deadline) noexcept override {
    // A writer or reader in the middle of a packet may be waiting for this very core.
    if (!inbox_->packets.sleep(interrupted_, deadline)) ::sched_yield();
  }

  void interrupt() noexcept override {
    // Sequentially consistent: see ring::sleep.
    interrupted_.store(true, std::memory_order_seq_cst);
    inbox_->packets.wake();
  }

  std::span<std::byte> map_segment(int peer, std::uint32_t id) const {
    try {
      return map_whole(borrow(peers_[static_cast<std::size_t>(peer)].address, key_, id));
    } catch (const failure& caught) {
      log_debug(fmt::format("segment {} of locale {} is not mapped: {}", id, peer, caught.what()));
      return {};
    }
  }

  // Null if the peer is gone.
  inbox_page* inbox_of(int peer) noexcept {
    peer_state& to = peers_[static_cast<std::size_t>(peer)];
    // Acquire: pairs with the release in `map_inbox`.
    if (inbox_page* const known = to.inbox.load(std::memory_order_acquire)) [[likely]]
      return known;
    try {
      return peer == process.locale ? inbox_ : map_inbox(to);
    } catch (const std::exception& caught) {
      above_.unreachable(peer, caught.what());
      return nullptr;
    }
  }

  void close() noexcept override {
    lender_.close();
    inbox_file_.reset();
  }

  void detach() noexcept override {
    lender_.detach();
    inbox_file_.reset();
  }

 private:
  struct peer_state {
    std::atomic<inbox_page*> inbox{nullptr};
    std::atomic<std::uint64_t> seen_head{0};
    std::string address;
  };

  inbox_page* map_inbox(peer_state& of) const {
    inbox_page* const mapped = map_page(borrow(of.address, key_, inbox_number));
    // To ThreadSanitizer a new mapping is a write, and each sender acquires this.
    sanitizer::release_always(mapped);
    inbox_page* earlier = nullptr;
    // Release and acquire: the mapping exists before another thread uses it.
    if (of.inbox.compare_exchange_strong(earlier, mapped, std::memory_order_acq_rel)) return mapped;
    ::munmap(mapped, sizeof(inbox_page));
    return earlier;
  }

  std::uint64_t key_;
  listener above_;
  std::vector<peer_state> peers_;
  unique_fd inbox_file_;
  inbox_page* inbox_;
  lender lender_;

  std::mutex senders_;
  alignas(cache_line) spin_lock reader_;
  std::atomic<bool> interrupted_{false};
};

constinit shm_transport* the_shm = nullptr;
// Stands in where no peer is near.
constinit notice_board unshared_board{};

}  // namespace

std::unique_ptr<transport> open_shm(const boot::identity& who, listener above) {
  auto opened = std::make_unique<shm_transport>(who, above);
  the_shm = opened.get();
  return opened;
}

std::span<std::byte> map_peer_segment(int peer, std::uint32_t id) { return the_shm->map_segment(peer, id); }

notice_board* board_of(int locale) noexcept {
  if (the_shm == nullptr) return &unshared_board;
  inbox_page* const page = the_shm->inbox_of(locale);
  return page != nullptr ? &page->board : nullptr;
}

}  // namespace corbel::rt::comm
