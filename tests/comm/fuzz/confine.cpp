// The linker's --wrap sends the runtime's calls of five functions here.
#include "tests/comm/fuzz/confine.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <mutex>
#include <new>
#include <set>
#include <utility>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/comm/address.hpp"
#include "rt/comm/call/code.hpp"
#include "rt/comm/dispatch.hpp"

#define CORBEL_WRAPPED(result, name, symbol, ...)                          \
  result real_##name(__VA_ARGS__) asm("__real__ZN6corbel2rt4comm" symbol); \
  result wrapped_##name(__VA_ARGS__) asm("__wrap__ZN6corbel2rt4comm" symbol)

namespace corbel::fuzz {

namespace comm = rt::comm;

CORBEL_WRAPPED(std::byte*, own_address, "11own_addressE11corbel_gptrm", corbel_gptr at, std::size_t bytes);
CORBEL_WRAPPED(std::byte*, require_own_address, "19require_own_addressE11corbel_gptrm", corbel_gptr at,
               std::size_t bytes);
CORBEL_WRAPPED(void*, from_code, "9from_codeENS1_8code_refE", comm::code_ref code);
CORBEL_WRAPPED(void*, from_short_code, "15from_short_codeEj", std::uint32_t code);
CORBEL_WRAPPED(void, add, "9assembler3addESt17basic_string_viewIcSt11char_traitsIcEE", comm::assembler* in,
               std::string_view packet);

std::atomic<stage> present_stage{stage::free};
std::atomic<void (*)(comm::assembler&, std::string_view)> tap{nullptr};

namespace {

constexpr std::size_t guard_bytes = std::size_t{1} << 20U;

playgrounds allowed;
thread_local bool is_injecting = false;
thread_local bool is_in_batch = false;

// A batch's handlers have another type than the bodies of calls, so each is good only where it was learnt.
std::mutex harmless_mutex;
std::set<std::pair<void*, bool>> harmless;

bool is_allowed(corbel_gptr at, std::size_t bytes) {
  if (present_stage != stage::confined) return true;
  if (comm::segment_id_of(at) != comm::outside_heap) return at.opaque_home == allowed.in_heap.opaque_home;
  // The runtime knows no bounds here, and has the kernel try the address. The guards are for it to try.
  const std::uint64_t first = comm::place_of(allowed.outside_heap) - guard_bytes;
  return comm::fits(comm::place_of(at) - first, bytes, playground_bytes + 2 * guard_bytes);
}

void* if_harmless(void* function) {
  if (function == nullptr || present_stage == stage::free) return function;
  const std::lock_guard hold(harmless_mutex);
  if (present_stage == stage::learning) harmless.emplace(function, is_in_batch);
  if (harmless.contains({function, is_in_batch})) return function;
  throw rt::failure(CORBEL_BAD_ARGUMENT, "the fuzzer does not run that function");
}

}  // namespace

std::byte* wrapped_own_address(corbel_gptr at, std::size_t bytes) {
  std::byte* const address = real_own_address(at, bytes);
  return is_allowed(at, bytes) ? address : nullptr;
}

std::byte* wrapped_require_own_address(corbel_gptr at, std::size_t bytes) {
  std::byte* const address = real_require_own_address(at, bytes);
  if (!is_allowed(at, bytes)) comm::throw_bad_address(at, bytes, "the fuzzer keeps out of that memory");
  return address;
}

void* wrapped_from_code(comm::code_ref code) { return if_harmless(real_from_code(code)); }
void* wrapped_from_short_code(std::uint32_t code) { return if_harmless(real_from_short_code(code)); }

void wrapped_add(comm::assembler* in, std::string_view packet) {
  const auto tapped = is_injecting ? nullptr : tap.load();
  (tapped != nullptr ? tapped : deliver)(*in, packet);
}

void deliver(comm::assembler& in, std::string_view packet) {
  constexpr std::size_t kind_at = offsetof(comm::message_header, kind);
  struct batch_mark {
    explicit batch_mark(bool is_batch) noexcept { is_in_batch = is_batch; }
    ~batch_mark() { is_in_batch = false; }
  } const mark(packet.size() > kind_at && packet[kind_at] == static_cast<char>(comm::message_kind::batch));
  const std::vector<char> exact(packet.begin(), packet.end());
  real_add(&in, {exact.data(), exact.size()});
}

void require(bool holds, std::string_view what) {
  if (!holds) rt::fatal({"the fuzzer expected that ", what});
}

void inject(comm::assembler& in, std::string_view packet) {
  is_injecting = true;
  comm::take_packet(in, packet);
  is_injecting = false;
}

playgrounds make_playgrounds() {
  constexpr int private_memory = MAP_PRIVATE | MAP_ANONYMOUS;
  const rt::mem::segment* const segment = rt::mem::add_segment(playground_bytes, playground_bytes, true);
  auto* const guarded =
      static_cast<std::byte*>(mmap(nullptr, playground_bytes + 2 * guard_bytes, PROT_NONE, private_memory, -1, 0));
  if (segment == nullptr || guarded == MAP_FAILED ||
      mprotect(guarded + guard_bytes, playground_bytes, PROT_READ | PROT_WRITE) != 0) {
    rt::throw_errno("cannot make the playgrounds");
  }
  // If something is there already, an overrun is only less likely to be seen.
  [[maybe_unused]] const void* const guard =
      mmap(segment->base + segment->bytes, guard_bytes, PROT_NONE, private_memory, -1, 0);
  return allowed = {comm::to_global(segment->base), comm::to_global(guarded + guard_bytes)};
}

}  // namespace corbel::fuzz

// AddressSanitizer's own would end the process where the library's throws. Inlined, they would look like a mismatch
// of `new` and `free` to the compiler.
[[gnu::noinline]] void* operator new(std::size_t bytes) {
  const bool is_refused = corbel::fuzz::is_injecting && bytes > corbel::fuzz::largest_allocation;
  void* const block = is_refused ? nullptr : std::malloc(bytes != 0 ? bytes : 1);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes != 0 ? bytes : 1);
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, const std::nothrow_t& /*tag*/) noexcept { std::free(block); }
