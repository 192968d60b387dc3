// A carrier is a fiber that runs tasks, one after another, for one worker. It never changes thread.
//
//   running --its task blocks--> blocked --a signal or a deadline--> ready --> running
//   running --its task yields--> ready
//   running --it has no task, and another carrier is ready--> spare --another blocks, and none is ready--> running
#pragma once

#include <boost/intrusive/list_hook.hpp>

#include <cstdint>

#include "rt/task/descriptor.hpp"
#include "rt/task/stack.hpp"
#include "rt/task/trail/position.hpp"
#include "rt/task/wait_note.hpp"

namespace corbel::rt::task {

struct worker;
class waiter;

struct carrier : boost::intrusive::list_base_hook<> {
  worker* home = nullptr;
  carrier* next = nullptr;  // in the one list of ready, woken or spare carriers that it is on
  stack memory;
  frame* top = nullptr;                // its innermost task, while it is not running
  const waiter* waiting_on = nullptr;  // while it is blocked
  bool retired = false;                // tells a spare carrier to return from its body

  // For the census and the profiler.
  const void* left_at = nullptr;  // the frame of `switch_carrier`; null while it runs
  trail::position trail;
  std::uint64_t transfer = 0;  // the thread's `latest_transfer`, while it is not running
  std::uint32_t track = 0;     // in a timeline, from 1
  clock::time_point parked_since;
  clock::time_point parked_until;
  served_call serves;
  wait_note note;
};

// The carrier that is the calling thread itself, on the stack it started with.
carrier* adopt_thread(worker& home);
void disown_thread(carrier* adopted) noexcept;

// A carrier that calls `body` when it is first switched to. `body` returns only once the carrier is retired.
carrier* make_carrier(worker& home, void (*body)(worker&) noexcept) noexcept;

// Returns when some carrier switches back to `from`. What C++ keeps for each thread about exceptions in flight, errno
// and Corbel's last error are then as they were.
void switch_carrier(carrier& from, carrier& to) noexcept;

// Lets a spare carrier's body return, and frees it.
void destroy_carrier(carrier& running, carrier* spare) noexcept;

}  // namespace corbel::rt::task
