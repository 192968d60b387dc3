// Both ends of access by message. The owner has the kernel try an address outside its heap, so a bad one is an error
// for the locale that used it, and no crash of the one that owns it.
#include "rt/comm/access/served.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <optional>

#include "rt/comm/access/atomic_word.hpp"
#include "rt/comm/access/word.hpp"
#include "rt/comm/address.hpp"
#include "rt/comm/handlers.hpp"
#include "rt/comm/requests.hpp"

namespace corbel::rt::comm {
namespace {

// A long access goes in chunks of one packet, a few at a time. So the owner never holds more than those few.
constexpr std::size_t chunk_bytes = 15 * 1024;
constexpr std::size_t chunks_in_flight = 8;
static_assert(chunk_bytes + sizeof(corbel_gptr) <= max_whole_bytes);

using chunk_request = std::optional<simple_request>;

template <class Start>
void in_chunks(std::size_t bytes, Start start) {
  std::array<chunk_request, chunks_in_flight> open;
  for (std::size_t offset = 0; offset < bytes; offset += chunk_bytes) {
    chunk_request& slot = open[offset / chunk_bytes % chunks_in_flight];
    if (slot) slot->wait();
    start(slot, offset, std::min(chunk_bytes, bytes - offset));
  }
  for (chunk_request& slot : open) {
    if (slot) slot->wait();
  }
}

enum class access_verb : std::uint8_t { put, get, fetch_add };

envelope to_owner(corbel_gptr at, access_verb verb) noexcept {
  return {static_cast<int>(locale_of(at)), message_kind::access, static_cast<std::uint8_t>(verb)};
}

std::byte* address_for(corbel_gptr at, std::size_t bytes) {
  std::byte* const address = own_address(at, bytes);
  if (address == nullptr) throw_bad_address(at, bytes, "the locale has no such memory");
  return address;
}

// Or-ing zero into a word changes nothing, even while others write it, and fails if the word cannot be written.
void require_writable(corbel_gptr at, std::byte* word, std::size_t bytes) {
  if (segment_id_of(at) != outside_heap) return;
  std::uint32_t nobody_waits = 0;
  if (::syscall(SYS_futex, &nobody_waits, FUTEX_WAKE_OP_PRIVATE, 0, nullptr, word,
                FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_LT, 0)) < 0 &&
      errno == EFAULT) {
    throw_bad_address(at, bytes, "that memory is not mapped, or is read-only");
  }
}

// False if no check is needed, or a sandbox forbids the call. The caller then copies by itself.
bool copy_by_kernel(corbel_gptr at, std::byte* owned, void* buffer, std::size_t bytes, bool writes) {
  if (segment_id_of(at) != outside_heap) return false;
  const iovec ours{buffer, bytes};
  const iovec theirs{owned, bytes};
  const ssize_t copied = (writes ? ::process_vm_writev : ::process_vm_readv)(::getpid(), &ours, 1, &theirs, 1, 0);
  if (copied == static_cast<ssize_t>(bytes)) return true;
  if (copied < 0 && errno != EFAULT) return false;
  throw_bad_address(at, bytes, writes ? "that memory is not mapped, or is read-only" : "that memory is not mapped");
}

}  // namespace

void served_put(corbel_gptr target, const void* source, std::size_t bytes, telemetry::site_id site) {
  in_chunks(bytes, [&](chunk_request& slot, std::size_t offset, std::size_t size) {
    const corbel_gptr at = advance(target, static_cast<std::ptrdiff_t>(offset));
    slot.emplace(to_owner(at, access_verb::put),
                 std::array{bytes_of(at), std::string_view(static_cast<const char*>(source) + offset, size)},
                 std::span<std::byte>(), "a put", site);
  });
}

static void handle_put(const message& arrived) {
  byte_reader reader(arrived.payload);
  const auto at = reader.value<corbel_gptr>();
  const std::string_view data = reader.rest();
  std::byte* const target = address_for(at, data.size());
  if (is_aligned_word(target, data.size())) {
    // The kernel may copy byte by byte, and a flag should change at once.
    require_writable(at, target, data.size());
    store_bytes(target, data.data(), data.size());
  } else if (copy_by_kernel(at, target, const_cast<char*>(data.data()), data.size(), true)) {
    full_fence();
  } else {
    store_bytes(target, data.data(), data.size());
  }
  answer(arrived.header, {});
}

void served_get(void* target, corbel_gptr source, std::size_t bytes, telemetry::site_id site) {
  in_chunks(bytes, [&](chunk_request& slot, std::size_t offset, std::size_t size) {
    const corbel_gptr at = advance(source, static_cast<std::ptrdiff_t>(offset));
    slot.emplace(to_owner(at, access_verb::get), std::array{bytes_of(at), bytes_of(size)},
                 std::span(static_cast<std::byte*>(target) + offset, size), "a get", site);
  });
}

static void handle_get(const message& arrived) {
  byte_reader reader(arrived.payload);
  const auto at = reader.value<corbel_gptr>();
  const auto bytes = reader.value<std::size_t>();
  if (bytes > chunk_bytes) throw failure(CORBEL_BAD_ARGUMENT, "a get asks for more than one packet");
  std::byte* const source = address_for(at, bytes);
  // Not on the stack, which may be that of a task with little to spare.
  std::string data(bytes, '\0');
  if (!copy_by_kernel(at, source, data.data(), bytes, false) || is_aligned_word(source, bytes)) {
    load_bytes(data.data(), source, bytes);
  }
  answer(arrived.header, std::array{std::string_view(data)});
}

void served_fetch_add(corbel_gptr target, corbel_type type, const void* operand, void* before,
                      telemetry::site_id site) {
  const std::size_t bytes = size_of(type);
  std::array<std::byte, sizeof(std::uint64_t)> unwanted{};
  simple_request(
      to_owner(target, access_verb::fetch_add),
      std::array{bytes_of(target), bytes_of(type), std::string_view(static_cast<const char*>(operand), bytes)},
      {before != nullptr ? static_cast<std::byte*>(before) : unwanted.data(), bytes}, "an atomic", site)
      .wait();
}

static void handle_fetch_add(const message& arrived) {
  byte_reader reader(arrived.payload);
  const auto at = reader.value<corbel_gptr>();
  const auto type = reader.value<corbel_type>();
  const std::size_t bytes = size_of(type);
  if (bytes == 0 || place_of(at) % bytes != 0) throw failure(CORBEL_BAD_ARGUMENT, "an atomic is malformed");
  const std::string_view operand = reader.raw(bytes);
  std::byte* const target = address_for(at, bytes);
  require_writable(at, target, bytes);
  std::array<char, sizeof(std::uint64_t)> before{};
  apply_atomic(target, type, CORBEL_ADD, operand.data(), nullptr, before.data());
  answer(arrived.header, std::array{std::string_view(before.data(), bytes)});
}

void handle_access(const message& arrived) {
  switch (static_cast<access_verb>(arrived.header.verb)) {
    case access_verb::put:
      return handle_put(arrived);
    case access_verb::get:
      return handle_get(arrived);
    case access_verb::fetch_add:
      return handle_fetch_add(arrived);
  }
  throw failure(CORBEL_BAD_ARGUMENT, "its verb is unknown");
}

}  // namespace corbel::rt::comm
