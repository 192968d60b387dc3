#include "rt/jit/service.hpp"

#include <corbel/abi/task.h>
#include <fmt/core.h>
#include <sys/eventfd.h>

#include <condition_variable>
#include <optional>
#include <thread>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/thread.hpp"
#include "rt/jit/build.hpp"
#include "rt/jit/child.hpp"
#include "rt/jit/entry.hpp"
#include "rt/jit/lifecycle.hpp"
#include "rt/jit/warning.hpp"
#include "rt/task/pool.hpp"

namespace corbel::rt::jit {
namespace {

// Relaxed: it only saves work, since `request` decides under the lock.
constinit std::atomic<bool> takes_requests{false};

class code_service {
 public:
  // Written by corbel_init before it starts any thread.
  jit_options chosen;
  std::string job;

  void request(kernel& owner, variant& wanted) {
    const std::lock_guard hold(mutex_);
    if (is_stopping_) return wanted.is_settled.store(true, std::memory_order_release);
    if (!thread_.joinable()) {
      stop_.reset(::eventfd(0, EFD_CLOEXEC));
      if (!stop_) throw_errno("cannot make an eventfd");
      thread_ = start_thread("corbel-jit", [this] { serve(); });
    }
    queue_.emplace_back(&owner, &wanted);
    changed_.notify_all();
  }

  // Bounded, since each step of a build is.
  void wait_for(const variant& wanted) {
    std::unique_lock hold(mutex_);
    changed_.wait(hold, [&] { return wanted.is_settled.load(std::memory_order_acquire); });
  }

  void stop() noexcept {
    std::unique_lock hold(mutex_);
    if (std::exchange(is_stopping_, true) || !thread_.joinable()) return;
    ::eventfd_write(stop_.get(), 1);
    changed_.notify_all();
    // A file system that hangs must not keep the job from ending.
    const bool has_ended = changed_.wait_for(hold, std::chrono::seconds(5), [&] { return has_ended_; });
    hold.unlock();
    has_ended ? thread_.join() : thread_.detach();
  }

 private:
  void serve() {
    // It was started by a worker, and it and the compiler would be bound to that one's core.
    task::pool.machine->bind_this_thread(task::pool.placed.cpus);
    std::unique_lock hold(mutex_);
    for (;;) {
      changed_.wait(hold, [&] { return is_stopping_ || !queue_.empty(); });
      if (queue_.empty()) break;
      const auto [owner, wanted] = queue_.front();
      queue_.pop_front();
      // Even the shortest job has its first request looked at, and so hears what would keep a longer one slow.
      const bool is_of_use = !builder_ || !is_stopping_;
      hold.unlock();
      if (is_of_use && is_wanted() && !owner->is_given_up() && !wanted->is_obsolete.load(std::memory_order_relaxed)) {
        wanted->code.store(code_for(*owner, *wanted), std::memory_order_release);
      }
      hold.lock();
      wanted->is_settled.store(true, std::memory_order_release);
      changed_.notify_all();
    }
    has_ended_ = true;
    changed_.notify_all();
  }

  corbel_kernel_code code_for(kernel& owner, const variant& wanted) noexcept {
    try {
      if (!builder_) builder_.emplace(chosen, job, stop_.get());
      return builder_->build(owner.form(), wanted.wanted);
    } catch (const job_ended&) {
      takes_requests.store(false, std::memory_order_relaxed);
    } catch (const kernel_refused& why) {
      owner.give_up();
      warn(owner.form().title(), fmt::format("{} is not specialised: {}", owner.form().title(), why.what()));
    } catch (const std::exception& why) {
      // With a builder, it is the cache that cannot be written, as a rule. It may still have other variants.
      if (!builder_) takes_requests.store(false, std::memory_order_relaxed);
      warn("host",
           fmt::format("kernels are not specialised: {}\n"
                       "  Their general versions run. See --jit-compiler and --jit-cache; --jit off ends this warning.",
                       why.what()));
    }
    return nullptr;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<kernel*, variant*>> queue_;
  bool is_stopping_ = false;
  bool has_ended_ = false;
  std::thread thread_;
  unique_fd stop_;
  std::optional<builder> builder_;  // the thread's alone
};

// Never destroyed: the process may exit while the thread runs.
code_service& the_service() {
  static auto* const instance = new code_service;
  return *instance;
}

}  // namespace

void start(const jit_options& chosen, const std::string& job) {
  the_service().chosen = chosen;
  the_service().job = job;
  takes_requests.store(chosen.mode != jit_mode::off, std::memory_order_relaxed);
}

void stop() noexcept { the_service().stop(); }

bool is_wanted() noexcept { return takes_requests.load(std::memory_order_relaxed); }

bool is_exact(const kernel_form& form) noexcept { return form.is_exact_under(the_service().chosen.math); }

void request_code(kernel& owner, variant& wanted) { the_service().request(owner, wanted); }

void wait_if_asked_to(const variant& wanted, const kernel_form& form) noexcept {
  if (the_service().chosen.mode != jit_mode::wait || wanted.is_settled.load(std::memory_order_acquire)) return;
  const corbel_task_fn wait = [](void* awaited) {
    the_service().wait_for(*static_cast<const variant*>(awaited));
    return corbel_status{CORBEL_OK};
  };
  // If there is no thread to wait on, the general version runs.
  corbel_blocking(wait, const_cast<variant*>(&wanted),
                  corbel_site_at(form.file.c_str(), form.line, "compiling a kernel"));
}

void compile_after_the_first(std::string_view key, const std::function<void()>& compile) {
  std::optional<kernel_cache> cache;
  std::optional<compile_lock> alone;
  try {
    if (alone.emplace(cache.emplace(the_service().chosen), digest_of(key), -1).has_waited()) alone.reset();
  } catch (const std::exception& problem) {
    log_debug(problem.what());
  }
  compile();
}

void warn(std::string_view subject, std::string_view text) noexcept { warn_once(the_service().job, subject, text); }

}  // namespace corbel::rt::jit
