// The transport within a host. Each locale reads one ring, its inbox; peers map that and its segments on first use.
#include "rt/comm/shm/shm.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/shortage.hpp"
#include "rt/base/spin_lock.hpp"
#include "rt/comm/handlers.hpp"
#include "rt/comm/shm/lender.hpp"
#include "rt/comm/shm/ring.hpp"
#include "rt/mem/segment.hpp"
#include "rt/task/restrictions.hpp"
#include "rt/task/waiter.hpp"

namespace corbel::rt::comm {
namespace {

// Segments are lent under their ids, which start at 1.
constexpr std::uint32_t inbox_number = 0;

// A running lender answers well within this. A request that takes longer is left open, and the thread goes on.
constexpr std::chrono::milliseconds first_patience{2};

// So that a flood cannot keep a worker from its tasks.
constexpr int packets_per_poll = 32;

// A task frees its worker meanwhile, which a handler cannot.
void wait_for_lender() noexcept {
  if (is_handling_message || task::running_handler != task::unmarked) {
    std::this_thread::sleep_for(first_patience);
  } else {
    task::sleep_until(clock::now() + first_patience);
  }
}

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

// Only at a multiple of their size can the owner's huge pages be huge here too. Returns MAP_FAILED, with errno set.
void* map_aligned(const unique_fd& file, std::size_t bytes) noexcept {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  constexpr int access = PROT_READ | PROT_WRITE;
  if (bytes % huge_page != 0) return ::mmap(nullptr, bytes, access, MAP_SHARED | MAP_NORESERVE, file.get(), 0);
  void* const reserved =
      ::mmap(nullptr, bytes + huge_page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (reserved == MAP_FAILED) return MAP_FAILED;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(reserved) % huge_page;
  std::byte* const start = static_cast<std::byte*>(reserved) + before;
  if (::mmap(start, bytes, access, MAP_SHARED | MAP_NORESERVE | MAP_FIXED, file.get(), 0) == MAP_FAILED) {
    ::munmap(reserved, bytes + huge_page);
    return MAP_FAILED;
  }
  if (before != 0) ::munmap(reserved, before);
  ::munmap(start + bytes, huge_page - before);
  return start;
}

// The child of a fork does not inherit the mapping, and so can neither damage it nor keep it alive.
std::span<std::byte> map_whole(const unique_fd& file) {
  struct stat facts{};
  if (::fstat(file.get(), &facts) != 0) throw_errno("cannot find the size of shared memory");
  const auto bytes = static_cast<std::size_t>(facts.st_size);
  void* const start = map_aligned(file, bytes);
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

  bool try_send(int peer, const packet_parts& packet) noexcept override {
    inbox_page* const inbox = inbox_of(peer);
    if (inbox == nullptr) return is_gone(peer);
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
      loan request(peers_[static_cast<std::size_t>(peer)].address, key_, id);
      unique_fd file = request.collect(first_patience);
      for (; !file; file = request.collect({})) wait_for_lender();
      return map_whole(file);
    } catch (const failure& caught) {
      log_debug(fmt::format("segment {} of locale {} is not mapped: {}", id, peer, caught.what()));
      return {};
    }
  }

  // Null if the peer has not lent it yet, or is gone.
  inbox_page* inbox_of(int peer) noexcept {
    // Acquire: pairs with the release in `map_inbox`.
    inbox_page* const known = peers_[static_cast<std::size_t>(peer)].inbox.load(std::memory_order_acquire);
    if (known != nullptr) [[likely]]
      return known;
    return peer == process.locale ? inbox_ : map_inbox(peer);
  }

  // Relaxed: it publishes nothing.
  [[nodiscard]] bool is_gone(int peer) const noexcept {
    return peers_[static_cast<std::size_t>(peer)].gone.load(std::memory_order_relaxed);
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
    std::atomic<bool> gone{false};
    std::string address;
    std::mutex borrowing;
    std::unique_ptr<loan> request;
    int shortages = 0;
  };

  [[gnu::cold]] inbox_page* map_inbox(int peer) noexcept {
    peer_state& of = peers_[static_cast<std::size_t>(peer)];
    const std::lock_guard hold(of.borrowing);
    // Relaxed: it is written under the lock.
    if (inbox_page* const known = of.inbox.load(std::memory_order_relaxed); known != nullptr || is_gone(peer))
      return known;
    try {
      const bool is_first = !of.request;
      if (is_first) of.request = std::make_unique<loan>(of.address, key_, inbox_number);
      const unique_fd file = of.request->collect(is_first ? first_patience : std::chrono::milliseconds());
      if (!file) return nullptr;
      of.request.reset();
      inbox_page* const mapped = map_page(file);
      // To ThreadSanitizer a new mapping is a write, and each sender acquires this.
      sanitizer::release_always(mapped);
      // Release: the mapping exists before another thread uses it.
      of.inbox.store(mapped, std::memory_order_release);
      return mapped;
    } catch (const failure& caught) {
      if (caught.status() != CORBEL_NO_MEMORY) {
        of.gone.store(true, std::memory_order_relaxed);
        above_.unreachable(peer, caught.what());
        return nullptr;
      }
      outwait_shortage(caught.what(), ++of.shortages);
    } catch (const std::bad_alloc&) {
      outwait_shortage("there is no memory to reach another locale", ++of.shortages);
    }
    // The peer is not at fault, and the next message asks it again.
    of.request.reset();
    return nullptr;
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
  inbox_page* page = the_shm->inbox_of(locale);
  for (; page == nullptr && !the_shm->is_gone(locale); page = the_shm->inbox_of(locale)) wait_for_lender();
  if (page == nullptr) return nullptr;
  sanitizer::acquire_always(page);
  return &page->board;
}

}  // namespace corbel::rt::comm
