// Any function of the library may be inlined or left by a tail call, so each class has several names, and namespaces
// decide what is left. tests/profile/recording_test.cpp fails if a renaming breaks one.
#include "rt/profile/classify.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "rt/telemetry/frame_owner.hpp"

namespace corbel::rt::profile {
namespace {

struct name_rule {
  std::string_view part;
  call_class is;
};

// The innermost frame that has one of these decides.
constexpr auto telling_names = std::to_array<name_rule>({
    {"corbel_team_barrier", call_class::barrier},
    {"corbel_task_barrier_wait", call_class::barrier},
    {"corbel_team_allocate", call_class::allocation},
    {"corbel_team_deallocate", call_class::allocation},
    {"corbel_team_", call_class::collective},
    {"corbel_mutex_", call_class::wait},
    {"corbel_condition_", call_class::wait},
    {"corbel_counter_wait", call_class::wait},
    {"corbel_full_empty_", call_class::wait},
    {"corbel_wait_word", call_class::wait},
    {"corbel_allocate", call_class::allocation},
    {"corbel_deallocate", call_class::allocation},
    {"corbel_reallocate", call_class::allocation},
    {"corbel_region_", call_class::allocation},
    {"corbel_array_create", call_class::allocation},
    {"corbel_array_destroy", call_class::allocation},
    {"rt::mem::", call_class::allocation},
    {"corbel_array_get", call_class::access},
    {"corbel_array_put", call_class::access},
    {"corbel_array_atomic", call_class::access},
    {"corbel_get", call_class::access},
    {"corbel_put", call_class::access},
    {"corbel_start_", call_class::access},
    {"corbel_atomic", call_class::access},
    {"corbel_fetch_add", call_class::access},
    {"::move_run", call_class::access},
    {"::get_any", call_class::access},
    {"::put_any", call_class::access},
    {"::get_slowly", call_class::access},
    {"::put_slowly", call_class::access},
    {"::start_get", call_class::access},
    {"::start_put", call_class::access},
    {"::transfer_runs", call_class::access},
    {"comm::atomic(", call_class::access},
    {"::atomic_slowly", call_class::access},
    {"corbel_gpu_allocate", call_class::allocation},
    {"corbel_gpu_deallocate", call_class::allocation},
    {"gpu::allocate", call_class::allocation},
    {"gpu::block_deleter", call_class::allocation},
    {"gpu::synchronize", call_class::wait},
    {"::finish_begun_wait", call_class::wait},
    {"corbel_gpu_copy", call_class::gpu_copy},
    {"corbel_gpu_start_copy", call_class::gpu_copy},
    {"gpu::start_copy", call_class::gpu_copy},
    {"gpu::await_copy", call_class::gpu_copy},
    {"corbel_aggregat", call_class::message},
    {"::exchange_halos", call_class::message},
    {"array::carry_out", call_class::message},
});

// Failing that, the innermost that has one of these.
constexpr auto general_names = std::to_array<name_rule>({
    {"::tree_top", call_class::join},
    {"comm::on_range", call_class::join},
    {"corbel_coforall_locales", call_class::join},
    {"::run_body", call_class::other},
    {"::record_of_run", call_class::other},
    {"::call_aligned", call_class::other},
    {"rt::comm::", call_class::message},
    {"task::scope::", call_class::join},
    {"corbel_forall", call_class::join},
    {"corbel_coforall", call_class::join},
    {"corbel_scope_", call_class::join},
    {"corbel::caf::", call_class::message},
    {"_gfortran_caf_", call_class::message},
});

constexpr auto polling_names = std::to_array<std::string_view>({"spinner::spin", "progress::poll"});

constexpr auto malloc_names = std::to_array<std::string_view>(
    {"malloc", "calloc", "realloc", "free", "cfree", "aligned_alloc", "memalign", "posix_memalign"});

// One that Corbel may call, and that never calls the program back.
bool is_supporting_module(std::string_view module) {
  return telemetry::is_among_libraries(module, {"libc.so",      "libc-2",           "libm.so",
                                                "libstdc++.so", "libc++",           "libgcc_s",
                                                "ld-linux",     "linux-vdso",       "libcorbel_preload",
                                                "libasan",      "libtsan",          "libboost_context",
                                                "libfmt",       "libhwloc",         "libfabric",
                                                "libibverbs",   "librdmacm",        "libmlx",
                                                "libefa",       "libpsm",           "libuc",
                                                "libcxi",       "libOpenCL",        "libpocl",
                                                "libcuda.so",   "libnvidia-opencl", "libamdocl",
                                                "libigdrcl"});
}

bool is_malloc(std::string_view function) {
  for (const std::string_view prefix : {"__GI_", "__libc_", "__interceptor_"}) {
    if (function.starts_with(prefix)) function.remove_prefix(prefix.size());
  }
  return std::ranges::count(malloc_names, function) != 0 || function.starts_with("operator new") ||
         function.starts_with("operator delete");
}

std::optional<call_class> first_match(std::span<const std::string_view> functions, std::span<const name_rule> rules) {
  for (const std::string_view function : functions) {
    for (const name_rule& rule : rules) {
      if (function.find(rule.part) != std::string_view::npos) return rule.is;
    }
  }
  return std::nullopt;
}

}  // namespace

call_class classify(const profile& in, row stack, bool is_waiting) {
  // Innermost first, as far as the program's own code or the task's start.
  std::vector<std::string_view> corbels;
  bool allocates = false;
  for (; stack != none; stack = in.stacks[stack].starts_task ? none : in.stacks[stack].outer) {
    const frame& call = in.frames[in.stacks[stack].frame];
    const auto has = [&](std::string_view part) { return call.function.find(part) != std::string::npos; };
    if (telemetry::is_corbels_module(call.module)) {
      // What a poll comes upon is not what the task is doing.
      if (std::ranges::any_of(polling_names, has))
        corbels.clear();
      else
        corbels.emplace_back(call.function);
    } else if (is_supporting_module(call.module)) {
      allocates = allocates || is_malloc(call.function);
    } else {
      break;
    }
  }
  if (corbels.empty()) return allocates ? call_class::allocation : call_class::other;
  if (const auto told = first_match(corbels, telling_names)) return *told;
  const call_class general = first_match(corbels, general_names).value_or(call_class::other);
  if (general == call_class::message) return general;
  if (!is_waiting) return call_class::other;
  return general == call_class::join ? general : call_class::wait;
}

bool is_runtime_frame(const telemetry::frame& call, const frame* outside) {
  if (telemetry::is_corbels_library(call) || telemetry::is_corbels_header(call) || call.function == "_start")
    return true;
  return (outside == nullptr || outside->is_runtime) &&
         (telemetry::is_systems(call) || is_supporting_module(call.module));
}

}  // namespace corbel::rt::profile
