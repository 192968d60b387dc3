// The tasks that wait on a synchronisation object, and the lock that guards it.
#pragma once

#include <atomic>
#include <cstdint>

#include "rt/base/sanitizer.hpp"
#include "rt/base/spin_lock.hpp"
#include "rt/task/waiter.hpp"

namespace corbel::rt::task {

// Every operation on an object happens under its guard, and giving the guard up is the operation's last touch of the
// object. That is why whoever learns that it is finished with may free it at once.
class object_guard {
 public:
  void lock() noexcept {
    lock_.lock();
    sanitizer::acquire(this);
  }
  bool try_lock() noexcept { return lock_.try_lock(); }
  void unlock() noexcept {
    sanitizer::release(this);
    lock_.unlock();
  }

 private:
  spin_lock lock_;
};

// A waiting task's entry, on its stack.
//
// A task whose time is up must not touch an object that has already chosen it, since the object may be gone. So it
// marks itself `leaving` first. A chooser that finds this holds the guard; the task then fails to get the guard and
// goes back to `listed`, and the chooser wins.
struct wait_node {
  enum class mark : std::uint8_t { listed, leaving, chosen };

  waiter woken;
  std::uint64_t wanted = 0;
  bool starving = false;  // what it waits for is to be handed to it, not just released
  wait_node* next = nullptr;
  wait_node* previous = nullptr;
  std::atomic<mark> state{mark::listed};
};

// Tasks that were taken off a list. Declare it before the guard is taken: its end signals them, after the unlock.
class chosen_tasks {
 public:
  chosen_tasks() = default;
  chosen_tasks(const chosen_tasks&) = delete;
  chosen_tasks& operator=(const chosen_tasks&) = delete;
  ~chosen_tasks() {
    while (first_ != nullptr) {
      wait_node& node = *first_;
      first_ = node.next;
      node.woken.signal();
    }
  }

  void add(wait_node& node) noexcept {
    node.next = nullptr;
    (first_ == nullptr ? first_ : last_->next) = &node;
    last_ = &node;
  }

 private:
  wait_node* first_ = nullptr;
  wait_node* last_ = nullptr;
};

// A ring, oldest first, but with starving tasks before all others. All of it needs the guard.
class wait_list {
 public:
  [[nodiscard]] wait_node* oldest() const noexcept { return oldest_; }

  void add(wait_node& node) noexcept {
    if (oldest_ == nullptr) oldest_ = node.previous = &node;
    node.previous = oldest_->previous;
    node.next = oldest_;
    node.previous->next = &node;
    oldest_->previous = &node;
    if (node.starving) oldest_ = &node;
  }

  void choose(wait_node& node, chosen_tasks& into) noexcept {
    // Acquire: pairs with the release of a task that has given up leaving, whose last touch of the guard is then over.
    for (auto expected = wait_node::mark::listed;
         !node.state.compare_exchange_weak(expected, wait_node::mark::chosen, std::memory_order_acquire);
         expected = wait_node::mark::listed) {
      sched_yield();
    }
    remove(node);
    into.add(node);
  }

  // True if it chose a task that is starving, for which the caller must keep the object taken.
  bool choose_oldest(chosen_tasks& into) noexcept {
    if (oldest_ == nullptr) return false;
    const bool starving = oldest_->starving;
    choose(*oldest_, into);
    return starving;
  }

  void choose_all(chosen_tasks& into) noexcept {
    while (oldest_ != nullptr) choose(*oldest_, into);
  }

  // For a task whose time is up, without the guard. True if it has left the list, and now holds the guard. False if it
  // was chosen after all, and has had its signal.
  bool leave(wait_node& node, object_guard& guard) noexcept {
    // Relaxed: the guard or the signal orders what follows.
    for (auto expected = wait_node::mark::listed;
         node.state.compare_exchange_strong(expected, wait_node::mark::leaving, std::memory_order_relaxed);) {
      if (guard.try_lock()) {
        remove(node);
        return true;
      }
      node.state.store(wait_node::mark::listed, std::memory_order_release);
      sched_yield();
    }
    node.woken.wait();
    return false;
  }

 private:
  void remove(wait_node& node) noexcept {
    node.previous->next = node.next;
    node.next->previous = node.previous;
    if (oldest_ == &node) oldest_ = node.next == &node ? nullptr : node.next;
  }

  wait_node* oldest_ = nullptr;
};

}  // namespace corbel::rt::task
