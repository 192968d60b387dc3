// The C ABI for remote calls, its checks, and the top of a tree.
#include "rt/comm/call/remote.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "rt/base/log.hpp"
#include "rt/base/shortage.hpp"
#include "rt/base/sizes.hpp"
#include "rt/comm/call/branch.hpp"
#include "rt/comm/call/direct.hpp"
#include "rt/comm/call/outcomes.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/permission.hpp"
#include "rt/comm/team/registry.hpp"
#include "rt/task/schedule.hpp"

namespace corbel::rt::comm {
namespace {

// The branch at the top of a tree.
class tree_top final : public branch {
 public:
  explicit tree_top(telemetry::site_id site) noexcept : done_("a remote call", site) {}

  // If it throws before the wait, nothing was sent.
  corbel_status run(const subtree& targets, const call& what, corbel_receive_fn receive, void* context) {
    const bool wants_reply = receive != nullptr;
    const children below(hosts(), targets, process.locale);
    const call_sites sites{what.site, what.array, teams::fresh_id()};
    const std::string encoded_sites = encode_sites(sites);
    const spawn_header first{to_code(reinterpret_cast<const void*>(what.fn)), what.argument.size(), targets,
                             static_cast<std::uint16_t>(what.counted), static_cast<std::uint16_t>(wants_reply)};
    spread(below, first, sites, encoded_sites, [&](envelope to, const spawn_header& header) {
      net().out.send(to, std::array{bytes_of(header), what.argument, std::string_view(encoded_sites)}, what.site);
    });
    finish_own(below.sender_is_root() ? record_of_run(what.fn, what.argument, what.site, sites.joint_call, wants_reply)
                                      : std::string());
    wait_for_branches(sites);

    error_ptr of_body;
    error_ptr of_receive;
    for (const outcome& each : outcomes()) {
      if (each.failed) {
        // A body that another left waiting in a collective is not the cause.
        if (of_body && of_body->status() != CORBEL_ABANDONED) continue;
        error_ptr next = decode_error(each.bytes);
        if (!of_body || next->status() != CORBEL_ABANDONED) of_body = std::move(next);
      } else if (receive != nullptr) {
        const corbel_status status = receive(context, each.locale, each.bytes.data(), each.bytes.size());
        if (status != CORBEL_OK && !of_receive) of_receive = take_error_or_throw(status);
      }
    }
    if (of_body) return raise(std::move(of_body));
    return of_receive ? raise(std::move(of_receive)) : CORBEL_OK;
  }

 private:
  void wait_for_branches(const call_sites& sites) noexcept {
    if (task::spin_until(task::current_worker(), never, [&] { return done_.signalled(); })) return done_.wait();
    const task::noted_wait noted({.what = done_.what(), .site = sites.site, .joint_call = sites.joint_call});
    done_.park_until(never);
  }

  static error_ptr take_error_or_throw(corbel_status status) {
    error_ptr taken = take_error(status);
    if (!taken) throw std::bad_alloc();
    return taken;
  }

  // In the order of the locales.
  [[nodiscard]] std::vector<outcome> outcomes() const {
    std::vector<outcome> all;
    for (std::string_view rest : records()) {
      while (!rest.empty()) all.push_back(take_outcome(rest));
    }
    std::ranges::sort(all, {}, &outcome::locale);
    return all;
  }

  void finished() noexcept override { done_.signal(); }

  task::waiter done_;
};

[[noreturn]] void throw_misuse(const call& what, std::string_view problem, corbel_status status = CORBEL_BAD_ARGUMENT) {
  throw failure(status, fmt::format("remote call at {}: {}", telemetry::describe_site(what.site), problem));
}

[[gnu::cold]] void refuse_unless_local(int first_locale, int count, const call& what) {
  const int other = first_locale != process.locale ? first_locale : first_locale + 1;
  try {
    if (other < first_locale + count) throw_forbidden(other);
  } catch (const failure& why) {
    throw_misuse(what, why.what(), why.status());
  }
}

void check_call(int first_locale, int count, const call& what) {
  if (first_locale < 0 || count < 0 || count > process.locales - first_locale) [[unlikely]] {
    const int missing = first_locale < 0 ? first_locale : std::max(first_locale, process.locales);
    throw_misuse(what, fmt::format("there is no locale {}. This job's are 0 to {}.", missing, process.locales - 1));
  }
  if (what.fn == nullptr) throw_misuse(what, "the body is null");
  if (is_forbidden() && what.counted) [[unlikely]]
    refuse_unless_local(first_locale, count, what);
}

call make_call(corbel_remote_fn body, const void* argument, std::size_t bytes, corbel_site site) {
  call what{body, {}, telemetry::id_of(site)};
  if (bytes == 0) return what;
  if (argument == nullptr) throw_misuse(what, "the argument is null, but its size is not zero");
  if (bytes > max_buffer_bytes)
    throw_misuse(what, fmt::format("the argument has {} bytes, and {}", bytes, impossible_size));
  what.argument = {static_cast<const char*>(argument), bytes};
  return what;
}

corbel_status on_one(run_as role, int locale, corbel_remote_fn body, const void* argument, std::size_t bytes,
                     receiver reply_to, corbel_site site) noexcept {
  if (!is_running()) return fail_not_running("a remote call");
  return guarded([&] {
    const call what = make_call(body, argument, bytes, site);
    check_call(locale, 1, what);
    return call_and_wait(role, locale, what, reply_to);
  });
}

}  // namespace

corbel_status on_range(int first_locale, int count, const call& what, corbel_receive_fn receive,
                       void* context) noexcept {
  if (!is_running()) return fail_not_running("a remote call");
  return guarded([&]() -> corbel_status {
    check_call(first_locale, count, what);
    if (count == 0) return CORBEL_OK;
    if (count == 1) return call_and_wait(run_as::task, first_locale, what, {receive, context});
    return tree_top(what.site).run(subtree::whole(first_locale, count, process.locale), what, receive, context);
  });
}

corbel_status free_on_range(int first_locale, int count, const call& pass) noexcept {
  for (int failures = 1;; ++failures) {
    const corbel_status status = on_range(first_locale, count, pass, nullptr, nullptr);
    if (status != CORBEL_NO_MEMORY) return status;
    outwait_shortage("there is no memory to free an array or another object on its locales", failures);
  }
}

corbel_status may_call_all(telemetry::site_id site) noexcept {
  return guarded([&] {
    if (is_forbidden()) refuse_unless_local(0, process.locales, {nullptr, {}, site});
    return CORBEL_OK;
  });
}

corbel_status may_free_on_all(telemetry::site_id site) noexcept {
  const corbel_status status = may_call_all(site);
  if (status != CORBEL_OK && last_error != nullptr) log_warning(last_error->message());
  return status;
}

}  // namespace corbel::rt::comm

namespace rt = corbel::rt;

corbel_status corbel_on(int locale, corbel_remote_fn body, const void* argument, size_t bytes,
                        corbel_receive_fn receive, void* context, corbel_site site) noexcept {
  return rt::comm::on_one(rt::comm::run_as::task, locale, body, argument, bytes, {receive, context}, site);
}

corbel_status corbel_fast_on(int locale, corbel_remote_fn handler, const void* argument, size_t bytes,
                             corbel_receive_fn receive, void* context, corbel_site site) noexcept {
  return rt::comm::on_one(rt::comm::run_as::handler, locale, handler, argument, bytes, {receive, context}, site);
}

corbel_status corbel_coforall_locales(corbel_remote_fn body, const void* argument, size_t bytes,
                                      corbel_receive_fn receive, void* context, corbel_site site) noexcept {
  return rt::guarded([&] {
    const rt::comm::call what = rt::comm::make_call(body, argument, bytes, site);
    return rt::comm::on_range(0, rt::process.locales, what, receive, context);
  });
}

corbel_status corbel_begin_on(corbel_scope* scope, int locale, corbel_remote_fn body, const void* argument,
                              size_t bytes, corbel_receive_fn receive, void* context, corbel_site site) noexcept {
  if (!rt::is_running()) return rt::fail_not_running("corbel_begin_on");
  return rt::guarded([&]() -> corbel_status {
    const rt::comm::call what = rt::comm::make_call(body, argument, bytes, site);
    rt::comm::check_call(locale, 1, what);
    if (scope == nullptr) rt::comm::throw_misuse(what, "the scope is null");
    return rt::comm::call_in_scope(scope, locale, what, {receive, context});
  });
}
