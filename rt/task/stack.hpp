// Stacks for carriers, cut from large mappings, each with a guard below it.
#pragma once

#include <cstddef>

namespace corbel::rt::task {

struct stack {
  std::byte* bottom = nullptr;  // the lowest usable byte
  std::size_t bytes = 0;
  std::byte* guard = nullptr;  // a fault in [guard, bottom) is an overflow of this stack
  bool protected_by_kernel = true;
};

// How much stack a task can count on. Set it before the first task runs.
void set_promised_stack(std::size_t bytes) noexcept;
std::size_t promised_stack() noexcept;

// A stack with more than the promised bytes; the rest lets joins run tasks inline. Ends the job if there is no memory.
stack acquire_stack() noexcept;
// Gives its pages back to the system.
void release_stack(const stack& used) noexcept;

// The stack that the calling thread started with; no bytes if that cannot be found out.
stack stack_of_this_thread() noexcept;

// For a stack that the kernel does not protect: whether anything was written just below it.
bool guard_was_written(const stack& used) noexcept;

}  // namespace corbel::rt::task
