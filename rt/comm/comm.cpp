// Starting and stopping, and the way from a packet to its handler.
#include "rt/comm/comm.hpp"

#include <fmt/core.h>

#include <new>
#include <string>
#include <vector>

#include "rt/base/log.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/comm/code.hpp"
#include "rt/comm/handlers.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/windows.hpp"
#include "rt/task/poller.hpp"

namespace corbel::rt::comm {

constinit network* the_network = nullptr;

namespace {

void run_handler(const message& arrived) {
  if (arrived.too_large && arrived.header.kind != message_kind::answer) throw std::bad_alloc();
  switch (arrived.header.kind) {
    case message_kind::answer:
      return handle_answer(arrived);
    case message_kind::spawn:
      return handle_spawn(arrived);
    case message_kind::put:
      return handle_put(arrived);
    case message_kind::get:
      return handle_get(arrived);
    case message_kind::fetch_add:
      return handle_fetch_add(arrived);
    case message_kind::describe_segment:
      return handle_describe_segment(arrived);
    case message_kind::barrier:
      return handle_barrier(arrived);
  }
  throw failure(CORBEL_BAD_ARGUMENT, "its kind is unknown");
}

void dispatch(const message& arrived) {
  try {
    run_handler(arrived);
  } catch (const std::exception&) {
    if (arrived.header.kind == message_kind::answer || arrived.header.request == 0) throw;
    refuse(arrived.header, *current_error());
  }
}

void received(std::string_view packet) noexcept {
  // Pairs with the release in the outbox.
  sanitizer::acquire_always(net().way.get());
  try {
    net().in.add(packet);
  } catch (const failure& caught) {
    log_warning(fmt::format("a message was dropped: {}", caught.what()));
  }
}

void unreachable(int peer, std::string_view why) noexcept { net().engine.give_up_on(peer, why); }

// Code travels as an offset, so a locale with another build would jump into the middle of some other function.
void check_agreement(const std::vector<std::string>& introductions) {
  byte_reader first(introductions[0]);
  const auto build = first.value<build_ids>();
  const auto chosen = first.value<transport_choice>();
  for (std::size_t locale = 1; locale < introductions.size(); ++locale) {
    byte_reader other(introductions[locale]);
    const auto its_build = other.value<build_ids>();
    const char* difference = nullptr;
    if (its_build.program != build.program) {
      difference = "runs another build of the program than locale 0. Start the same executable on every locale.";
    } else if (its_build.runtime != build.runtime) {
      difference = "has loaded another build of libcorbel than locale 0. Give every locale the same library.";
    } else if (other.value<transport_choice>() != chosen) {
      difference = "chose another transport than locale 0. Give every locale the same CORBEL_TRANSPORT.";
    }
    if (difference != nullptr) throw failure(CORBEL_BAD_STATE, fmt::format("locale {} {}", locale, difference));
  }
}

}  // namespace

void connect(boot::membership& job, const options& chosen, bool oversubscribed) {
  if (job.who().locales == 1) return;
  const auto open = chosen.transport == transport_choice::ofi ? open_ofi : open_shm;
  std::unique_ptr<transport> way = open(job.who(), {received, unreachable});

  std::vector<std::string> introductions =
      job.all_gather(byte_writer().value(this_build()).value(chosen.transport).raw(way->address()).view());
  check_agreement(introductions);
  for (std::string& each : introductions) each.erase(0, sizeof(build_ids) + sizeof(transport_choice));
  way->meet(introductions);
  the_network = new network(std::move(way), dispatch, oversubscribed);
}

void serve() {
  open_window_table();
  if (the_network == nullptr) return;
  task::set_poller(
      {[]() noexcept { return net().engine.poll_as_worker(); }, []() noexcept { net().engine.worker_will_sleep(); }});
  net().engine.start();
}

void stop() noexcept {
  close_window_table();
  if (the_network == nullptr) return;
  net().engine.stop();
  net().way->close();
}

void detach_after_fork() noexcept {
  close_window_table();
  if (the_network == nullptr) return;
  // The child has no inbox to poll.
  task::set_poller({});
  net().way->detach();
}

}  // namespace corbel::rt::comm
