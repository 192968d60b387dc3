// Allocating and freeing coarrays. The same two calls also come for components, which component.cpp deals with.
#include "backends/coarray/coarray.hpp"

#include <corbel/abi/job.h>
#include <corbel/abi/memory.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <utility>

#include "backends/coarray/blame.hpp"
#include "backends/coarray/component.hpp"
#include "backends/coarray/team.hpp"

namespace corbel::caf {
namespace {

enum class registration {
  static_coarray,
  allocatable,  // also for a component that an assignment allocates
  static_lock,
  allocatable_lock,
  critical,
  static_event,
  allocatable_event,
  component_token,
  component_memory,
  association
};

constexpr std::size_t coarray_alignment = 64;

struct coarray_table {
  // For the maps, which any thread reads when it allocates a component.
  std::mutex mutex;
  std::map<const std::byte*, std::unique_ptr<coarray>> by_address;
  std::map<const void*, coarray*> by_token;
};

// Never destroyed: other threads may use it while the process exits.
coarray_table& coarrays() {
  static auto& instance = *new coarray_table;
  return instance;
}

// What the ALLOCATE that is under way has done. Only the thread that executes image control statements uses it.
std::vector<coarray*>& without_shape = *new std::vector<coarray*>;
bool allocation_has_failed = false;

// The tokens of a new coarray's components are registered right after it, perhaps in a temporary. Relaxed: it is null
// again before another thread may allocate a component.
std::atomic<coarray*> awaiting_tokens{nullptr};

struct offer {
  corbel_gptr start;
  std::size_t bytes;
};

void share(coarray& made, corbel_site site) {
  const team& home = *made.home;
  const offer own{corbel_to_global(made.own), made.bytes};
  std::vector<offer> all(home.locales.size());
  home.check(corbel_team_all_gather(home.handle, all.data(), nullptr, &own, sizeof own, site), site);
  made.by_locale.resize(static_cast<std::size_t>(corbel_num_locales()));
  made.all_have_it = home.size() == corbel_num_locales();
  for (std::size_t rank = 0; rank < all.size(); ++rank) {
    if (corbel_gptr_compare(all[rank].start, {}) == 0) {
      if (made.own == nullptr) fail_by(CORBEL_NO_MEMORY);
      fail(stat_no_memory, "image %zu cannot allocate %zu bytes", rank + 1, all[rank].bytes);
    }
    if (all[rank].bytes != all[0].bytes) {
      fail(stat_error, "the coarray has %zu bytes on image 1, and %zu on image %zu\n  Give it the same bounds on all.",
           all[0].bytes, all[rank].bytes, rank + 1);
    }
    made.by_locale[static_cast<std::size_t>(home.locales[rank])] = all[rank].start;
  }
}

void allocate_coarray(std::size_t size, registration kind, void** token, descriptor_head& variable, corbel_site site,
                      const void* call) {
  using enum registration;
  const bool is_data = kind == static_coarray || kind == allocatable;
  const bool is_allocatable = kind == allocatable || kind == allocatable_lock || kind == allocatable_event;
  auto made = std::make_unique<coarray>();
  made->bytes = is_data ? size : size * word_bytes;
  made->home = &current_team();
  made->name = variable_for(call, site);
  made->type = variable.type;
  made->element_bytes = variable.element_bytes;
  made->is_critical = kind == critical;

  // A derived type must not find the component tokens of the block's last user.
  const bool may_be_dirty = kind == allocatable && !holds_components(variable.type);
  void* block = nullptr;
  // A failure leaves it null, which `share` tells all images.
  (may_be_dirty ? corbel_allocate_aligned : corbel_allocate_zeroed)(&block, made->bytes, coarray_alignment, site);
  made->own = static_cast<std::byte*>(block);
  try {
    share(*made, site);
  } catch (...) {
    corbel_deallocate(block);
    allocation_has_failed = is_allocatable;
    throw;
  }
  if (is_allocatable) {
    made->variable = &variable;
    made->token_slot = token;
    made->has_shape = false;
    without_shape.push_back(made.get());
  }
  variable.data = block;
  *token = made.get();
  if (holds_components(made->type)) awaiting_tokens.store(made.get(), std::memory_order_relaxed);
  const std::lock_guard hold(coarrays().mutex);
  coarrays().by_token[*token] = made.get();
  coarrays().by_address[made->own] = std::move(made);
}

coarray* find_coarray(const void* token) {
  const std::lock_guard hold(coarrays().mutex);
  const auto found = coarrays().by_token.find(token);
  return found != coarrays().by_token.end() ? found->second : nullptr;
}

// The caller holds the table's lock.
void forget(coarray& freed) noexcept {
  std::byte* const block = freed.own;
  std::erase(without_shape, &freed);
  awaiting_tokens.store(nullptr, std::memory_order_relaxed);
  coarrays().by_token.erase(&freed);
  coarrays().by_address.erase(block);
  corbel_deallocate(block);
}

void deallocate_coarray(coarray& freed, void** token, corbel_site site) {
  const team& current = current_team();
  if (freed.home != &current) refuse("the coarray was allocated in another team, which alone may deallocate it");
  const corbel_status status = corbel_team_barrier(current.handle, site);
  if (status == CORBEL_OK || status == CORBEL_FAILED) {
    // The compiler leaves the variable allocated unless STAT= is zero.
    const auto distance = reinterpret_cast<std::byte*>(freed.token_slot) - reinterpret_cast<std::byte*>(freed.variable);
    if (status == CORBEL_FAILED) {
      reinterpret_cast<descriptor_head*>(reinterpret_cast<std::byte*>(token) - distance)->data = nullptr;
    }
    *token = nullptr;
    const std::lock_guard hold(coarrays().mutex);
    forget(freed);
  }
  current.check(status, site);
}

// For an allocatable array with pointer components, gfortran 12 takes the descriptor for an element.
bool is_within_new_descriptor(void** token) noexcept {
  return std::ranges::any_of(without_shape, [&](const coarray* each) {
    const auto offset = reinterpret_cast<std::uintptr_t>(token) - reinterpret_cast<std::uintptr_t>(each->variable);
    return offset < each->element_bytes;
  });
}

// When gfortran 12 to 14 copy a whole value into a coarray, they take an array component's size from a variable that
// they never set. The component's descriptor is then still that of the original.
void require_size_of_copy(std::size_t size, const descriptor_head& component) {
  if (component.data == nullptr || component.rank == 0 || component.element_bytes == 0) return;
  if (size == std::max<std::size_t>(component.count() * component.element_bytes, 1)) return;
  refuse(
      "gfortran passes a wrong size when it copies a value with an allocated array into a coarray\n"
      "  Assign the components one by one, or use gfortran 15 or later.");
}

}  // namespace

void coarray::refuse_range(std::ptrdiff_t offset, std::size_t length) const {
  refuse("the access is outside the coarray: %zu bytes at offset %td, of %zu\n  Check the subscripts.", length, offset,
         bytes);
}

const coarray* coarray_around(const void* address) {
  const auto* const byte = static_cast<const std::byte*>(address);
  const std::lock_guard hold(coarrays().mutex);
  auto found = coarrays().by_address.upper_bound(byte);
  if (found == coarrays().by_address.begin()) return nullptr;
  const coarray& below = *(--found)->second;
  return byte < below.own + below.bytes ? &below : nullptr;
}

bool conclude_allocation() noexcept {
  for (coarray* const each : without_shape) {
    std::memcpy(&each->shape, each->variable, each->variable->bytes_of_descriptor());
    each->has_shape = true;
  }
  without_shape.clear();
  awaiting_tokens.store(nullptr, std::memory_order_relaxed);
  return !std::exchange(allocation_has_failed, false);
}

// A coarray that was moved to another variable stays, since nothing tells where that is. Its first variable may be
// gone, so that is only read until it proves to hold the coarray.
[[gnu::no_sanitize_address]] void free_coarrays_of(const team& ending) noexcept {
  const std::lock_guard hold(coarrays().mutex);
  for (auto next = coarrays().by_token.begin(); next != coarrays().by_token.end();) {
    coarray& each = *(next++)->second;
    if (each.home != &ending || each.variable == nullptr) continue;
    if (each.variable->data != each.own || *each.token_slot != &each) continue;
    each.variable->data = nullptr;
    *each.token_slot = nullptr;
    forget(each);
  }
}

void free_remaining_coarrays() noexcept {
  const std::lock_guard hold(coarrays().mutex);
  for (const auto& [block, each] : coarrays().by_address) corbel_deallocate(each->own);
}

CAF_ENTRY void _gfortran_caf_register(std::size_t size, registration kind, void** token, descriptor_head* variable,
                                      int* stat, char* errmsg, std::size_t length) noexcept {
  const void* const call = __builtin_return_address(0);
  start_image(call);
  const statement what{"ALLOCATE", CAF_CALLER, stat, errmsg, length};
  execute(what, [&] {
    coarray* const newest = awaiting_tokens.exchange(nullptr, std::memory_order_relaxed);
    if (kind == registration::component_token) {
      if (newest != nullptr) newest->has_component_tokens = true;
      if (!is_within_new_descriptor(token)) prepare_component(token, *variable);
    } else if (kind == registration::component_memory ||
               (kind == registration::allocatable && is_part_of_coarray(token))) {
      if (kind == registration::allocatable) require_size_of_copy(size, *variable);
      allocate_component(size, token, *variable);
    } else if (kind == registration::association) {
      // The new name shares the token of the old one.
      const coarray* const old = find_coarray(*token);
      if (old == nullptr || (variable->rank == 0 && variable->data != old->own)) {
        refuse("gfortran does not say which part of a coarray CHANGE TEAM associates\n  Associate a whole coarray.");
      }
    } else if (kind < registration::component_token) {
      in_step_with_others([&] { allocate_coarray(size, kind, token, *variable, what.site, call); });
    } else {
      refuse("this gfortran registers a kind of coarray, %d, that Corbel does not know", static_cast<int>(kind));
    }
  });
}

CAF_ENTRY void _gfortran_caf_deregister(void** token, int /*keeps_token*/, int* stat, char* errmsg,
                                        std::size_t length) noexcept {
  const statement what{"DEALLOCATE", CAF_CALLER, stat, errmsg, length};
  execute(what, [&] {
    coarray* const found = find_coarray(*token);
    // A pointer component that was associated with a coarray has a copy of its token.
    if (found == nullptr || is_part_of_coarray(token)) return deallocate_component(token);
    deallocate_coarray(*found, token, what.site);
  });
}

}  // namespace corbel::caf
