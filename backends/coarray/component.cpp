// A component's token is a plain value, so it needs no freeing and survives being copied:
//
//   11 bits   a mark
//    5 bits   for an array, the number of dimensions between its descriptor's head and the token; otherwise 0
//   48 bits   the address that was allocated through it, or 0
#include "backends/coarray/component.hpp"

#include <corbel/abi/remote.h>
#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

#include "backends/coarray/coarray.hpp"

namespace corbel::caf {
namespace {

constexpr unsigned address_bits = 48;
constexpr unsigned distance_bits = 5;
constexpr std::uintptr_t component_mark = 0x657;

struct component_token {
  std::uintptr_t word;

  [[nodiscard]] bool is_marked() const noexcept { return word >> (address_bits + distance_bits) == component_mark; }
  [[nodiscard]] std::size_t distance() const noexcept { return word >> address_bits & ((1U << distance_bits) - 1); }
  [[nodiscard]] std::uintptr_t address() const noexcept { return word & ((std::uintptr_t{1} << address_bits) - 1); }
};

std::uintptr_t word_in(const void* place) noexcept {
  std::uintptr_t word = 0;
  std::memcpy(&word, place, sizeof word);
  return word;
}

void set_token(void* slot, std::size_t distance, const void* block) noexcept {
  const std::uintptr_t word =
      (component_mark << distance_bits | distance) << address_bits | reinterpret_cast<std::uintptr_t>(block);
  std::memcpy(slot, &word, sizeof word);
}

std::size_t distance_to(void** token, const descriptor_head& variable) noexcept {
  const auto gap = reinterpret_cast<std::uintptr_t>(token) - reinterpret_cast<std::uintptr_t>(&variable + 1);
  const std::size_t dimensions = gap / sizeof(dimension);
  return variable.rank > 0 && gap % sizeof(dimension) == 0 && dimensions <= max_rank + 1 ? dimensions : 0;
}

// For an array's token.
void* data_before(const void* slot) noexcept {
  const std::size_t gap = sizeof(descriptor_head) + component_token{word_in(slot)}.distance() * sizeof(dimension);
  return reinterpret_cast<void*>(word_in(static_cast<const std::byte*>(slot) - gap));
}

struct component_block {
  std::size_t bytes;
  const void* token_slot;
};

// It may list blocks that compiled code has freed since.
struct component_table {
  std::mutex mutex;
  std::map<std::uintptr_t, component_block> by_address;
};

component_table& components() {
  static auto& instance = *new component_table;
  return instance;
}

// Relaxed: it is set before the main program begins, or before an ALLOCATE ends.
std::atomic<bool> in_use{false};

void enter_block(const void* block, std::size_t bytes, const void* token_slot) {
  const auto first = reinterpret_cast<std::uintptr_t>(block);
  const std::lock_guard hold(components().mutex);
  auto& known = components().by_address;
  known.erase(known.lower_bound(first), known.lower_bound(first + bytes));
  known[first] = {bytes, token_slot};
}

// The start of the coarray or the live component that holds `address`, or 0. The caller holds the table's lock.
std::uintptr_t start_of_holder(const void* address, int depth = 0) {
  // Entries that are out of date could form a ring.
  constexpr int deepest = 1000;
  if (const coarray* const whole = coarray_around(address)) return reinterpret_cast<std::uintptr_t>(whole->own);
  auto found = components().by_address.upper_bound(reinterpret_cast<std::uintptr_t>(address));
  if (found == components().by_address.begin() || depth == deepest) return 0;
  const auto& [start, block] = *--found;
  if (reinterpret_cast<std::uintptr_t>(address) - start >= block.bytes) return 0;
  if (start_of_holder(block.token_slot, depth + 1) == 0) return 0;
  const component_token token{word_in(block.token_slot)};
  if (!token.is_marked() || token.address() != start) return 0;
  return token.distance() == 0 || reinterpret_cast<std::uintptr_t>(data_before(block.token_slot)) == start ? start : 0;
}

// A scalar's pointer stands somewhere before its token. If it is not found, compiled code has replaced the block.
bool is_still_pointed_to(void** token, std::uintptr_t block) {
  const std::uintptr_t start = start_of_holder(token);
  if (start == 0) return true;
  for (auto place = reinterpret_cast<std::uintptr_t>(token); place - start >= sizeof block;) {
    if (word_in(reinterpret_cast<void*>(place -= sizeof block)) == block) return true;
  }
  return false;
}

corbel_status send_block(const void* address, std::size_t /*bytes*/, corbel_reply* reply) noexcept {
  const std::lock_guard hold(components().mutex);
  if (!components().by_address.contains(word_in(address))) return CORBEL_OK;
  // Compiled code may have resized it in place.
  void* const block = reinterpret_cast<void*>(word_in(address));
  return corbel_reply_write(reply, block, ::malloc_usable_size(block));
}

struct block_copy {
  std::byte* data = nullptr;
  std::size_t bytes = 0;
};

corbel_status receive_block(void* into, int /*locale*/, const void* data, std::size_t bytes) noexcept {
  try {
    *static_cast<block_copy*>(into) = {static_cast<std::byte*>(std::memcpy(allocate_plain(bytes), data, bytes)), bytes};
    return CORBEL_OK;
  } catch (...) {
    return fail_handler();
  }
}

// The place before `slot` of the pointer to its token's block, or null. A mark alone could be any number's bits.
std::byte* pointer_for(std::byte* value, std::byte* slot) noexcept {
  const component_token token{word_in(slot)};
  if (!token.is_marked() || token.address() == 0) return nullptr;
  if (token.distance() != 0) {
    const auto gap = static_cast<std::ptrdiff_t>(sizeof(descriptor_head) + token.distance() * sizeof(dimension));
    return slot - value >= gap && word_in(slot - gap) == token.address() ? slot - gap : nullptr;
  }
  for (std::byte* place = slot; place != value;) {
    if (word_in(place -= sizeof token) == token.address()) return place;
  }
  return nullptr;
}

}  // namespace

void prepare_component(void** token, const descriptor_head& variable) noexcept {
  in_use.store(true, std::memory_order_relaxed);
  set_token(token, distance_to(token, variable), nullptr);
}

void allocate_component(std::size_t bytes, void** token, descriptor_head& variable) {
  in_use.store(true, std::memory_order_relaxed);
  void* const block = allocate_plain(bytes);
  enter_block(block, bytes, token);
  set_token(token, distance_to(token, variable), block);
  variable.data = block;
}

void deallocate_component(void** token) {
  const component_token held{word_in(token)};
  // Then nothing tells where the memory is.
  if (!held.is_marked()) return;
  void* block = nullptr;
  {
    const std::lock_guard hold(components().mutex);
    if (held.distance() != 0) {
      block = data_before(token);
    } else if (held.address() != 0 && is_still_pointed_to(token, held.address())) {
      block = reinterpret_cast<void*>(held.address());
    }
    components().by_address.erase(reinterpret_cast<std::uintptr_t>(block));
  }
  set_token(token, held.distance(), nullptr);
  std::free(block);
}

bool is_part_of_coarray(const void* address) {
  const std::lock_guard hold(components().mutex);
  return start_of_holder(address) != 0;
}

void copy_components(std::byte* value, std::size_t bytes, int locale, corbel_site site) {
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes; offset += sizeof(void*)) {
    std::byte* const pointer = pointer_for(value, value + offset);
    if (pointer == nullptr) continue;
    block_copy copy;
    check(corbel_fast_on(locale, send_block, pointer, sizeof(void*), receive_block, &copy, site));
    if (copy.data == nullptr) continue;
    std::memcpy(pointer, &copy.data, sizeof copy.data);
    set_token(value + offset, component_token{word_in(value + offset)}.distance(), copy.data);
    enter_block(copy.data, copy.bytes, value + offset);
    copy_components(copy.data, copy.bytes, locale, site);
  }
}

bool has_allocated_components(const std::byte* value, std::size_t bytes) noexcept {
  for (std::size_t offset = 0; offset + sizeof(void*) <= bytes; offset += sizeof(void*)) {
    const component_token token{word_in(value + offset)};
    if (token.is_marked() && token.address() != 0) return true;
  }
  return false;
}

bool components_are_in_use() noexcept { return in_use.load(std::memory_order_relaxed); }

}  // namespace corbel::caf
