// Running one task on the current carrier.
#pragma once

#include "rt/base/error.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/task/locals.hpp"
#include "rt/task/scope.hpp"
#include "rt/task/trail/origin.hpp"
#include "rt/task/worker.hpp"

namespace corbel::rt::task {

// `task` may lie in the deque, where the task's own spawns overwrite it. The caller tells the scope that it has ended.
[[gnu::always_inline]] inline void run_task(worker& self, const descriptor& task) noexcept {
  alignas(16) argument_block argument;
  // Word by word, as the spawn stored them a moment ago: a wider load cannot be served from the store buffer. The
  // volatile only keeps the compiler from merging the loads.
  const volatile std::uint64_t* const words = task.argument.data();
#pragma GCC unroll 5
  for (std::size_t word = 0; word < argument_words; ++word) argument[word] = words[word];

  frame own{task.parent, self.top, nullptr, task.site};
  self.top = &own;
  ++self.pauses;
  corbel_status status = CORBEL_OK;
  if (task.origin == 0) [[likely]] {
    status = task.body(argument.data());
  } else {
    status = trail::run_from(task.origin, own.site, task.body, argument.data());
  }
  if (status != CORBEL_OK && own.parent != nullptr) [[unlikely]]
    own.parent->record_failure(status);
  if (own.locals != nullptr) [[unlikely]]
    release_locals(own);
  self.top = own.below;
}

// As run_task, and keeps the caller's last error apart from the task's, and tells ThreadSanitizer.
inline void run_task_carefully(worker& self, const descriptor& task) noexcept {
  const scope* const parent = task.parent;
  if (parent != nullptr) sanitizer::acquire(parent->begin_token());
  error* const callers_error = std::exchange(last_error, nullptr);
  run_task(self, task);
  while (last_error != nullptr) delete std::exchange(last_error, nullptr);
  last_error = callers_error;
  if (parent != nullptr) sanitizer::release(parent->end_token());
}

}  // namespace corbel::rt::task
