// A block of Corbel's has its site as the innermost place of its stack, so one number stands for both.
#include "rt/leakcheck/tracing/tracing.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>

#include "rt/base/error.hpp"
#include "rt/base/file.hpp"
#include "rt/base/log.hpp"
#include "rt/base/process.hpp"
#include "rt/base/text.hpp"
#include "rt/leakcheck/tracing/findings.hpp"
#include "rt/leakcheck/tracing/origin.hpp"
#include "rt/leakcheck/tracing/preloading.hpp"
#include "rt/leakcheck/tracing/rows.hpp"
#include "rt/leakcheck/tracker.hpp"

namespace corbel::rt::leakcheck {
namespace {

// Where launchers collect findings.
struct job_folders {
  std::string job;
  std::string own;                     // empty unless this job's launcher does
  std::vector<findings_folder> outer;  // those of the jobs that this one is a child of
};

// Written by start_tracing, before there are other threads.
struct tracing_state {
  records* known = nullptr;
  bool follows_pointers = false;
  const job_folders* folders = nullptr;
  std::uint32_t finds_of_lasting_modules = UINT32_MAX;
  bool (*heap_bounds)(std::uint32_t, std::uintptr_t&, std::uintptr_t&) noexcept = nullptr;
};
constinit tracing_state tracing;

// Those that come before the loader itself on its list were there at the start, and so stay. libcorbel stays too.
void place_lasting_modules(telemetry::module_list& modules) {
  modules.place_of(reinterpret_cast<std::uintptr_t>(&place_lasting_modules));
  for (const link_map* each = _r_debug.r_map; each != nullptr; each = each->l_next) {
    modules.place_of(reinterpret_cast<std::uintptr_t>(each->l_ld));
    if (each->l_addr == _r_debug.r_ldbase) break;
  }
  tracing.finds_of_lasting_modules = modules.finds();
}

// Without libcorbel_preload only the loader can say whether a module has gone, and asking takes its lock.
void look_for_unloading(records& known) noexcept {
  if (known.stacks.modules().finds() <= tracing.finds_of_lasting_modules) return;
  ::dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t, void* context) {
        static constinit std::atomic<unsigned long long> seen{0};
        if (seen.exchange(first->dlpi_subs) == first->dlpi_subs) return 1;
        auto& stale = *static_cast<records*>(context);
        stale.stacks.modules().forget_addresses();
        stale.walker.forget();
        stale.stacks.start_generation();
        return 1;
      },
      &known);
}

stack_source own_stacks() {
  const telemetry::stack_table& stacks = traced().stacks;
  return {
      [&stacks](stack_id id) { return stacks[id]; },
      [&stacks](std::uint32_t index) { return index < stacks.modules().size() ? &stacks.modules()[index] : nullptr; }};
}

void explain_double_free(const void* block, const char* call, stack_id now, block_entry old) noexcept {
  // The child of a fork may find the symbols locked for ever.
  if (is_forked()) return;
  std::string stacks;
  try {
    stacks = double_free_text(own_stacks(), old.stack(), old.freed_by(), now);
  } catch (const std::exception&) {
    // Nothing more can be said.
  }
  fatal({call, " was given 0x", digits(reinterpret_cast<std::uintptr_t>(block), 16),
         ", which was already freed: a double free\n", stacks, "  Free each block once."});
}

[[gnu::noinline]] std::vector<telemetry::leak> find_rows(stack_id since, bool follows_pointers, bool with_malloc) {
  scratch<block_group> groups;
  const scan_flaw flaw = scan(traced(), {reinterpret_cast<const void*>(&find_rows), since, follows_pointers}, groups);
  if (flaw == scan_flaw::impossible) throw failure(CORBEL_SYSTEM_ERROR, std::string(describe(flaw)));
  if (flaw != scan_flaw::none) log_warning(describe(flaw));
  std::vector<block_group> wanted;
  for (block_group each : groups) {
    if (!each.is_corbels && !with_malloc) continue;
    // Only a report file shows where reachable blocks come from, and looking that up takes time.
    if (each.fate == block_fate::reachable && !each.is_corbels && (since != 0 || !traced().shows_reachable))
      each.stack = 0;
    wanted.push_back(each);
  }
  return rows_of(own_stacks(), wanted, process.locale);
}

class stack_tracker final : public tracker {
 public:
  moment mark() override { return traced().stacks.start_generation(); }

  std::vector<telemetry::leak> live_since(moment since) override {
    const bool is_scanned_at_exit = since == process_start && !tracing.folders->own.empty();
    return find_rows(static_cast<stack_id>(since), tracing.follows_pointers && !is_scanned_at_exit, true);
  }

  bool keep(const void* block) override {
    block_slot* const slot = traced().heap_blocks().find(block);
    if (slot == nullptr || !slot->get().is_live()) return false;
    slot->set(slot->get().with(block_state::kept));
    return true;
  }
};

void add_block(const void* block, std::size_t bytes, stack_id stack, block_state state) noexcept {
  if (!traced().heap_blocks().add(block, bytes, stack, state)) traced().missed_block = true;
}

job_folders folders_of(const std::string& job) {
  job_folders found{job, {}, findings_folders_of_this_process()};
  if (!found.outer.empty() &&
      std::filesystem::path(found.outer.front().path).filename().native().starts_with(findings_folder_stem(job))) {
    found.own = found.outer.front().path;
    found.outer.erase(found.outer.begin());
  }
  return found;
}

void tell_outer_launchers(telemetry::report news) {
  for (const findings_folder& each : tracing.folders->outer) {
    for (telemetry::leak& row : news.leaks) row.locales = {each.locale};
    try {
      replace_file(job_report_path(each.path, tracing.folders->job), telemetry::to_json(news));
    } catch (const failure& problem) {
      log_debug(problem.what());  // that launcher has ended, or will miss this process's scan too
    }
  }
}

// It stands until the job's report replaces it.
void tell_outer_launchers_of_start() {
  if (tracing.folders->outer.empty()) return;
  telemetry::report unfinished;
  unfinished.command = read_file("/proc/self/cmdline").value_or("");
  std::ranges::replace(unfinished.command, '\0', ' ');
  unfinished.command = std::string(trimmed(unfinished.command));
  unfinished.incomplete_because = "is a job that ended before corbel_finalize";
  tell_outer_launchers(std::move(unfinished));
}

}  // namespace

records& traced() noexcept { return *tracing.known; }

stack_id current_stack() noexcept {
  look_for_unloading(traced());
  return traced().stack_from(telemetry::caller_of_this_function());
}

std::vector<telemetry::frame> frames_of_stack(stack_id stack) {
  const block_group only{stack, 0, 1, 0, block_fate::unscanned, true, false, 0};
  return rows_of(own_stacks(), {&only, 1}, process.locale).at(0).stack;
}

void start_tracing(const options& in_force, const std::string& job) {
  tracing.folders = new job_folders(folders_of(job));
  if (process.locale == 0) tell_outer_launchers_of_start();
  if (in_force.leaks < leak_mode::stacks) return;
  tracing.follows_pointers = in_force.leaks == leak_mode::all;
  if (tracing.follows_pointers) {
    tracing.known = &require_preloaded_records();
  } else {
    // All zeros is how records begin.
    tracing.known = static_cast<records*>(telemetry::map_pages(sizeof(records)));
    if (tracing.known == nullptr) throw std::bad_alloc();
    place_lasting_modules(tracing.known->stacks.modules());
  }
  traced().shows_reachable = !in_force.reports.empty();
  traced().walker.stop_at(telemetry::run_continued);
  traced().explain_double_free = explain_double_free;
  use_tracker(*new stack_tracker);
  telemetry::records_stacks = true;
}

void stop_tracing() noexcept {
  if (telemetry::records_stacks) traced().job_has_ended = true;
}

void set_heap(bool (*bounds)(std::uint32_t, std::uintptr_t&, std::uintptr_t&) noexcept) noexcept {
  tracing.heap_bounds = bounds;
  traced().heap_segment = [](std::uint32_t index) noexcept {
    address_range found;
    return tracing.heap_bounds(index, found.start, found.end) ? found : address_range{};
  };
}

void note_allocation(const void* block, std::size_t bytes, telemetry::site_id site) noexcept {
  add_block(block, bytes, traced().stacks.extend(current_stack(), {telemetry::code_place::site, site}),
            block_state::live);
}

void check_not_freed(const void* block, const char* call) noexcept {
  const block_slot* const slot = traced().heap_blocks().find(block);
  if (slot != nullptr && !slot->get().is_live()) explain_double_free(block, call, current_stack(), slot->get());
}

void note_free(const void* block, const char* call) noexcept {
  check_not_freed(block, call);
  if (block_slot* const slot = traced().heap_blocks().find(block)) {
    slot->set(block_entry::of(block_state::freed, reinterpret_cast<std::uintptr_t>(block), slot->get().stack(),
                              current_stack()));
  }
}

void note_runtime_block(const void* block, std::size_t bytes) noexcept {
  add_block(block, bytes, 0, block_state::kept);
}
void forget_runtime_block(const void* block) noexcept { add_block(block, 0, 0, block_state::none); }

known_stack* note_fiber(const void* bottom, std::size_t bytes, const void* const* parked_at) noexcept {
  return traced().fiber_stacks.add_fiber(reinterpret_cast<std::uintptr_t>(bottom), bytes, parked_at);
}

void forget_fiber(known_stack* fiber) noexcept {
  if (fiber != nullptr) traced().fiber_stacks.remove(*fiber);
}

bool leave_report_to_launcher(const telemetry::report& whole_job) {
  if (!tracing.folders->outer.empty()) tell_outer_launchers(whole_job);
  if (tracing.folders->own.empty() || !tracing.follows_pointers) return false;
  replace_file(job_report_path(tracing.folders->own, tracing.folders->job), telemetry::to_json(whole_job));
  return true;
}

void leave_remains_to_launcher() noexcept {
  if (tracing.known == nullptr || tracing.folders->own.empty() || traced().job_has_ended) return;
  try {
    telemetry::report own;
    own.leaks = find_rows(0, tracing.follows_pointers, false);
    // As in the other modes, a block of Corbel's counts for as long as it is live.
    for (telemetry::leak& row : own.leaks) {
      if (row.reach == telemetry::reachability::reachable) row.reach = telemetry::reachability::unscanned;
    }
    replace_file(remains_path(tracing.folders->own, process.locale), telemetry::to_json(own));
  } catch (const std::exception&) {
    // Best effort: the launcher still has the telemetry page.
  }
}

}  // namespace corbel::rt::leakcheck
