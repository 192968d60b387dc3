// The fault handler. All that it calls is safe in a signal handler.
#include "rt/task/overflow.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <utility>

#include "rt/base/log.hpp"
#include "rt/task/worker.hpp"
#include "rt/telemetry/page.hpp"

namespace corbel::rt::task {
namespace {

constexpr std::size_t signal_stack_bytes = std::size_t{256} << 10U;

struct sigaction earlier_handler{};
constinit thread_local void* own_signal_stack = nullptr;

void say_overflow(const worker& self, site_id task) noexcept {
  if (self.top == &self.root) {
    say_last({self.index == 0 ? "the main task" : "a thread of the program", " overflowed its stack of ",
              digits((self.running->memory.bytes + 512) >> 10U),
              " KiB\n  It runs on its thread's own stack: raise `ulimit -s`."});
    return;
  }
  const telemetry::site_record& site = telemetry::site_of(task);
  say_last({"stack overflow in the task begun at ", site.file, ":", digits(site.line), "\n  A task can count on ",
            digits(promised_stack() >> 10U), " KiB of stack. Raise that with --stack-size, or CORBEL_STACK_SIZE."});
}

bool is_overflow(const worker* self, const siginfo_t& fault) noexcept {
  if (self == nullptr || self->running == nullptr || fault.si_code <= 0) return false;
  const stack& memory = self->running->memory;
  // The main thread's stack may stop growing a page short of its bound.
  return memory.bytes > 0 && fault.si_addr >= memory.guard && fault.si_addr < memory.bottom + ::getpagesize();
}

void on_fault(int signal, siginfo_t* fault, void* context) {
  if (const worker* const self = this_worker; is_overflow(self, *fault)) {
    say_overflow(*self, self->top != nullptr ? self->top->site : telemetry::unknown_site);
  }
  if (earlier_handler.sa_handler == SIG_DFL || earlier_handler.sa_handler == SIG_IGN) {
    // A real fault comes again on return, so that a core dump shows its instruction. One that was sent does not.
    if (fault->si_code <= 0 && earlier_handler.sa_handler == SIG_IGN) return;
    telemetry::note_crash(signal);
    std::signal(signal, SIG_DFL);
    if (fault->si_code <= 0) std::raise(signal);
  } else if ((earlier_handler.sa_flags & SA_SIGINFO) != 0) {
    earlier_handler.sa_sigaction(signal, fault, context);
  } else {
    earlier_handler.sa_handler(signal);
  }
}

}  // namespace

void watch_for_overflow() noexcept {
  struct sigaction handler{};
  handler.sa_sigaction = on_fault;
  handler.sa_flags = SA_SIGINFO | SA_ONSTACK;
  ::sigaction(SIGSEGV, &handler, &earlier_handler);
}

void prepare_thread_for_overflow() noexcept {
  stack_t current{};
  if (::sigaltstack(nullptr, &current) != 0 || (current.ss_flags & SS_DISABLE) == 0) return;
  void* const mapped = ::mmap(nullptr, signal_stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return;
  own_signal_stack = mapped;
  const stack_t added{mapped, 0, signal_stack_bytes};
  ::sigaltstack(&added, nullptr);
}

void release_thread_from_overflow() noexcept {
  if (own_signal_stack == nullptr) return;
  const stack_t none{nullptr, SS_DISABLE, 0};
  stack_t current{};
  if (::sigaltstack(nullptr, &current) == 0 && current.ss_sp == own_signal_stack) ::sigaltstack(&none, nullptr);
  ::munmap(std::exchange(own_signal_stack, nullptr), signal_stack_bytes);
}

void check_unprotected_stack(const worker& self, site_id task) noexcept {
  if (!guard_was_written(self.running->memory)) return;
  say_overflow(self, task);
  std::abort();
}

}  // namespace corbel::rt::task
