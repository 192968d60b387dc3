// A signal ends a sleep or a poll early, whatever SA_RESTART says. A profile must not change what a program does, so
// the handler of a sample goes on with such a call itself.
#pragma once

#include <sys/types.h>
#include <sys/ucontext.h>

namespace corbel::rt::profile {

// Whether the signal has just cut short a system call that `resume_wait` can make again. Only where the C library
// loads the call's number right before it, and on aarch64 its first argument too. Never if ThreadSanitizer has held the
// signal back.
bool has_interrupted_wait(const ucontext_t& context) noexcept;

// Whether the signal was held back by `resume_wait`, and so stands for the time of that wait.
bool is_after_resumed_wait(const ucontext_t& context) noexcept;

// Whether a thread of this process is in such a call now. Not for a signal handler.
bool is_in_wait(pid_t thread) noexcept;

// Makes that call, with `own_signal` held back, and leaves its result for the interrupted code. A relative timeout
// starts over, and so grows by one tick at most.
void resume_wait(ucontext_t& context, int own_signal) noexcept;

}  // namespace corbel::rt::profile
