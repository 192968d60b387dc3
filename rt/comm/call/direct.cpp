// Sending a call, and taking its answer: for a task that waits, or for a scope.
#include "rt/comm/call/direct.hpp"

#include <array>
#include <memory>
#include <new>
#include <utility>

#include "rt/comm/call/credit.hpp"
#include "rt/comm/call/wire.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/permission.hpp"
#include "rt/comm/quick_looks.hpp"
#include "rt/task/scope.hpp"
#include "rt/telemetry/counters.hpp"

namespace corbel::rt::comm {
namespace {

// All that can fail comes before `send`.
class outgoing_call {
 public:
  outgoing_call(run_as role, int peer, const call& what, bool wants_reply, awaited& requester)
      : request_(peer, reinterpret_cast<const void*>(what.fn), what.site, wants_reply, role == run_as::task),
        what_(what),
        peer_(peer),
        as_task_(role == run_as::task),
        ticket_(net().requests.open(peer, requester)) {}

  void send() const noexcept {
    const std::array payload{request_.header(), request_.details(), what_.argument};
    if (as_task_) take_credit(peer_, size_of(payload), what_.site);
    net().out.send(call_envelope(peer_, as_task_ ? call_verb::task : call_verb::handler, ticket_), payload, what_.site);
    if (what_.counted) {
      const auto counted_as = as_task_ ? telemetry::operation::spawn : telemetry::operation::handler;
      telemetry::count_traffic(what_.site, what_.array, counted_as, peer_, what_.argument.size());
    }
  }

 private:
  direct_request request_;
  const call& what_;
  int peer_;
  bool as_task_;
  ticket ticket_;
};

corbel_status deliver_reply(receiver to, int locale, std::string_view reply) noexcept {
  return to.function == nullptr || reply.empty() ? CORBEL_OK
                                                 : to.function(to.context, locale, reply.data(), reply.size());
}

class waiting_caller final : public awaited {
 public:
  explicit waiting_caller(telemetry::site_id site) noexcept : done_("a remote call", site) {
    waiter_of_answer = &done_;
  }

  void wait() noexcept {
    const task::worker& self = task::current_worker();
    polling_ = this;
    for (int polls = 0;
         polls < task::eager_polls && polling_ != nullptr && !done_.signalled() && has_time_to_spare(self); ++polls) {
      task::poll(self);
    }
    if (std::exchange(polling_, nullptr) != nullptr) done_.wait();
  }

  void answered(error_ptr refusal, std::string_view data) noexcept override {
    failed = std::move(refusal);
    try {
      if (!failed) reply.append(data);
    } catch (const std::bad_alloc&) {
      failed = current_error();
    }
    if (polling_ == this) {
      polling_ = nullptr;
    } else {
      done_.signal();
    }
  }

  small_bytes reply;
  error_ptr failed;

 private:
  // The caller that polls on this thread, until its answer comes. One that finds it by its own poll needs no signal.
  static inline constinit thread_local const waiting_caller* polling_ = nullptr;

  task::waiter done_;
};

error_ptr receive_as_handler(receiver to, int locale, std::string_view reply, telemetry::site_id site) noexcept {
  if (to.function == nullptr || reply.empty()) return nullptr;
  const handler_section inside(site);
  return error_behind(deliver_reply(to, locale, reply));
}

// A task of a scope that runs on another locale. It owns itself from the moment that it is sent.
class absent_task final : public awaited {
 public:
  absent_task(task::scope& parent, int locale, receiver reply_to, telemetry::site_id site) noexcept
      : parent_(parent), reply_to_(reply_to), locale_(locale), site_(site) {
    scope_of_answer = &parent;
  }

  void answered(error_ptr failed, std::string_view data) noexcept override {
    if (!failed) {
      note_that_peer_knows(locale_, site_);
      failed = receive_as_handler(reply_to_, locale_, data, site_);
    }
    task::scope& parent = parent_;
    delete this;
    parent.finish_external(std::move(failed));
  }

 private:
  task::scope& parent_;
  receiver reply_to_;
  int locale_;
  telemetry::site_id site_;
};

// Starts the argument of such a task when it runs on this locale.
struct alignas(argument_alignment) present_task {
  corbel_remote_fn body;
  std::size_t bytes;
  receiver reply_to;
  telemetry::site_id site;
};

corbel_status run_present_task(void* argument) noexcept {
  const auto* const self = static_cast<const present_task*>(argument);
  corbel_reply reply(self->site, self->reply_to.function != nullptr);
  error_ptr failed = run_body(run_as::task, self->body, {reinterpret_cast<const char*>(self + 1), self->bytes}, reply);
  if (!failed) failed = receive_as_handler(self->reply_to, process.locale, reply.bytes.view(), self->site);
  return failed ? raise(std::move(failed)) : CORBEL_OK;
}

[[gnu::noinline]] corbel_status call_here(run_as role, const call& what, receiver reply_to) {
  corbel_reply reply(what.site, reply_to.function != nullptr);
  if (error_ptr failed = run_body(role, what.fn, what.argument, reply)) return raise(std::move(failed));
  return deliver_reply(reply_to, process.locale, reply.bytes.view());
}

}  // namespace

corbel_status call_and_wait(run_as role, int locale, const call& what, receiver reply_to) {
  if (locale == process.locale) return call_here(role, what, reply_to);
  waiting_caller caller(what.site);
  outgoing_call(role, locale, what, reply_to.function != nullptr, caller).send();
  caller.wait();
  if (caller.failed) return raise(std::move(caller.failed));
  note_that_peer_knows(locale, what.site);
  return deliver_reply(reply_to, locale, caller.reply.view());
}

corbel_status call_in_scope(corbel_scope* scope, int locale, const call& what, receiver reply_to) {
  if (locale == process.locale) {
    const present_task header{what.fn, what.argument.size(), reply_to, what.site};
    small_bytes packed;
    packed.append(bytes_of(header));
    packed.append(what.argument);
    return corbel_begin(scope, run_present_task, packed.view().data(), packed.view().size(),
                        telemetry::handle_of(what.site));
  }
  task::scope& parent = task::scope_of(scope);
  auto requester = std::make_unique<absent_task>(parent, locale, reply_to, what.site);
  const outgoing_call outgoing(run_as::task, locale, what, reply_to.function != nullptr, *requester);
  [[maybe_unused]] const absent_task* const ends_with_its_answer = requester.release();
  parent.add_external();
  outgoing.send();
  return CORBEL_OK;
}

}  // namespace corbel::rt::comm
