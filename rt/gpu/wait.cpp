// A task waits for a stream as for anything else: the driver's callback signals its waiter.
#include "rt/gpu/wait.hpp"

#include <fmt/core.h>

#include "rt/base/error.hpp"
#include "rt/base/log.hpp"
#include "rt/base/text.hpp"
#include "rt/task/schedule.hpp"
#include "rt/task/wait_note.hpp"
#include "rt/task/waiter.hpp"
#include "rt/telemetry/transfer_note.hpp"

namespace corbel::rt::gpu {
namespace {

constexpr char waits_for_gpu[] = "a GPU";
constexpr std::chrono::milliseconds time_between_looks{200};

}  // namespace

// The end of the work that a stream had when this was made. It must be waited for.
class completion {
 public:
  completion(stream& on, site_id site, bool is_own_work_enough) : device_(on.owner), ended_(waits_for_gpu, site) {
    const auto listen = [](void* context, const char* problem) noexcept {
      auto& self = *static_cast<completion*>(context);
      self.problem_ = problem;
      self.ended_at_ = clock::now();
      self.ended_.signal();
    };
    notice_ = is_own_work_enough ? on.queue->notify_of_own_work(listen, this) : on.queue->notify(listen, this);
  }

  void wait() {
    if (!ended_.signalled()) block();
    ended_.wait();
    if (problem_ == nullptr) return;
    throw failure(
        problem_ == found_no_memory ? CORBEL_NO_MEMORY : CORBEL_GPU_ERROR,
        fmt::format("work on GPU {} ({}) failed: {}\n  That was found by the wait at {}.", device_.number,
                    printable(device_.driver->traits().name), problem_, telemetry::describe_site(ended_.site())));
  }

  [[nodiscard]] clock::time_point ended_at() const noexcept { return ended_at_; }

 private:
  void block() noexcept {
    const task::noted_wait noted({waits_for_gpu, ended_.site()});
    // With a deadline, the wait is not taken for a deadlock either.
    while (!block_until(clock::now() + time_between_looks)) {
      if (notice_ != nullptr) notice_->look_for_failure();
    }
  }

  bool block_until(clock::time_point deadline) noexcept {
    if (!device_.driver->traits().is_cpu) return ended_.wait_until(deadline);
    // A worker that spins would take a core from the device. So it begins a spin, and at once counts that as run out.
    task::worker& self = task::current_worker();
    const task::spinner idle(self, deadline);
    self.spun_out = true;
    const bool has_ended = ended_.park_until(deadline);
    self.spun_out = false;
    return has_ended;
  }

  const device& device_;
  task::waiter ended_;
  const char* problem_ = nullptr;
  clock::time_point ended_at_;
  std::unique_ptr<driver_notice> notice_;
};

namespace {

corbel_status finish_begun_wait(void* argument) noexcept {
  const std::unique_ptr<completion> own(*static_cast<completion**>(argument));
  return guarded([&] {
    own->wait();
    return CORBEL_OK;
  });
}

}  // namespace

// A profile knows these by their names, so neither may be inlined or left by a tail call.
[[gnu::noinline]] clock::time_point synchronize(completion& work) {
  work.wait();
  return work.ended_at();
}
[[gnu::noinline]] clock::time_point await_copy(completion& copy) {
  copy.wait();
  return copy.ended_at();
}

stretches::stretches(stream& on, site_id site) noexcept : on_(on), site_(site) {}

stretches::~stretches() {
  while (waited_for_ < all_.size()) {
    try {
      wait();
    } catch (const std::exception& problem) {
      log_debug(problem.what());
    }
  }
}

void stretches::end(std::optional<telemetry::operation> copy, site_id variable) {
  all_.reserve(all_.size() + 1);
  all_.push_back({std::make_unique<completion>(on_, site_, true), copy, variable});
}

clock::time_point stretches::wait() {
  clock::time_point latest;
  while (waited_for_ < all_.size()) {
    const stretch& next = all_[waited_for_++];
    if (next.copy)
      telemetry::note_transfer(site_, next.variable, *next.copy, static_cast<std::uint32_t>(process.locale));
    latest = next.copy ? await_copy(*next.ended) : synchronize(*next.ended);
  }
  return latest;
}

void synchronize(stream& on, site_id site) { completion(on, site, false).wait(); }

void await_copy(stream& on, site_id site, site_id variable, telemetry::operation op) {
  telemetry::note_transfer(site, variable, op, static_cast<std::uint32_t>(process.locale));
  completion(on, site, true).wait();
}

void wait_regardless(stream& on, site_id site) noexcept {
  try {
    synchronize(on, site);
  } catch (const std::exception& problem) {
    log_debug(problem.what());
  }
}

corbel_status begin_wait(corbel_scope* scope, stream& on, site_id site) {
  completion* marked = nullptr;
  try {
    marked = new completion(on, site, false);
  } catch (...) {
    wait_regardless(on, site);
    throw;
  }
  const corbel_status status =
      corbel_begin(scope, finish_begun_wait, &marked, sizeof marked, telemetry::handle_of(site));
  if (status == CORBEL_OK) return status;
  error_ptr refusal = take_error(status);
  finish_begun_wait(&marked);
  return refusal ? raise(std::move(refusal)) : status;
}

}  // namespace corbel::rt::gpu
