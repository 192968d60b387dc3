// A task's values hang from its frame in a list: tasks have few, and most have none.
#include "rt/task/locals.hpp"

#include <atomic>
#include <memory>
#include <new>
#include <utility>

#include "rt/base/error.hpp"
#include "rt/base/process.hpp"
#include "rt/task/pool.hpp"

namespace corbel::rt::task {

struct local_value {
  std::uint64_t key;
  void* value;
  void (*release)(void*);
  local_value* older;
};

namespace {

local_value* find_local(const frame& owner, std::uint64_t key) noexcept {
  local_value* each = owner.locals;
  while (each != nullptr && each->key != key) each = each->older;
  return each;
}

}  // namespace

void release_locals(frame& ending) noexcept {
  // A release may set further values.
  while (ending.locals != nullptr) {
    const std::unique_ptr<local_value> newest(ending.locals);
    ending.locals = newest->older;
    if (newest->release != nullptr) newest->release(newest->value);
  }
}

}  // namespace corbel::rt::task

using namespace corbel::rt::task;

uint64_t corbel_task_local_key() noexcept {
  static std::atomic<std::uint64_t> last_key{0};
  // Relaxed: keys need only differ.
  return last_key.fetch_add(1, std::memory_order_relaxed) + 1;
}

void* corbel_task_local_get(uint64_t key) noexcept {
  const local_value* const found = this_worker != nullptr ? find_local(*this_worker->top, key) : nullptr;
  return found != nullptr ? found->value : nullptr;
}

corbel_status corbel_task_local_set(uint64_t key, void* value, void (*release)(void*)) noexcept {
  if (!corbel::rt::is_running()) return corbel::rt::fail_not_running("corbel_task_local_set");
  frame& owner = *current_worker().top;
  if (local_value* const found = find_local(owner, key)) {
    const local_value old = std::exchange(*found, {key, value, release, found->older});
    if (old.release != nullptr && old.value != value) old.release(old.value);
    return CORBEL_OK;
  }
  auto* const added = new (std::nothrow) local_value{key, value, release, owner.locals};
  if (added == nullptr) return corbel::rt::fail(CORBEL_NO_MEMORY, "there is no memory for a task-local value");
  owner.locals = added;
  return CORBEL_OK;
}
