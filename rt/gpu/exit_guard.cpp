// Exit handlers run in reverse order, so this one is registered anew whenever a driver may have made static objects.
#include "rt/gpu/exit_guard.hpp"

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/process.hpp"

namespace corbel::rt::gpu {
namespace {

// Work may never end, and the process must.
constexpr std::chrono::seconds longest_wait_at_exit{5};

struct exit_state {
  std::mutex mutex;
  std::condition_variable changed;
  bool is_exiting = false;
  int under_way = 0;

  // Apart from the rest, since a driver may call a listener at once.
  std::mutex streams_mutex;
  std::set<stream*> streams;
  std::vector<std::unique_ptr<driver_notice>> notices;

  void add(int amount) noexcept {
    const std::lock_guard hold(mutex);
    under_way += amount;
    changed.notify_all();
  }
};

// Never destroyed.
exit_state& exit_guard = *new exit_state;

void listen_to_streams() {
  const std::lock_guard hold(exit_guard.streams_mutex);
  exit_guard.notices.reserve(exit_guard.streams.size());
  for (stream* const each : exit_guard.streams) {
    exit_guard.notices.push_back(each->queue->notify([](void*, const char*) noexcept { exit_guard.add(-1); }, nullptr));
    exit_guard.add(1);
  }
}

void hold_up_exit() noexcept {
  if (!is_running()) return;
  std::unique_lock hold(exit_guard.mutex);
  if (std::exchange(exit_guard.is_exiting, true)) return;
  hold.unlock();
  try {
    listen_to_streams();
  } catch (const std::exception& problem) {
    log_debug(problem.what());
  }
  hold.lock();
  exit_guard.changed.wait_for(hold, longest_wait_at_exit, [] { return exit_guard.under_way <= 0; });
}

}  // namespace

void run_before_exit(const std::function<void()>& work) {
  {
    const std::lock_guard hold(exit_guard.mutex);
    if (exit_guard.is_exiting) throw failure(CORBEL_BAD_STATE, "a GPU's driver was needed while the process exits");
    ++exit_guard.under_way;
  }
  std::atexit(hold_up_exit);
  const std::unique_ptr<exit_state, void (*)(exit_state*)> ending(&exit_guard, [](exit_state* state) {
    std::atexit(hold_up_exit);
    state->add(-1);
  });
  work();
}

void watch_stream_at_exit(stream& on) {
  if (!on.owner.driver->traits().is_cpu) return;
  const std::lock_guard hold(exit_guard.streams_mutex);
  exit_guard.streams.insert(&on);
}

void forget_stream_at_exit(stream& on) noexcept {
  const std::lock_guard hold(exit_guard.streams_mutex);
  exit_guard.streams.erase(&on);
}

}  // namespace corbel::rt::gpu
