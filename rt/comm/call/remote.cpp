// The caller's end of a remote call, and the C ABI for it.
#include "rt/comm/call/remote.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "rt/comm/call/branch.hpp"
#include "rt/comm/call/outcomes.hpp"
#include "rt/comm/network.hpp"
#include "rt/task/scope.hpp"

namespace corbel::rt::comm {
namespace {

// The branch at the top of a tree.
class root : public branch {
 protected:
  root() = default;
  ~root() = default;

  // If it throws, nothing was sent.
  void send_to(const subtree& targets, const call& what, bool wants_reply) {
    if (targets.parts() == 0) return;
    const call_sites sites{what.site, what.array};
    const std::string encoded_sites = encode_sites(sites);
    const spawn_header first{to_code(reinterpret_cast<const void*>(what.fn)), what.argument.size(), targets,
                             static_cast<std::uint16_t>(what.counted), static_cast<std::uint16_t>(wants_reply)};
    spread(first, sites, [&](envelope to, const spawn_header& header) {
      net().out.send(to, std::array{bytes_of(header), what.argument, std::string_view(encoded_sites)}, what.site);
    });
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
};

class waited_call final : public root {
 public:
  explicit waited_call(telemetry::site_id site) noexcept : done_("a remote call", site) {}

  corbel_status run(const subtree& targets, const call& what, corbel_receive_fn receive, void* context) {
    const bool is_member = targets.root() == process.locale;
    send_to(is_member ? targets.without_root() : targets, what, receive != nullptr);
    finish_own(is_member ? run_body(what.fn, what.argument, what.site, receive != nullptr) : std::string());
    done_.wait();

    error_ptr of_body;
    error_ptr of_receive;
    for (const outcome& each : outcomes()) {
      if (each.failed) {
        if (!of_body) of_body = decode_error(each.bytes);
      } else if (receive != nullptr) {
        const corbel_status status = receive(context, each.locale, each.bytes.data(), each.bytes.size());
        if (status != CORBEL_OK && !of_receive) of_receive = take_error_or_throw(status);
      }
    }
    if (of_body) return raise(std::move(of_body));
    return of_receive ? raise(std::move(of_receive)) : CORBEL_OK;
  }

 private:
  static error_ptr take_error_or_throw(corbel_status status) {
    error_ptr taken = take_error(status);
    if (!taken) throw std::bad_alloc();
    return taken;
  }

  void finished() noexcept override { done_.signal(); }

  task::waiter done_;
};

// A task of a scope that runs on another locale. It owns itself from the moment that it is sent.
class begun_call final : public root {
 public:
  explicit begun_call(task::scope& parent) noexcept : parent_(parent) {}

  static void begin(task::scope& parent, int locale, const call& what) {
    auto self = std::make_unique<begun_call>(parent);
    self->send_to(subtree::whole(locale, 1, process.locale), what, false);
    // It cannot finish before its own part has, so the scope learns of it in time.
    parent.add_external();
    self.release()->finish_own({});
  }

 private:
  void finished() noexcept override {
    error_ptr failed;
    try {
      for (const outcome& only : outcomes()) failed = decode_error(only.bytes);
    } catch (...) {
      failed = current_error();
    }
    task::scope& parent = parent_;
    delete this;
    parent.finish_external(std::move(failed));
  }

  task::scope& parent_;
};

// Starts the argument of a task that begin_on begins on this locale.
struct alignas(16) local_header {
  corbel_remote_fn body;
  std::size_t bytes;
  telemetry::site_id site;
};

// The error takes the same way as another locale's, and so loses its object too.
corbel_status run_local(void* argument) noexcept {
  const auto* const header = static_cast<const local_header*>(argument);
  const std::string record =
      run_body(header->body, {reinterpret_cast<const char*>(header + 1), header->bytes}, header->site, false);
  if (record.empty()) return CORBEL_OK;
  std::string_view rest = record;
  return guarded([&] { return raise(decode_error(take_outcome(rest).bytes)); });
}

corbel_status begin_local(corbel_scope* scope, const call& what) {
  const local_header header{what.fn, what.argument.size(), what.site};
  const std::string packed = byte_writer().value(header).raw(what.argument).take();
  return corbel_begin(scope, run_local, packed.data(), packed.size(), telemetry::handle_of(what.site));
}

[[noreturn]] void throw_misuse(const call& what, std::string_view problem) {
  throw failure(CORBEL_BAD_ARGUMENT,
                fmt::format("remote call at {}: {}", telemetry::describe_site(what.site), problem));
}

void check(int first_locale, int count, const call& what) {
  if (first_locale < 0 || count < 0 || count > process.locales - first_locale) {
    const int missing = first_locale < 0 ? first_locale : std::max(first_locale, process.locales);
    throw_misuse(what, fmt::format("there is no locale {}. This job's are 0 to {}.", missing, process.locales - 1));
  }
  if (what.fn == nullptr) throw_misuse(what, "the body is null");
}

call make_call(corbel_remote_fn body, const void* argument, std::size_t bytes, corbel_site site) {
  call what{body, {}, telemetry::id_of(site)};
  if (bytes == 0) return what;
  if (argument == nullptr) throw_misuse(what, "the argument is null, but its size is not zero");
  what.argument = {static_cast<const char*>(argument), bytes};
  return what;
}

}  // namespace

corbel_status on_range(int first_locale, int count, const call& what, corbel_receive_fn receive,
                       void* context) noexcept {
  if (!is_running()) return fail_not_running("a remote call");
  return guarded([&]() -> corbel_status {
    check(first_locale, count, what);
    if (count == 0) return CORBEL_OK;
    return waited_call(what.site).run(subtree::whole(first_locale, count, process.locale), what, receive, context);
  });
}

}  // namespace corbel::rt::comm

namespace rt = corbel::rt;

corbel_status corbel_on(int locale, corbel_remote_fn body, const void* argument, size_t bytes,
                        corbel_receive_fn receive, void* context, corbel_site site) noexcept {
  return rt::guarded([&] {
    return rt::comm::on_range(locale, 1, rt::comm::make_call(body, argument, bytes, site), receive, context);
  });
}

corbel_status corbel_on_all(corbel_remote_fn body, const void* argument, size_t bytes, corbel_receive_fn receive,
                            void* context, corbel_site site) noexcept {
  return rt::guarded([&] {
    const rt::comm::call what = rt::comm::make_call(body, argument, bytes, site);
    return rt::comm::on_range(0, rt::process.locales, what, receive, context);
  });
}

corbel_status corbel_begin_on(corbel_scope* scope, int locale, corbel_remote_fn body, const void* argument,
                              size_t bytes, corbel_site site) noexcept {
  if (!rt::is_running()) return rt::fail_not_running("corbel_begin_on");
  return rt::guarded([&]() -> corbel_status {
    const rt::comm::call what = rt::comm::make_call(body, argument, bytes, site);
    rt::comm::check(locale, 1, what);
    if (scope == nullptr) rt::comm::throw_misuse(what, "the scope is null");
    if (locale == rt::process.locale) return rt::comm::begin_local(scope, what);
    rt::comm::begun_call::begin(rt::task::scope_of(scope), locale, what);
    return CORBEL_OK;
  });
}
