// Running the parties of a hybrid loop side by side.
//
// A task cannot interrupt a worker that is in a chunk. So while the workers have indices, a spare thread feeds each
// GPU. So it does for the program's callbacks if there are several, since those may block their thread. A profile sees
// no spare thread, so for one a task starts all of a kernel's work first, and then waits for it stretch by stretch.
#include <corbel/abi/gpu_loop.h>

#include <chrono>
#include <functional>

#include "rt/array/outcome.hpp"
#include "rt/base/sized_struct.hpp"
#include "rt/base/thread.hpp"
#include "rt/gpu/loop/kernel_loop.hpp"
#include "rt/gpu/loop/numbers.hpp"
#include "rt/gpu/loop/split.hpp"
#include "rt/gpu/wait.hpp"

namespace corbel::rt::gpu {
namespace {

using array::attempt;
using array::require_ok;

double seconds_since(clock::time_point start) noexcept {
  return std::chrono::duration<double>(clock::now() - start).count();
}

class parties {
 public:
  // `kernel` is null if the loop has a body for the GPUs.
  parties(const corbel_hybrid_loop& loop, std::span<const corbel_range> parts, kernel_loop* kernel, corbel_site site)
      : loop_(loop), parts_(parts), kernel_(kernel), site_(site), seconds_(parts.size()) {}

  corbel_status run() noexcept {
    const auto has_indices = [](corbel_range part) { return part.first < part.last; };
    if (std::ranges::count_if(parts_, has_indices) == 1) {
      const auto only = static_cast<std::size_t>(std::ranges::find_if(parts_, has_indices) - parts_.begin());
      return only != 0 && is_for_profile_ ? run_for_profile(only) : run_party(only);
    }
    corbel_scope feeders;
    corbel_status status = corbel_scope_open(&feeders);
    if (status != CORBEL_OK) return status;
    std::uint64_t begun = 0;
    for (std::size_t party = 1; party < parts_.size() && status == CORBEL_OK; ++party) {
      if (!has_indices(parts_[party])) continue;
      const feeder own{this, party};
      status = corbel_begin(&feeders, hand_over, &own, sizeof own, site_);
      begun += status == CORBEL_OK ? 1 : 0;
    }
    corbel_counter_wait(&handed_over_, begun, CORBEL_FOREVER, site_);
    if (status == CORBEL_OK && has_indices(parts_[0])) status = run_party(0);
    error_ptr first = status != CORBEL_OK ? take_error(status) : nullptr;
    const corbel_status joined = corbel_scope_join(&feeders, site_);
    if (first) raise(std::move(first));
    return status != CORBEL_OK ? status : joined;
  }

  [[nodiscard]] std::span<const double> seconds() const noexcept { return seconds_; }

 private:
  struct feeder {
    parties* of;
    std::size_t party;
  };

  // Nothing between the count and the handing over gives up the worker, so no chunk can come in between.
  static corbel_status hand_over(void* argument) noexcept {
    parties& all = *static_cast<feeder*>(argument)->of;
    if (all.is_for_profile_) return all.run_for_profile(static_cast<feeder*>(argument)->party);
    corbel_counter_add(&all.handed_over_, 1);
    const corbel_task_fn feed = [](void* own) {
      return static_cast<feeder*>(own)->of->run_party(static_cast<feeder*>(own)->party);
    };
    const bool needs_thread = all.kernel_ == nullptr || all.parts_[0].first < all.parts_[0].last;
    return needs_thread ? corbel_blocking(feed, argument, all.site_) : feed(argument);
  }

  corbel_status run_party(std::size_t party) noexcept {
    const clock::time_point start = clock::now();
    const corbel_share part(*loop_.share, parts_[party], kernel_ != nullptr);
    const corbel_status status =
        party == 0 ? loop_.cpu_body(loop_.context, &part) : attempt([&] { run_gpu(*devices()[party - 1], part); });
    seconds_[party] = seconds_since(start);
    return status;
  }

  corbel_status run_for_profile(std::size_t party) noexcept {
    const clock::time_point start = clock::now();
    bool has_started = false;
    const auto started = [&] {
      if (!std::exchange(has_started, true)) corbel_counter_add(&handed_over_, 1);
    };
    const corbel_status status = attempt([&] {
      const bool is_alone = parts_[party].last - parts_[party].first == loop_.share->size();
      const clock::time_point ended = kernel_->run_in_stretches(*devices()[party - 1], is_alone, started);
      seconds_[party] = std::chrono::duration<double>(ended - start).count();
    });
    started();
    return status;
  }

  void run_gpu(device& on, const corbel_share& part) {
    if (kernel_ != nullptr) return kernel_->run(on);
    try {
      require_ok(loop_.gpu_body(loop_.context, &part, on.number));
    } catch (...) {
      wait_regardless(*on.main_stream, telemetry::id_of(site_));
      throw;
    }
    synchronize(*on.main_stream, telemetry::id_of(site_));
  }

  const corbel_hybrid_loop& loop_;
  std::span<const corbel_range> parts_;
  kernel_loop* kernel_;
  corbel_site site_;
  std::vector<double> seconds_;  // each party writes its own
  corbel_counter handed_over_{};
  bool is_for_profile_ = kernel_ != nullptr && task::trail::is_profiling();
};

void run_bodies(const corbel_hybrid_loop& loop, corbel_site site) {
  split cut(*loop.share, loop.cpu_share, devices().size(), reinterpret_cast<const void*>(loop.gpu_body));
  const clock::time_point start = clock::now();
  parties all(loop, cut.parts(), nullptr, site);
  require_ok(all.run());
  cut.learn(all.seconds(), seconds_since(start));
}

// False if a GPU is full, and an automatic share has given it less.
bool prepare(kernel_loop& kernel, split& cut) {
  if (!kernel.plan(cut.parts())) {
    cut.give_all_to(cut.has_found_no_room() ? 0 : 1);
    kernel.plan(cut.parts());
  }
  try {
    kernel.prepare();
    return true;
  } catch (const failure& problem) {
    if (problem.status() != CORBEL_NO_MEMORY || !cut.give_gpus_less()) throw;
    return false;
  }
}

void run_kernel(const corbel_hybrid_loop& loop, const operand_list& operands, corbel_site site) {
  kernel_loop kernel(*loop.share, form_of(loop.kernel), loop.arguments, operands);
  split cut(*loop.share, loop.cpu_share, devices().size(), loop.kernel, kernel.ties());
  const clock::time_point start = clock::now();
  while (!prepare(kernel, cut)) {
  }
  parties all(loop, cut.parts(), &kernel, site);
  const corbel_status status = all.run();
  kernel.conclude();
  require_ok(status);
  cut.learn(all.seconds(), seconds_since(start));
}

void start_reductions(const jit::kernel_form& form, void* const* arguments) {
  for (std::size_t k = 0; k < form.items.size(); ++k) {
    if (form.items[k].role != CORBEL_KERNEL_ACCUMULATOR) continue;
    store_identity(checked_reduction(form, form.items[k], arguments[k]));
  }
}

void run_hybrid(const corbel_hybrid_loop& loop, corbel_site site) {
  std::optional<operand_list> operands;
  if (loop.kernel != nullptr) {
    operands.emplace(*loop.share, form_of(loop.kernel), loop.arguments);
    start_reductions(form_of(loop.kernel), loop.arguments);
  }
  if (loop.share->size() == 0) return;
  if (devices().empty()) {
    const corbel_share all(*loop.share, {0, loop.share->size()}, loop.kernel != nullptr);
    return require_ok(loop.cpu_body(loop.context, &all));
  }
  operands ? run_kernel(loop, *operands, site) : run_bodies(loop, site);
}

}  // namespace
}  // namespace corbel::rt::gpu

corbel_status corbel_forall_hybrid(const corbel_hybrid_loop* loop, corbel_site site) noexcept {
  using namespace corbel::rt;
  return array::attempt("a loop with a CPU share", [&] {
    if (!is_understood(loop)) throw failure(CORBEL_BAD_ARGUMENT, std::string("a corbel_hybrid_loop ") + not_understood);
    if (loop->share == nullptr || loop->cpu_body == nullptr ||
        (loop->gpu_body == nullptr) == (loop->kernel == nullptr)) {
      throw failure(CORBEL_BAD_ARGUMENT,
                    "a hybrid loop needs a share, a body for the workers, and a body or a kernel for the GPUs");
    }
    if (loop->cpu_share != CORBEL_AUTOMATIC_SHARE && !(loop->cpu_share >= 0 && loop->cpu_share <= 100)) {
      throw failure(CORBEL_BAD_ARGUMENT, "a CPU share is a percentage, from 0 to 100");
    }
    gpu::run_hybrid(*loop, site);
  });
}
