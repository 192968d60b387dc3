// The target's end of a call to one locale.
#include <array>
#include <memory>
#include <new>
#include <utility>

#include "rt/comm/call/body.hpp"
#include "rt/comm/call/branch.hpp"
#include "rt/comm/call/credit.hpp"
#include "rt/comm/call/wire.hpp"
#include "rt/comm/handlers.hpp"
#include "rt/comm/requests.hpp"
#include "rt/task/spawn.hpp"

namespace corbel::rt::comm {
namespace {

// Throws, and has then not answered, if the function cannot be found or there is no memory.
void run_and_answer(run_as role, const message_header& request, const direct_call& call, std::string_view argument) {
  corbel_reply reply(call.site, call.wants_reply);
  reply.origin = call.origin;
  if (const error_ptr failed = run_body(role, reinterpret_cast<corbel_remote_fn>(call.function()), argument, reply)) {
    refuse(request, *failed);
  } else if (reply.bytes.is_allocated()) {
    auto kept = std::make_shared<const small_bytes>(std::move(reply.bytes));
    const std::array data{kept->view()};
    answer(request, data, std::move(kept));
  } else {
    answer(request, reply.bytes.view());
  }
}

class queued_call {
 public:
  explicit queued_call(const message& arrived)
      : request_(arrived.header), call_(arrived.payload), message_bytes_(arrived.payload.size()) {
    if (arrived.storage != nullptr) {
      argument_.adopt(arrived.keep(), call_.argument_offset);
    } else {
      argument_.append(arrived.payload.substr(call_.argument_offset));
    }
  }

  static void submit(std::unique_ptr<queued_call> self) noexcept {
    const telemetry::site_id site = self->call_.site;
    const task::trail::node_id trail = self->call_.trail;
    task::submit(run, self.release(), site, trail);
  }

 private:
  static corbel_status run(void* pointer) noexcept {
    const std::unique_ptr<queued_call> self(static_cast<queued_call*>(*static_cast<void**>(pointer)));
    const task::serving shown({static_cast<int>(self->request_.from), self->request_.request});
    return_credit(static_cast<int>(self->request_.from), self->message_bytes_);
    try {
      run_and_answer(run_as::task, self->request_, self->call_, self->argument_.view());
    } catch (...) {
      refuse(self->request_, *current_error());
    }
    return CORBEL_OK;
  }

  message_header request_;
  direct_call call_;
  std::size_t message_bytes_;
  small_bytes argument_;
};

void queue_call(const message& arrived) {
  // A message that found no memory has lost its size. Too much credit is harmless, and too little would stall.
  const std::size_t message_bytes = arrived.too_large ? SIZE_MAX : arrived.payload.size();
  try {
    if (arrived.too_large) throw std::bad_alloc();
    queued_call::submit(std::make_unique<queued_call>(arrived));
  } catch (...) {
    return_credit(arrived.from(), message_bytes);
    throw;
  }
}

}  // namespace

void handle_call(const message& arrived) {
  const auto verb = static_cast<call_verb>(arrived.header.verb);
  if (arrived.too_large && verb != call_verb::task) throw std::bad_alloc();
  switch (verb) {
    case call_verb::tree:
      return handle_tree_call(arrived);
    case call_verb::task:
      return queue_call(arrived);
    case call_verb::handler: {
      const direct_call call(arrived.payload);
      return run_and_answer(run_as::handler, arrived.header, call, arrived.payload.substr(call.argument_offset));
    }
    case call_verb::credit:
      return handle_credit(arrived);
  }
  throw failure(CORBEL_BAD_ARGUMENT, "its verb is unknown");
}

}  // namespace corbel::rt::comm
