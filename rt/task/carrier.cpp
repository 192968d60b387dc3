// Switching stacks with Boost's fibers, and telling the sanitizers about it.
//
// This file is built without sanitizers: Boost enters a new stack while it makes a fiber, and leaves frames that never
// return, both behind the tools' backs.
#include "rt/task/carrier.hpp"

#include <cxxabi.h>

#include <boost/context/fiber.hpp>
#include <cerrno>
#include <memory>
#include <new>
#include <utility>

#include "rt/base/error.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/shortage.hpp"
#include "rt/leakcheck/tracing/tracing.hpp"
#include "rt/telemetry/transfer_note.hpp"

namespace corbel::rt::task {
namespace {

namespace context = boost::context;

struct fiber_carrier : carrier {
  context::fiber resume_point;          // empty while it runs
  fiber_carrier* resumed_by = nullptr;  // where it must store the resume point that it is handed
  void* tsan_fiber = nullptr;
  const void* asan_bottom = nullptr;
  std::size_t asan_bytes = 0;
  leakcheck::known_stack* for_scans = nullptr;
};

// The Itanium C++ ABI's __cxa_eh_globals.
struct exceptions_in_flight {
  void* caught = nullptr;
  unsigned uncaught = 0;
};

// The stack is the carrier's to give back, once Boost has left it.
struct borrowed_stack {
  static void deallocate(context::stack_context& /*unused*/) noexcept {}
};

// A null `fake_stack` tells AddressSanitizer that the running fiber ends.
void announce_departure(void** fake_stack, const fiber_carrier& to) noexcept {
  if (sanitizer::has_asan()) __sanitizer_start_switch_fiber(fake_stack, to.asan_bottom, to.asan_bytes);
  // No flags: the switch orders the two fibers, as it does in fact.
  if (sanitizer::has_tsan()) __tsan_switch_to_fiber(to.tsan_fiber, 0);
}

void arrive(fiber_carrier& self, void* fake_stack, context::fiber&& left) noexcept {
  fiber_carrier& from = *self.resumed_by;
  from.resume_point = std::move(left);
  // This is also how the bounds of a thread's own stack are learnt, before any switch goes back to it.
  if (sanitizer::has_asan()) __sanitizer_finish_switch_fiber(fake_stack, &from.asan_bottom, &from.asan_bytes);
}

// A Boost fiber is the stack pointer at which its registers are saved.
void show_to_scans(fiber_carrier& made) noexcept {
  static_assert(sizeof made.resume_point == sizeof(void*));
  if (!telemetry::records_stacks) return;
  made.for_scans =
      leakcheck::note_fiber(made.memory.bottom, made.memory.bytes, reinterpret_cast<void**>(&made.resume_point));
}

fiber_carrier& whole(carrier& part) noexcept { return static_cast<fiber_carrier&>(part); }

}  // namespace

carrier* adopt_thread(worker& home) {
  auto* const adopted = new fiber_carrier;
  adopted->home = &home;
  adopted->memory = stack_of_this_thread();
  if (sanitizer::has_tsan()) adopted->tsan_fiber = __tsan_get_current_fiber();
  show_to_scans(*adopted);
  return adopted;
}

void disown_thread(carrier* adopted) noexcept {
  leakcheck::forget_fiber(whole(*adopted).for_scans);
  delete &whole(*adopted);
}

carrier* make_carrier(worker& home, void (*body)(worker&) noexcept) noexcept {
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): `insist` handles it
  auto* const made = insist("there is no memory for another blocked task", [] { return new fiber_carrier; });
  made->home = &home;
  made->memory = acquire_stack();
  made->asan_bottom = made->memory.bottom;
  made->asan_bytes = made->memory.bytes;
  if (sanitizer::has_tsan()) made->tsan_fiber = __tsan_create_fiber(0);

  context::stack_context bounds;
  bounds.size = made->memory.bytes;
  bounds.sp = made->memory.bottom + made->memory.bytes;
  made->resume_point = context::fiber(std::allocator_arg, context::preallocated(bounds.sp, bounds.size, bounds),
                                      borrowed_stack{}, [made, body](context::fiber&& left) {
                                        arrive(*made, nullptr, std::move(left));
                                        body(*made->home);
                                        fiber_carrier& destroyer = *made->resumed_by;
                                        destroyer.resumed_by = made;
                                        announce_departure(nullptr, destroyer);
                                        return std::move(destroyer.resume_point);
                                      });
  show_to_scans(*made);
  return made;
}

void switch_carrier(carrier& from, carrier& to) noexcept {
  // Without this, a task that blocks inside a `catch` would have its exception popped by another task's handler.
  auto& thread_exceptions = *reinterpret_cast<exceptions_in_flight*>(abi::__cxa_get_globals());
  const exceptions_in_flight own_exceptions = std::exchange(thread_exceptions, {});
  error* const own_error = std::exchange(last_error, nullptr);
  const int own_errno = errno;

  void* fake_stack = nullptr;
  // Relaxed: see the variable.
  from.transfer = telemetry::latest_transfer.load(std::memory_order_relaxed);
  from.left_at = __builtin_frame_address(0);
  whole(to).resumed_by = &whole(from);
  announce_departure(&fake_stack, whole(to));
  context::fiber left = std::move(whole(to).resume_point).resume();
  arrive(whole(from), fake_stack, std::move(left));

  from.left_at = nullptr;
  telemetry::latest_transfer.store(from.transfer, std::memory_order_relaxed);
  errno = own_errno;
  last_error = own_error;
  thread_exceptions = own_exceptions;
}

void destroy_carrier(carrier& running, carrier* spare) noexcept {
  spare->retired = true;
  switch_carrier(running, *spare);
  if (sanitizer::has_tsan()) __tsan_destroy_fiber(whole(*spare).tsan_fiber);
  leakcheck::forget_fiber(whole(*spare).for_scans);
  release_stack(spare->memory);
  delete &whole(*spare);
}

}  // namespace corbel::rt::task
