// Every call into jemalloc.
#include "rt/mem/arena.hpp"

#include <fmt/core.h>
#include <jemalloc/jemalloc.h>

#include <algorithm>
#include <bit>
#include <mutex>
#include <string>
#include <utility>

#include "rt/base/error.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/thread.hpp"
#include "rt/mem/extent_hooks.hpp"
#include "rt/mem/segment.hpp"
#include "rt/mem/size_class.hpp"
#include "rt/mem/state.hpp"

namespace {

constinit pthread_key_t jemalloc_key{};
void (*jemalloc_clean_up)(void*) = nullptr;

// Once jemalloc has cleaned up after a thread, it ignores the arena that the thread asks for. The program's own key
// destructors may still allocate, so the clean-up is put off from the first round of destructors to the second.
// jemalloc asks for further rounds, and in the last one ThreadSanitizer has already forgotten the thread.
__attribute__((no_sanitize("thread"))) void clean_up_a_round_later(void* state) {
  static constinit thread_local bool put_off = false;
  if (put_off) return jemalloc_clean_up(state);
  put_off = true;
  pthread_setspecific(jemalloc_key, state);
}

}  // namespace

// What cmake/jemalloc.cmake points the private jemalloc at.
extern "C" {
// Freed pages stay for a second, whatever their number, so that a loop which frees an array and makes another does not
// fault them in again. A tcache is filled 64 blocks at a time, which divides every batch that uses one.
const char* private_jemalloc_conf =
    "narenas:1,dirty_decay_ms:1000,muzzy_decay_ms:0,oversize_threshold:0,"
    "tcache_max:512,tcache_nslots_small_min:128,tcache_nslots_small_max:128";

// MALLOC_CONF and /etc/malloc.conf are meant for a jemalloc of the program's own.
char* private_jemalloc_getenv(const char* /*name*/) { return nullptr; }
ssize_t private_jemalloc_readlink(const char* /*path*/, char* /*target*/, std::size_t /*bytes*/) { return -1; }

// A forked child never enters jemalloc, so a fork need not take its hundreds of locks, which ThreadSanitizer forbids.
int private_jemalloc_atfork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) { return 0; }

int private_jemalloc_key_create(pthread_key_t* key, void (*clean_up)(void*)) {
  jemalloc_clean_up = clean_up;
  const int result = pthread_key_create(key, clean_up_a_round_later);
  jemalloc_key = *key;
  return result;
}
}

namespace corbel::rt::mem::arena {
namespace {

constexpr std::size_t max_tcache_bytes = 512;

// jemalloc asks for ever larger extents ahead of need, and never joins two of them. Each may end in a huge page that is
// resident but mostly unused, so private ones should be few. Shared ones stay small, to fit under a limit on files.
constexpr std::size_t max_shared_extent = std::size_t{16} << 20U;
constexpr std::size_t max_private_extent = std::size_t{256} << 20U;
constexpr std::size_t first_private_extent = std::size_t{24} << 20U;

struct node_arena {
  unsigned numa_node;
  unsigned index;  // jemalloc's
  std::string decay_name;
  std::string purge_name;
  std::string dirty_name;
};

// Set by create_all. Never destroyed, since a thread may still use it while the process exits.
constinit const std::vector<node_arena>* arenas = nullptr;
constinit std::size_t jemalloc_page_bytes = 0;

// jemalloc skips a purge while another is under way, so one that must be complete has to wait its turn.
constinit std::mutex purge_mutex;

constinit thread_local unsigned my_arena = 0;  // a position in `arenas`
constinit thread_local int my_tcache = 0;      // as flags; 0 until the thread needs one

// ThreadSanitizer sees jemalloc's locks and its calls of memset, but not its atomics. One lock around it gives the tool
// every edge, among them that from a block's last user to its next.
class entered {
 public:
  entered() noexcept {
    if (sanitizer::has_tsan()) [[unlikely]]
      mutex.lock();
  }
  entered(const entered&) = delete;
  entered& operator=(const entered&) = delete;
  ~entered() {
    if (sanitizer::has_tsan()) [[unlikely]]
      mutex.unlock();
  }

 private:
  static inline constinit std::mutex mutex;
};

template <class T>
bool read_control(const char* name, T& value) noexcept {
  std::size_t bytes = sizeof value;
  return mallctl(name, &value, &bytes, nullptr, 0) == 0;
}

template <class T>
bool write_control(const char* name, T value) noexcept {
  return mallctl(name, nullptr, nullptr, &value, sizeof value) == 0;
}

// The arena is made with jemalloc's own hooks, which it keeps for its metadata: that stays out of peers' reach.
node_arena create(unsigned numa_node, bool shared) {
  unsigned index = 0;
  if (!read_control("arenas.create", index) ||
      !write_control(fmt::format("arena.{}.extent_hooks", index).c_str(), make_extent_hooks(shared))) {
    throw failure(CORBEL_NO_MEMORY, "there is no memory to set up the heap\n  Raise the limit that ulimit -v shows.");
  }
  write_control(fmt::format("arena.{}.retain_grow_limit", index).c_str(),
                shared ? max_shared_extent : max_private_extent);
  const std::string purge_name = fmt::format("arena.{}.purge", index);
  if (!shared) {
    // There is no setting for the first extent's size, but one block that is never touched has the same effect.
    if (void* const block = mallocx(first_private_extent, MALLOCX_ARENA(index) | MALLOCX_TCACHE_NONE)) {
      dallocx(block, MALLOCX_TCACHE_NONE);
      mallctl(purge_name.c_str(), nullptr, nullptr, nullptr, 0);
    }
  }
  return {numa_node, index, fmt::format("arena.{}.decay", index), purge_name,
          fmt::format("stats.arenas.{}.pdirty", index)};
}

int arena_flags() noexcept { return MALLOCX_ARENA((*arenas)[my_arena].index); }

// For a thread that allocates even later: see private_jemalloc_key_create.
void* only_if_in_heap(void* block) noexcept {
  if (block == nullptr || segment_of(block) != nullptr) return block;
  dallocx(block, MALLOCX_TCACHE_NONE);
  return nullptr;
}

bool has_tcache() noexcept { return my_tcache != 0 && my_tcache != MALLOCX_TCACHE_NONE; }
unsigned tcache_index() noexcept { return static_cast<unsigned>((my_tcache - MALLOCX_TCACHE(0)) >> 8); }

// A tcache lets jemalloc move many blocks under one lock. It is explicit because the automatic one mixes arenas.
int tcache_flags(std::size_t bytes) noexcept {
  if (bytes > max_tcache_bytes) return MALLOCX_TCACHE_NONE;
  if (my_tcache == 0) {
    static const thread_exit_hook destroy_at_exit([](void*) {
      if (!heap_is_open()) return;
      const entered inside;
      if (has_tcache()) write_control("tcache.destroy", tcache_index());
      my_tcache = MALLOCX_TCACHE_NONE;
    });
    destroy_at_exit.arm(&my_tcache);
    unsigned index = 0;
    my_tcache = read_control("tcache.create", index) ? MALLOCX_TCACHE(index) : MALLOCX_TCACHE_NONE;
  }
  return my_tcache;
}

}  // namespace

void create_all(std::vector<unsigned> numa_nodes, bool shared) {
  if (numa_nodes.empty()) numa_nodes.push_back(0);
  const entered inside;
  read_control("arenas.page", jemalloc_page_bytes);
  std::vector<node_arena> made;
  for (const unsigned node : numa_nodes) {
    if (std::ranges::find(made, node, &node_arena::numa_node) == made.end()) made.push_back(create(node, shared));
  }
  arenas = new std::vector(std::move(made));
}

void choose(unsigned numa_node) noexcept {
  my_arena = 0;
  for (unsigned position = 0; position < arenas->size(); ++position) {
    if ((*arenas)[position].numa_node == numa_node) my_arena = position;
  }
}

unsigned chosen() noexcept { return my_arena; }

void* take(std::size_t bytes, std::size_t alignment, bool zeroed) noexcept {
  const int aligned = alignment > granule ? MALLOCX_LG_ALIGN(std::countr_zero(alignment)) : 0;
  const entered inside;
  return only_if_in_heap(mallocx(bytes, arena_flags() | MALLOCX_TCACHE_NONE | aligned | (zeroed ? MALLOCX_ZERO : 0)));
}

void give(void* block) noexcept {
  const entered inside;
  dallocx(block, MALLOCX_TCACHE_NONE);
}

bool resize_in_place(void* block, std::size_t bytes) noexcept {
  const entered inside;
  return xallocx(block, bytes, 0, 0) == nallocx(bytes, 0);
}

std::size_t take_batch(std::span<void*> blocks, std::size_t bytes) noexcept {
  const entered inside;
  const int flags = arena_flags() | (blocks.size() > 1 ? tcache_flags(bytes) : MALLOCX_TCACHE_NONE);
  for (std::size_t taken = 0; taken < blocks.size(); ++taken) {
    blocks[taken] = only_if_in_heap(mallocx(bytes, flags));
    if (blocks[taken] == nullptr) return taken;
  }
  return blocks.size();
}

void give_batch(std::span<void* const> blocks, std::size_t bytes) noexcept {
  const entered inside;
  const int flags = tcache_flags(bytes);
  for (void* const block : blocks) sdallocx(block, bytes, flags);
}

void finish_batches() noexcept {
  const entered inside;
  if (has_tcache()) write_control("tcache.flush", tcache_index());
}

std::uint64_t dirty_bytes() noexcept {
  const entered inside;
  write_control("epoch", std::uint64_t{1});  // refreshes the statistics
  std::uint64_t total = 0;
  for (const node_arena& each : *arenas) {
    if (std::size_t pages = 0; read_control(each.dirty_name.c_str(), pages)) total += pages * jemalloc_page_bytes;
  }
  return total;
}

void decay() noexcept {
  const std::lock_guard lock(purge_mutex);
  const entered inside;
  for (const node_arena& each : *arenas) mallctl(each.decay_name.c_str(), nullptr, nullptr, nullptr, 0);
}

void purge() noexcept {
  const std::lock_guard lock(purge_mutex);
  const entered inside;
  for (const node_arena& each : *arenas) mallctl(each.purge_name.c_str(), nullptr, nullptr, nullptr, 0);
}

}  // namespace corbel::rt::mem::arena
