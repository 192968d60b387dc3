// The locale's workers and guests, and what they share.
#pragma once

#include <atomic>
#include <csignal>
#include <cstdint>
#include <vector>

#include "rt/base/placement.hpp"
#include "rt/task/poller.hpp"
#include "rt/task/worker.hpp"

namespace corbel::rt::task {

// Written by `start`, before there are other threads, and constant from then on.
struct pool_state {
  std::vector<worker*> workers;
  placement placed;
  const topology* machine = nullptr;
  sigset_t program_signal_mask{};
  poller hooks;
  void (*on_worker_start)(worker& self) noexcept = nullptr;  // on its thread; set before any spawn
  std::atomic<worker*> guests{nullptr};                      // only grows; an ended thread's guest is used again
};

// Never destroyed, since workers may still run while the process exits.
extern pool_state& pool;

// Workers besides the first have no thread until there is a task for them.
void start_worker_threads() noexcept;

// Gives a thread that will run the program's code the signal mask of the program's own, and binds it.
void prepare_program_thread(const std::vector<unsigned>& cpus) noexcept;

worker& become_guest() noexcept;
inline worker& current_worker() noexcept { return this_worker != nullptr ? *this_worker : become_guest(); }

// Acquire: pairs with the push of a new guest.
inline worker* first_guest() noexcept { return pool.guests.load(std::memory_order_acquire); }

}  // namespace corbel::rt::task
