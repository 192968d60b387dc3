// Starting and stopping, and the way from a packet to its handler.
#include "rt/comm/comm.hpp"

#include <fmt/core.h>

#include <array>
#include <new>
#include <string>
#include <vector>

#include "rt/base/hosts.hpp"
#include "rt/base/log.hpp"
#include "rt/base/sanitizer.hpp"
#include "rt/base/shortage.hpp"
#include "rt/comm/access/windows.hpp"
#include "rt/comm/call/code.hpp"
#include "rt/comm/call/credit.hpp"
#include "rt/comm/dispatch.hpp"
#include "rt/comm/handlers.hpp"
#include "rt/comm/network.hpp"
#include "rt/comm/ofi/ofi.hpp"
#include "rt/comm/shm/shm.hpp"
#include "rt/task/poller.hpp"

namespace corbel::rt::comm {

constinit network* the_network = nullptr;
constinit thread_local bool is_handling_message = false;

namespace {

void run_handler(const message& arrived) {
  const message_kind kind = arrived.header.kind;
  // These two have something to settle first.
  if (arrived.too_large && kind != message_kind::answer && kind != message_kind::call) throw std::bad_alloc();
  switch (kind) {
    case message_kind::answer:
      return handle_answer(arrived);
    case message_kind::call:
      return handle_call(arrived);
    case message_kind::access:
      return handle_access(arrived);
    case message_kind::batch:
      return handle_batch(arrived);
    case message_kind::team:
      return handle_team(arrived);
    case message_kind::fabric:
      return handle_fabric(arrived);
  }
  throw failure(CORBEL_BAD_ARGUMENT, "its kind is unknown");
}

}  // namespace

void dispatch(const message& arrived) {
  // No transport leads there, so it cannot even be refused.
  if (arrived.from() == process.locale) throw failure(CORBEL_BAD_ARGUMENT, "it comes from this very locale");
  try {
    run_handler(arrived);
  } catch (const std::exception&) {
    if (arrived.header.kind == message_kind::answer || arrived.header.request == 0) throw;
    refuse(arrived.header, *current_error());
  }
}

void take_packet(assembler& in, std::string_view packet) noexcept {
  // Pairs with the release in the outbox.
  sanitizer::acquire_always(&net().way);
  is_handling_message = true;
  try {
    in.add(packet);
  } catch (const std::exception& caught) {
    log_warning(insist("there is no memory to take a message",
                       [&] { return fmt::format("a message was dropped: {}", caught.what()); }));
  }
  is_handling_message = false;
}

namespace {

void received(std::string_view packet) noexcept { take_packet(net().in, packet); }

void unreachable(int peer, std::string_view why) noexcept { net().engine.give_up_on(peer, why); }

// What each locale tells all the others at the start, before its transports' addresses.
struct introduction {
  build_ids build;
  transport_choice transport;
  atomics_choice atomics;
  std::array<std::uint8_t, 6> unused{};
};

// Code travels as an offset, so a locale with another build would jump into the middle of some other function.
void check_agreement(const introduction& first, const introduction& other, std::size_t locale) {
  const char* difference = nullptr;
  if (other.build.program != first.build.program) {
    difference = "runs another build of the program than locale 0. Start the same executable on every locale.";
  } else if (other.build.runtime != first.build.runtime) {
    difference = "has loaded another build of libcorbel than locale 0. Give every locale the same library.";
  } else if (other.transport != first.transport) {
    difference = "chose another transport than locale 0. Give every locale the same CORBEL_TRANSPORT.";
  } else if (other.atomics != first.atomics) {
    difference = "chose other atomics than locale 0. Give every locale the same CORBEL_ATOMICS.";
  }
  if (difference != nullptr) throw failure(CORBEL_BAD_STATE, fmt::format("locale {} {}", locale, difference));
}

ways open_ways(const boot::identity& who, const options& chosen) {
  ways opened;
  opened.is_near.resize(static_cast<std::size_t>(who.locales));
  opened.is_near[static_cast<std::size_t>(who.locale)] = 1;
  if (needs_shared_heap(chosen)) {
    opened.near = open_shm(who, {received, unreachable});
    for (const int each : hosts().locales_on(hosts().host_of(who.locale))) {
      opened.is_near[static_cast<std::size_t>(each)] = 1;
    }
  }
  if (chosen.transport == transport_choice::ofi || chosen.atomics == atomics_choice::nic || hosts().count() > 1) {
    opened.far = open_ofi(who, chosen, {received, unreachable});
  }
  return opened;
}

}  // namespace

bool needs_shared_heap(const options& chosen) noexcept {
  return chosen.transport != transport_choice::ofi && hosts().locales_on(hosts().host_of(process.locale)).size() > 1;
}

void connect(boot::membership& job, const options& chosen, bool oversubscribed) {
  if (job.who().locales == 1) return;
  ways opened = open_ways(job.who(), chosen);
  const auto address_in = [](const std::unique_ptr<transport>& way) { return way ? way->address() : std::string(); };
  const std::vector<std::string> all =
      job.all_gather(byte_writer()
                         .value(introduction{this_build(), chosen.transport, chosen.atomics})
                         .text(address_in(opened.near))
                         .text(address_in(opened.far))
                         .view());
  std::vector<std::string> near_addresses;
  std::vector<std::string> far_addresses;
  const auto first = byte_reader(all[0]).value<introduction>();
  for (std::size_t locale = 0; locale < all.size(); ++locale) {
    byte_reader reader(all[locale]);
    check_agreement(first, reader.value<introduction>(), locale);
    near_addresses.emplace_back(reader.text());
    far_addresses.emplace_back(reader.text());
  }
  if (opened.near) opened.near->meet(near_addresses);
  if (opened.far) opened.far->meet(far_addresses);
  open_credit();
  the_network = new network(std::move(opened), dispatch, oversubscribed);
  start_transfers(chosen);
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
  stop_transfers();
  net().engine.stop();
  if (net().way.near) net().way.near->close();
  if (net().way.far) net().way.far->close();
}

void detach_after_fork() noexcept {
  close_window_table();
  if (the_network == nullptr) return;
  // The child has no inbox to poll.
  task::set_poller({});
  if (net().way.near) net().way.near->detach();
  if (net().way.far) net().way.far->detach();
}

}  // namespace corbel::rt::comm
