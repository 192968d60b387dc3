// One instance on every locale, made and destroyed down the tree.
#include <corbel/abi/memory.h>
#include <corbel/abi/per_locale.h>
#include <fmt/core.h>

#include <bit>
#include <string>
#include <utility>

#include "rt/base/bytes.hpp"
#include "rt/base/sizes.hpp"
#include "rt/comm/call/code.hpp"
#include "rt/comm/call/remote.hpp"
#include "rt/comm/call/small_bytes.hpp"
#include "rt/comm/name_table.hpp"

namespace corbel::rt::comm {
namespace {

struct instance_entry {
  std::atomic<std::uint64_t> generation{0};
  // Constant while the instance lives.
  void* instance = nullptr;
  corbel_destroy_fn unbuild = nullptr;
};

constinit name_table<instance_entry> instances;

// The program's argument follows.
struct instance_plan {
  global_name name;
  std::uint64_t bytes;
  std::uint64_t alignment;
  std::uint64_t unused;
  code_ref build;
  code_ref unbuild;
};
static_assert(sizeof(instance_plan) % argument_alignment == 0);

template <class T>
T start_of(const void* argument, std::size_t bytes) {
  return byte_reader({static_cast<const char*>(argument), bytes}).value<T>();
}

corbel_status make_instance(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return guarded([&] {
    const auto plan = start_of<instance_plan>(argument, bytes);
    const auto build = reinterpret_cast<corbel_build_fn>(from_code(plan.build));
    instance_entry& entry = instances.entry_for(plan.name);
    entry.unbuild = reinterpret_cast<corbel_destroy_fn>(from_code(plan.unbuild));
    corbel_status status = corbel_allocate_zeroed(
        &entry.instance, plan.bytes, plan.alignment,
        telemetry::handle_of(telemetry::site_of_kind(site_of_call(reply), telemetry::site_kind::per_locale)));
    if (status == CORBEL_OK && build != nullptr) {
      status = build(entry.instance, static_cast<const char*>(argument) + sizeof plan, bytes - sizeof plan);
      if (status != CORBEL_OK) corbel_deallocate(entry.instance);
    }
    // Release: publishes the instance.
    if (status == CORBEL_OK) entry.generation.store(plan.name.generation, std::memory_order_release);
    return status;
  });
}

corbel_status drop_instance(const void* argument, std::size_t bytes, corbel_reply* /*reply*/) noexcept {
  return guarded([&] {
    const auto name = start_of<global_name>(argument, bytes);
    instance_entry* const entry = instances.find(name);
    // Relaxed: it only picks who drops it; `find` has acquired.
    if (entry == nullptr || entry->generation.exchange(0, std::memory_order_relaxed) == 0) return CORBEL_OK;
    if (entry->unbuild != nullptr) entry->unbuild(entry->instance);
    corbel_deallocate(std::exchange(entry->instance, nullptr));
    return CORBEL_OK;
  });
}

corbel_status reuse_name(const void* argument, std::size_t bytes, corbel_reply* /*reply*/) noexcept {
  return guarded([&] {
    instances.give_back(start_of<global_name>(argument, bytes));
    return CORBEL_OK;
  });
}

corbel_status drop_instances(const global_name& name, telemetry::site_id site) noexcept {
  const corbel_status status = free_on_range(0, process.locales, {drop_instance, bytes_of(name), site});
  if (status != CORBEL_OK) return status;
  return free_on_range(static_cast<int>(name.creator), 1, {reuse_name, bytes_of(name), site});
}

[[gnu::cold]] corbel_status fail_without_instance(const global_name& name, corbel_site site) noexcept {
  if (!is_running()) return fail_not_running("per_locale");
  return guarded([&] {
    const std::string used_at = telemetry::describe_site(telemetry::id_of(site));
    if (name.generation == 0) {
      return fail(CORBEL_BAD_ARGUMENT,
                  fmt::format("a per_locale that was moved from, or a ref to none, was used at {}", used_at));
    }
    return fail(
        CORBEL_USE_AFTER_SCOPE,
        fmt::format("a per_locale was used after its scope ended\n  created at {}, used at {}\n"
                    "  A ref does not keep it alive. Join the task before the scope ends.",
                    telemetry::describe_site(telemetry::find_site(name.site_hash).value_or(telemetry::other_sites)),
                    used_at));
  });
}

}  // namespace
}  // namespace corbel::rt::comm

namespace rt = corbel::rt;

corbel_status corbel_per_locale_create(corbel_per_locale* made, size_t bytes, size_t alignment, corbel_build_fn build,
                                       corbel_destroy_fn destroy, const void* argument, size_t argument_bytes,
                                       corbel_site site) noexcept {
  using namespace rt::comm;
  if (made == nullptr || (argument == nullptr && argument_bytes != 0)) {
    return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_per_locale_create: `made` or `argument` is null");
  }
  *made = {};
  if (!rt::is_running()) return rt::fail_not_running("corbel_per_locale_create");
  const rt::telemetry::site_id where = rt::telemetry::id_of(site);
  if (const corbel_status refused = may_call_all(where); refused != CORBEL_OK) return refused;
  return rt::guarded([&]() -> corbel_status {
    rt::require_possible_size("the argument of a per_locale", argument_bytes);
    const code_ref build_code = to_code(reinterpret_cast<const void*>(build));
    const code_ref unbuild_code = to_code(reinterpret_cast<const void*>(destroy));
    const instance_plan plan{instances.new_name(where), bytes, alignment, 0, build_code, unbuild_code};
    const corbel_status status = rt::guarded([&] {
      rt::byte_writer request;
      request.value(plan).raw({static_cast<const char*>(argument), argument_bytes});
      return on_range(0, rt::process.locales, {make_instance, request.view(), where}, nullptr, nullptr);
    });
    if (status == CORBEL_OK) {
      *made = std::bit_cast<corbel_per_locale>(plan.name);
      return CORBEL_OK;
    }
    rt::error_ptr cause = rt::take_error(status);
    drop_instances(plan.name, where);
    return rt::raise(std::move(cause));
  });
}

corbel_status corbel_per_locale_get(const corbel_per_locale* name, void** instance, corbel_site site) noexcept {
  if (name == nullptr || instance == nullptr) [[unlikely]]
    return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_per_locale_get: `name` or `instance` is null");
  const auto wanted = std::bit_cast<rt::comm::global_name>(*name);
  const auto* const entry = rt::comm::instances.find(wanted);
  *instance = entry != nullptr ? entry->instance : nullptr;
  return entry != nullptr ? CORBEL_OK : rt::comm::fail_without_instance(wanted, site);
}

corbel_status corbel_per_locale_destroy(corbel_per_locale name, corbel_site site) noexcept {
  using namespace rt::comm;
  const auto wanted = std::bit_cast<global_name>(name);
  if (!rt::is_running() || instances.find(wanted) == nullptr) return fail_without_instance(wanted, site);
  if (const corbel_status refused = may_free_on_all(rt::telemetry::id_of(site)); refused != CORBEL_OK) return refused;
  return drop_instances(wanted, rt::telemetry::id_of(site));
}
