// Put, get and fetch-add in the C ABI, and their slow paths.
#include "rt/comm/access/rma.hpp"

#include <fmt/core.h>

#include "rt/base/error.hpp"
#include "rt/comm/access/routes.hpp"
#include "rt/comm/access/served.hpp"
#include "rt/comm/ofi/transfers.hpp"
#include "rt/task/waiter.hpp"

namespace corbel::rt::comm {
namespace {

using telemetry::operation;
using telemetry::site_id;

void run_transfer(const transfer& what, site_id site) {
  struct waited final : completion {
    waited(const char* name, site_id where) noexcept : done(name, where) {}
    void ended(const char* why) noexcept override {
      fault = why;
      done.signal();
    }
    task::waiter done;
    const char* fault = nullptr;
  } end(what.writes ? "a put" : "a get", site);
  start_transfer(what, end, site);
  end.done.wait();
  if (end.fault != nullptr) {
    throw failure(CORBEL_PEER_LOST, fmt::format("cannot reach locale {}: {}", locale_of(what.remote), end.fault));
  }
}

struct access {
  const char* call;
  operation counted_as;
  corbel_gptr at;
  const void* buffer;
  std::size_t bytes;
  site_id site;
  site_id array;
};

// Checks the access, has `carry_out` do it by the route that there is, and counts it. An error names the site.
template <class Action>
corbel_status perform(const access& what, Action carry_out) noexcept {
  if (!is_running()) return fail_not_running(what.call);
  return guarded([&] {
    try {
      if (what.counted_as == operation::atomic) {
        if (what.bytes == 0) throw failure(CORBEL_BAD_ARGUMENT, "the type is not one of corbel_type's");
        if (place_of(what.at) % what.bytes != 0) throw_bad_address(what.at, what.bytes, "the word is not aligned");
      }
      if (what.bytes == 0) return CORBEL_OK;
      if (what.buffer == nullptr) throw failure(CORBEL_BAD_ARGUMENT, "the caller's buffer is null");
      carry_out(route_to(what.at, what.bytes));
    } catch (const failure& caught) {
      throw failure(caught.status(),
                    fmt::format("{} at {}: {}", what.call, telemetry::describe_site(what.site), caught.what()));
    }
    count_access(what.counted_as, what.at, what.bytes, what.site, what.array);
    return CORBEL_OK;
  });
}

}  // namespace

corbel_status put_slowly(corbel_gptr target, const void* source, std::size_t bytes, site_id site,
                         site_id array) noexcept {
  return perform({"put", operation::put, target, source, bytes, site, array}, [&](const route& way) {
    if (way.mapped != nullptr) {
      store_bytes(way.mapped, source, bytes);
    } else if (way.by_fabric) {
      run_transfer({true, target, const_cast<void*>(source), bytes}, site);
    } else {
      served_put(target, source, bytes, site);
    }
  });
}

corbel_status get_slowly(void* target, corbel_gptr source, std::size_t bytes, site_id site, site_id array) noexcept {
  return perform({"get", operation::get, source, target, bytes, site, array}, [&](const route& way) {
    if (way.mapped != nullptr) {
      load_bytes(target, way.mapped, bytes);
    } else if (way.by_fabric) {
      run_transfer({false, source, target, bytes}, site);
    } else {
      served_get(target, source, bytes, site);
    }
  });
}

corbel_status fetch_add_slowly(corbel_gptr target, corbel_type type, const void* operand, void* before, site_id site,
                               site_id array) noexcept {
  return perform({"fetch_add", operation::atomic, target, operand, size_of(type), site, array}, [&](const route& way) {
    if (way.mapped != nullptr) {
      apply_atomic(way.mapped, type, CORBEL_ADD, operand, nullptr, before);
    } else {
      served_fetch_add(target, type, operand, before, site);
    }
  });
}

}  // namespace corbel::rt::comm

namespace comm = corbel::rt::comm;
namespace telemetry = corbel::rt::telemetry;

corbel_status corbel_put(corbel_gptr target, const void* source, size_t bytes, corbel_site site) noexcept {
  return comm::put(target, source, bytes, telemetry::id_of(site), telemetry::unknown_site);
}

corbel_status corbel_get(void* target, corbel_gptr source, size_t bytes, corbel_site site) noexcept {
  return comm::get(target, source, bytes, telemetry::id_of(site), telemetry::unknown_site);
}

corbel_status corbel_fetch_add(corbel_gptr target, corbel_type type, const void* operand, void* before,
                               corbel_site site) noexcept {
  return comm::fetch_add(target, type, operand, before, telemetry::id_of(site), telemetry::unknown_site);
}
