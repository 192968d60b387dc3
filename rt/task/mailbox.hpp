// Unstarted tasks that are meant for one worker: a chunk of a forall, and its share of each coforall.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <mutex>

#include "rt/base/spin_lock.hpp"
#include "rt/task/descriptor.hpp"

namespace corbel::rt::task {

// A worker is idle while it spins, whether or not a task is waiting on it. It sleeps on this word as a futex.
enum activity : std::uint32_t { idle, busy, asleep };

// One chunk and the worker's activity share a cache line, so that offering a chunk moves just that line.
//   vacant --a caller--> filling --> offered --the worker, or a thief if the worker is busy--> emptying --> vacant
class alignas(cache_line) offer_slot {
 public:
  static constexpr std::size_t most_words = 4;  // of an offer's argument

  std::atomic<std::uint32_t>& doing() noexcept { return doing_; }
  // Relaxed, here and below: hints, which a compare-and-swap or the sleep protocol confirms.
  [[nodiscard]] bool is_busy() const noexcept { return doing_.load(std::memory_order_relaxed) == busy; }
  [[nodiscard]] bool has_task() const noexcept { return state_.load(std::memory_order_relaxed) == state::offered; }

  // For the census, of a copy that it has peeked.
  [[nodiscard]] site_id site() const noexcept { return site_; }
  [[nodiscard]] const scope* parent() const noexcept { return parent_; }

  // False if the worker is busy or has an offer already.
  bool offer(const descriptor& task) noexcept {
    if (!claim(state::vacant, state::filling)) return false;
    if (is_busy()) {
      state_.store(state::vacant, std::memory_order_release);
      return false;
    }
    body_ = task.body;
    parent_ = task.parent;
    site_ = task.site;
    origin_ = task.origin;
    std::copy_n(task.argument.begin(), argument_.size(), argument_.begin());
    // Sequentially consistent: either the worker sees this before it sleeps, or the caller sees that it is asleep.
    state_.exchange(state::offered, std::memory_order_seq_cst);
    return true;
  }

  bool take(descriptor& task) noexcept {
    if (!has_task() || !claim(state::offered, state::emptying)) return false;
    hand_out(task);
    return true;
  }

  enum class theft : std::uint8_t { nothing, taken, put_back };

  // For another worker. The owner may have turned idle, and been made a new offer, since the thief saw it busy; so the
  // thief looks again while it holds the slot. If it puts the offer back it must wake the owner, who may have missed
  // it.
  theft take_if_busy(descriptor& task) noexcept {
    if (!has_task() || !is_busy() || !claim(state::offered, state::emptying)) return theft::nothing;
    if (!is_busy()) {
      state_.exchange(state::offered, std::memory_order_seq_cst);  // as in `offer`
      return theft::put_back;
    }
    hand_out(task);
    return theft::taken;
  }

 private:
  enum class state : std::uint8_t { vacant, filling, offered, emptying };

  // Acquire: pairs with the store that ended the last claim, so each holder has the fields to itself.
  bool claim(state from, state to) noexcept {
    return state_.compare_exchange_strong(from, to, std::memory_order_acquire, std::memory_order_relaxed);
  }

  void hand_out(descriptor& task) noexcept {
    task = {body_, parent_, site_, origin_, {argument_[0], argument_[1], argument_[2], argument_[3]}};
    state_.store(state::vacant, std::memory_order_release);
  }

  std::atomic<std::uint32_t> doing_{idle};
  std::atomic<state> state_{state::vacant};
  site_id site_ = 0;
  corbel_task_fn body_ = nullptr;
  scope* parent_ = nullptr;
  std::array<std::uint64_t, most_words> argument_{};
  trail::node_id origin_ = 0;
};
static_assert(sizeof(offer_slot) == cache_line);

// A run of tasks that differ in their first argument word, the index, which goes up by `step`. The dealer owns it.
struct deal {
  descriptor next_task;
  std::uint64_t step;
  std::uint64_t left;
  deal* later;
};

// Deals in the order in which they came.
class deal_queue {
 public:
  // Relaxed: a hint. A worker that is about to sleep has passed a full fence.
  [[nodiscard]] bool has_task() const noexcept { return first_.load(std::memory_order_relaxed) != nullptr; }

  // For the census, of a copy that it has peeked.
  [[nodiscard]] const deal* first() const noexcept { return first_; }

  // Under the lock, first_ needs no ordering of its own.
  void add(deal& tasks) noexcept {
    tasks.later = nullptr;
    const std::lock_guard hold(lock_);
    if (has_task()) {
      last_->later = &tasks;
    } else {
      first_.store(&tasks, std::memory_order_relaxed);
    }
    last_ = &tasks;
  }

  // A thief passes the owner's slot, and gets a task only while the owner is busy.
  bool take(descriptor& task, const offer_slot* only_while_busy = nullptr) noexcept {
    if (!has_task()) return false;
    const std::lock_guard hold(lock_);
    deal* const first = first_.load(std::memory_order_relaxed);
    if (first == nullptr || (only_while_busy != nullptr && !only_while_busy->is_busy())) return false;
    task = first->next_task;
    first->next_task.argument[0] += first->step;
    if (--first->left == 0) first_.store(first->later, std::memory_order_relaxed);
    return true;
  }

 private:
  std::atomic<deal*> first_{nullptr};
  deal* last_ = nullptr;
  spin_lock lock_;
};

}  // namespace corbel::rt::task
