// Aggregation in the C ABI, except for the elements of arrays.
#include <corbel/abi/aggregate.h>
#include <corbel/abi/memory.h>
#include <fmt/core.h>

#include <new>

#include "rt/base/sizes.hpp"
#include "rt/comm/aggregate/give.hpp"

namespace corbel::rt::comm {
namespace {

using telemetry::site_id;

[[gnu::noinline]] corbel_status give_call_slowly(aggregator* self, int locale, corbel_aggregated_fn handler,
                                                 const void* argument, std::size_t bytes, site_id site) noexcept {
  const bool has_null = handler == nullptr || (argument == nullptr && bytes != 0);
  return give_slowly(self, {run_kind::call, site}, has_null ? "the handler or its argument is null" : nullptr, [&] {
    if (locale < 0 || locale >= process.locales) {
      throw failure(CORBEL_BAD_ARGUMENT,
                    fmt::format("there is no locale {}. This job's are 0 to {}.", locale, process.locales - 1));
    }
    require_possible_size("the argument", bytes);
    self->add_call(self->use(locale), handler, site, {static_cast<const char*>(argument), bytes});
  });
}

// Runs `action`, and names the aggregator in a failure that it throws.
template <class Action>
corbel_status for_aggregator_at(site_id site, Action action) noexcept {
  if (!is_running()) return fail_not_running("an aggregator");
  return guarded([&] {
    try {
      return action();
    } catch (const failure& caught) {
      throw failure(caught.status(),
                    fmt::format("the aggregator made at {}: {}", telemetry::describe_site(site), caught.what()));
    }
  });
}

corbel_status flush_aggregator(aggregator& self, bool sends_if_forbidden) noexcept {
  return for_aggregator_at(self.site(), [&]() -> corbel_status {
    try {
      self.require_permission_to_flush();
    } catch (const failure&) {
      if (sends_if_forbidden) self.flush();
      throw;
    }
    error_ptr failed = self.flush();
    return failed ? raise(std::move(failed)) : CORBEL_OK;
  });
}

}  // namespace
}  // namespace corbel::rt::comm

namespace rt = corbel::rt;

corbel_status corbel_aggregator_create(corbel_aggregator** aggregator, size_t memory, corbel_site site) noexcept {
  if (aggregator == nullptr) return rt::fail(CORBEL_BAD_ARGUMENT, "corbel_aggregator_create: `aggregator` is null");
  *aggregator = nullptr;
  return rt::comm::for_aggregator_at(rt::telemetry::id_of(site), [&]() -> corbel_status {
    if (memory != 0 && memory < corbel_aggregator::least_memory) {
      throw rt::failure(CORBEL_BAD_ARGUMENT, fmt::format("it needs at least {} bytes of memory, and was given {}",
                                                         corbel_aggregator::least_memory, memory));
    }
    if (rt::task::running_handler != rt::task::unmarked) rt::comm::throw_forbidden(rt::process.locale);
    // In the heap, so that one which is never destroyed, and may hold operations, is reported as a leak.
    void* block = nullptr;
    const corbel_site own_site = rt::telemetry::site_of_kind(site, rt::telemetry::site_kind::aggregator);
    if (const corbel_status status = corbel_allocate(&block, sizeof(corbel_aggregator), own_site)) return status;
    std::unique_ptr<void, decltype(&corbel_deallocate)> owned(block, corbel_deallocate);
    *aggregator = new (block)
        corbel_aggregator(memory != 0 ? memory : corbel_aggregator::default_memory, rt::telemetry::id_of(site));
    [[maybe_unused]] const void* const now_the_callers = owned.release();
    return CORBEL_OK;
  });
}

corbel_status corbel_aggregate_put(corbel_aggregator* aggregator, corbel_gptr target, const void* source, size_t bytes,
                                   corbel_site site) noexcept {
  return rt::comm::give_access(aggregator, rt::comm::put_item{target, source, bytes, rt::telemetry::id_of(site)});
}

corbel_status corbel_aggregate_get(corbel_aggregator* aggregator, void* target, corbel_gptr source, size_t bytes,
                                   corbel_site site) noexcept {
  return rt::comm::give_access(aggregator, rt::comm::get_item{source, target, bytes, rt::telemetry::id_of(site)});
}

corbel_status corbel_aggregate_atomic(corbel_aggregator* aggregator, corbel_gptr target, corbel_type type, corbel_op op,
                                      const void* operand, const void* expected, void* before,
                                      corbel_site site) noexcept {
  return rt::comm::give_access(aggregator, rt::comm::atomic_item{target, type, op, operand, expected, before,
                                                                 rt::comm::size_of(type), rt::telemetry::id_of(site)});
}

corbel_status corbel_aggregate_on(corbel_aggregator* aggregator, int locale, corbel_aggregated_fn handler,
                                  const void* argument, size_t bytes, corbel_site site) noexcept {
  const rt::telemetry::site_id where = rt::telemetry::id_of(site);
  const bool is_usual = aggregator != nullptr && handler != nullptr && (argument != nullptr || bytes == 0);
  const auto* const own = is_usual ? aggregator->ready_lane(static_cast<std::uint32_t>(locale)) : nullptr;
  if (own != nullptr && own->filling != nullptr &&
      own->filling->extend_calls(handler, where, {static_cast<const char*>(argument), bytes})) [[likely]] {
    return CORBEL_OK;
  }
  return rt::comm::give_call_slowly(aggregator, locale, handler, argument, bytes, where);
}

corbel_status corbel_aggregator_flush(corbel_aggregator* aggregator) noexcept {
  if (aggregator == nullptr) return rt::fail(CORBEL_BAD_ARGUMENT, "an aggregator to flush is null, or was moved from");
  return rt::comm::flush_aggregator(*aggregator, false);
}

corbel_status corbel_aggregator_destroy(corbel_aggregator* aggregator) noexcept {
  if (aggregator == nullptr) return CORBEL_OK;
  // The child of a fork has lost the heap, and the aggregator with it.
  if (rt::is_forked()) return rt::fail_not_running("corbel_aggregator_destroy");
  rt::task::require_that_waiting_is_allowed();
  const corbel_status status = rt::comm::flush_aggregator(*aggregator, true);
  aggregator->~corbel_aggregator();
  corbel_deallocate(aggregator);
  return status;
}

void corbel_aggregator_abandon(corbel_aggregator* aggregator) noexcept {
  if (aggregator == nullptr || rt::is_forked()) return;
  rt::error* const callers = std::exchange(rt::last_error, nullptr);
  aggregator->drop_results();
  corbel_aggregator_destroy(aggregator);
  delete std::exchange(rt::last_error, callers);
}
