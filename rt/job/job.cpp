// Brings the layers up in order, and takes them down again.
#include <corbel/abi/ending.h>
#include <corbel/abi/job.h>
#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "rt/array/aggregated.hpp"
#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/hosts.hpp"
#include "rt/base/options.hpp"
#include "rt/base/placement.hpp"
#include "rt/base/process.hpp"
#include "rt/base/shortage.hpp"
#include "rt/base/spelling.hpp"
#include "rt/base/text.hpp"
#include "rt/boot/membership.hpp"
#include "rt/comm/comm.hpp"
#include "rt/gpu/lifecycle.hpp"
#include "rt/jit/lifecycle.hpp"
#include "rt/job/checker.hpp"
#include "rt/job/exits.hpp"
#include "rt/job/final_report.hpp"
#include "rt/job/profile_answer.hpp"
#include "rt/job/task_answer.hpp"
#include "rt/job/undertaker.hpp"
#include "rt/job/whole_profile.hpp"
#include "rt/leakcheck/policy.hpp"
#include "rt/leakcheck/tracing/preloading.hpp"
#include "rt/leakcheck/tracing/tracing.hpp"
#include "rt/mem/heap.hpp"
#include "rt/mem/site_tracker.hpp"
#include "rt/profile/sample.hpp"
#include "rt/profile/sampler.hpp"
#include "rt/task/lifecycle.hpp"
#include "rt/telemetry/inspector.hpp"
#include "rt/telemetry/page.hpp"

namespace corbel::rt::job {
namespace {

struct job_state {
  std::vector<setting> defaults;
  std::unique_ptr<boot::membership> membership;
  std::unique_ptr<topology> machine;
  options in_force;
  leakcheck::policy leaks;  // on locale 0
};

// Never destroyed: the program may call exit while the runtime's threads use it. A start without memory needs it too.
job_state& state() noexcept {
  alignas(job_state) static std::array<std::byte, sizeof(job_state)> room;
  static auto* const instance = new (room.data()) job_state;
  return *instance;
}

[[gnu::constructor]] void before_main(int /*count*/, char** arguments) {
  leakcheck::restart_if_preload_is_wanted(arguments);
}

// Release: pairs with the acquire in is_running.
void enter(phase next) noexcept { process.now.store(next, std::memory_order_release); }

void detach_forked_child() noexcept {
  enter(phase::forked);
  comm::detach_after_fork();
  task::detach_after_fork();
  mem::detach_after_fork();
  telemetry::detach_page();
  detach_undertaker();
  state().membership->detach();
}

mem::heap_config heap_for(const options& in_force, const placement& placed) {
  mem::heap_config heap;
  heap.shared = comm::needs_shared_heap(in_force);
  heap.limit = in_force.memory_limit != 0 ? in_force.memory_limit : placed.memory;
  for (const worker_place& each : placed.workers) heap.numa_nodes.push_back(each.numa_node);
  return heap;
}

void log_start(const boot::identity& who, const placement& placed) {
  log_debug(fmt::format("job {}: {} workers on cpus {}{}", who.job, placed.workers.size(), format_ranges(placed.cpus),
                        placed.oversubscribed ? ", oversubscribed" : ""));
  log_debug(fmt::format("host {} of {}, at {}, with a share of {}", hosts().host_of(who.locale), hosts().count(),
                        who.address, format_size(placed.memory)));
}

void start(job_state& job) {
  job.membership = std::make_unique<boot::membership>();
  const boot::identity& who = job.membership->who();
  process.locale = who.locale;
  process.locales = who.locales;
  job.in_force = job.membership->meet([&] {
    options resolved = resolve_options(job.defaults, who.flags);
    if (who.locale == 0) {
      job.leaks = leakcheck::policy(resolved);
      job.membership->share_leak_options(leakcheck::encode_leak_options(resolved));
    }
    leakcheck::start_tracing(resolved, who.job);
    return resolved;
  });
  if (!job.membership->has_launcher()) engage_undertaker(who, job.in_force, job.leaks);
  job.membership->watch([](std::string_view cause) noexcept {
    telemetry::note_loss(cause);
    call_undertaker(cause);
  });
  set_hosts(who.host_labels);
  set_log_level(job.in_force.log);
  // `corbel run` has said so itself.
  if (who.locale == 0 && !job.membership->has_launcher())
    std::ranges::for_each(misspelt_variables(environ), log_warning);
  // The launcher's pipe would hold output back until the buffer is full, and lose it if the locale dies.
  if (who.locales > 1) std::setvbuf(stdout, nullptr, _IOLBF, 0);

  job.machine = std::make_unique<topology>(job.membership->read_topology());
  placement_request request = job.membership->sharing();
  request.workers = job.in_force.workers;
  request.limits = read_cgroup_limits();
  const placement placed = place(job.machine->usable(), request);
  if (job.in_force.log == log_level::debug) log_start(who, placed);

  catch_exits(*job.membership, placed.workers.size());
  ::pthread_atfork(nullptr, nullptr, detach_forked_child);
  telemetry::open_page(who, static_cast<int>(placed.workers.size()));
  mem::start(heap_for(job.in_force, placed));
  if (leakcheck::tracker_in_use() == nullptr) leakcheck::use_tracker(mem::site_tracker());
  check_leaks_by(job.leaks);
  task::start(*job.machine, placed, job.in_force);
  profile::prepare_sampling();
  array::offer_to_aggregators();
  jit::start(job.in_force.jit, who.job);
  gpu::start(job.in_force.gpus);
  comm::connect(*job.membership, job.in_force, placed.oversubscribed);
  begin_whole_profile(job.in_force);
  enter(phase::running);
  comm::serve();
  offer_tasks();
  offer_profiles();
  telemetry::start_inspector();
}

void stop_layers() noexcept {
  telemetry::stop_inspector();
  end_whole_profile();
  comm::stop();
  task::stop();
  enter(phase::stopped);
  mem::stop();
  telemetry::close_page();
}

// A library that meets a limit may call that anything, such as a missing file or provider.
void advise_on_limits(corbel_status status) noexcept {
  const std::string_view advice = status == CORBEL_NO_MEMORY || status == CORBEL_SYSTEM_ERROR ? advice_on_limits() : "";
  if (advice.empty() || (last_error != nullptr && last_error->message().find("ulimit") != std::string_view::npos))
    return;
  try {
    fail(status, std::string(last_error != nullptr ? last_error->message() : "out of memory").append(advice));
  } catch (const std::bad_alloc&) {
    raise(nullptr);
  }
  if (last_error == nullptr) say({"cannot start", advice});
}

void give_up_start(job_state& job) noexcept {
  tell_of_failed_start(job.membership.get());
  stop_layers();
}

void finish(job_state& job, void (*clean_up)(void*), void* context) {
  keep_last_error();
  task::end_main_task();
  profile::note_end_of_main_task();
  comm::finish_barrier();
  stop_profile_answers();
  end_whole_profile();
  if (clean_up != nullptr) clean_up(context);
  gpu::stop();
  jit::stop();
  // No locale is asked for its report before it has cleaned up.
  comm::finish_barrier();
  const bool reports = process.locale == 0 && (job.in_force.leaks != leak_mode::off || !job.in_force.reports.empty());
  telemetry::report whole_job = reports ? gather_report() : telemetry::report{};
  if (process.locale == 0) gather_whole_profile();
  // The other locales serve the gathering while they wait here.
  comm::finish_barrier();
  // A locale's last messages may still be on their way, so none closes its transport until all have had theirs.
  job.membership->part();
  stop_layers();
  dismiss_undertaker();
  leakcheck::stop_tracing();

  // So that the report follows the program's own last words.
  std::fflush(stdout);
  bool leaked = false;
  try {
    leaked = process.locale == 0 && !leakcheck::leave_report_to_launcher(whole_job) && reports &&
             job.leaks.conclude(std::move(whole_job));
    if (process.locale == 0) save_whole_profile();
  } catch (...) {
    job.membership->finish(leaked);
    throw;
  }
  if (leaked && !job.membership->has_launcher()) fail_for_leaks_at_exit();
  job.membership->finish(leaked);
}

}  // namespace
}  // namespace corbel::rt::job

using namespace corbel::rt;

corbel_status corbel_set_option(const char* name, const char* value) noexcept {
  if (process.now != phase::fresh) return fail(CORBEL_BAD_STATE, "corbel_set_option must come before corbel_init");
  if (name == nullptr || value == nullptr)
    return fail(CORBEL_BAD_ARGUMENT, "corbel_set_option was given a null string");
  return guarded([&] {
    options tried;
    apply_setting(tried, {name, value}, name);
    job::state().defaults.push_back({name, value});
    return CORBEL_OK;
  });
}

corbel_status corbel_init() noexcept {
  if (is_running())
    return fail(CORBEL_BAD_STATE, "Corbel was started twice\n  A process runs one job, and starts it once.");
  if (process.now != phase::fresh) return fail_not_running("corbel_init");
  const corbel_status status = guarded([] {
    job::start(job::state());
    return CORBEL_OK;
  });
  if (status == CORBEL_OK) return status;
  job::advise_on_limits(status);
  job::give_up_start(job::state());
  return status;
}

corbel_status corbel_finalize() noexcept { return corbel_finalize_with(nullptr, nullptr); }

corbel_status corbel_finalize_with(void (*clean_up)(void* context), void* context) noexcept {
  if (!is_running()) return fail_not_running("corbel_finalize");
  if (!task::is_main_task())
    return fail(CORBEL_BAD_STATE, "only the main task, which called corbel_init, may call corbel_finalize");
  return guarded([&] {
    job::finish(job::state(), clean_up, context);
    return CORBEL_OK;
  });
}

int corbel_here() noexcept { return process.locale; }
int corbel_num_locales() noexcept { return process.locales; }
