// A loop over a domain: one spawn down the tree to its owners, and a local loop on each.
#include <corbel/abi/loop.h>

#include <cstring>

#include "rt/array/outcome.hpp"
#include "rt/array/share.hpp"
#include "rt/array/statements.hpp"
#include "rt/array/view.hpp"
#include "rt/base/sized_struct.hpp"
#include "rt/base/sizes.hpp"
#include "rt/comm/call/code.hpp"
#include "rt/comm/call/direct.hpp"
#include "rt/comm/network.hpp"

namespace corbel::rt::array {
namespace {

struct loop_body {
  decltype(corbel_domain_loop::body) for_box;
  decltype(corbel_domain_loop::owner_body) for_owner;
  std::string_view argument;  // aligned to 16
};

struct local_loop {
  const loop_body& body;
  corbel_share& own;
};

corbel_status run_repeats(const local_loop& loop, corbel_chunk chunk, std::span<corbel_view> views) noexcept {
  const std::size_t last = loop.own.indices().rank - 1U;
  const auto move_on = [&](corbel_range& along) { along = {along.first + chunk.period, along.last + chunk.period}; };
  for (;;) {
    const corbel_status status = loop.body.for_box(loop.body.argument.data(), loop.body.argument.size(), chunk.indices,
                                                   views.data(), telemetry::handle_of(loop.own.site()));
    if (status != CORBEL_OK || --chunk.repeats == 0) return status;
    move_on(chunk.indices[last]);
    for (corbel_view& view : views) {
      if (view.advance == 0) continue;
      view.base = reinterpret_cast<void*>(reinterpret_cast<std::uintptr_t>(view.base) +
                                          static_cast<std::uintptr_t>(view.advance));
      move_on(view.indices[last]);
    }
  }
}

corbel_status run_boxes(void* context, std::int64_t first, std::int64_t last) noexcept {
  return attempt([&] {
    const auto& loop = *static_cast<const local_loop*>(context);
    boost::container::small_vector<corbel_view, 8> views(loop.own.arrays().size(), boost::container::default_init);
    corbel_chunk chunk;
    for (corbel_range left{first, last}; corbel_share_next(&loop.own, &left, &chunk, views.data()) != 0;) {
      require_ok(run_repeats(loop, chunk, {views.data(), views.size()}));
    }
  });
}

// A neighbour across the network may not have asked for its halo yet. The progress thread naps after a worker has
// polled, so that neighbour would begin a nap late. Waking the thread costs a long loop much less.
void stay_reachable(const corbel_share& own, const held_array& refreshed) noexcept {
  constexpr std::int64_t long_loop = std::int64_t{1} << 19U;
  if (own.size() < long_loop) return;
  const locale_span owners = refreshed.indices().owners();
  if (!comm::is_near(owners.lowest) || !comm::is_near(owners.highest)) comm::net().engine.worker_will_sleep();
}

void run_own_share(corbel_share& own, const loop_body& body, corbel_reply* reply) {
  own.number_indices(process.locale);
  // Writes are noted first: a refresh may fail, and another owner has begun to write by then.
  for (const loop_array& use : own.arrays()) {
    if (use.order.write != 0) carry_out(use.array, use.order);
  }
  const held_array* refreshed = nullptr;
  for (const loop_array& use : own.arrays()) {
    if (use.order.refresh == 0 || (own.size() == 0 && use.order.on_all_owners == 0)) continue;
    carry_out(use.array, use.order);
    refreshed = &use.array;
  }
  if (own.size() == 0) return;
  if (refreshed != nullptr) stay_reachable(own, *refreshed);
  const corbel_site site = telemetry::handle_of(own.site());
  if (body.for_owner == nullptr) {
    local_loop loop{body, own};
    return require_ok(corbel_forall(0, own.size(), run_boxes, &loop, site));
  }
  if (own.indices().is_replicated() && own.indices().holder(0) != process.locale) reply->wanted = false;
  require_ok(body.for_owner(body.argument.data(), body.argument.size(), &own, reply, site));
}

// The message is this, the body's argument, the layout and the uses. Its size keeps the argument aligned.
struct alignas(16) loop_header {
  comm::code_ref body;
  std::uint64_t argument_bytes;
  std::uint64_t is_for_owner;
};

// A slice's selection follows.
struct use_header {
  array_name name;
  halo_order order;
  std::int32_t intent;
  std::int32_t is_slice;
};

std::string loop_message(corbel_share& own, const corbel_domain_loop& loop) {
  const bool is_for_owner = loop.owner_body != nullptr;
  const void* const body =
      is_for_owner ? reinterpret_cast<const void*>(loop.owner_body) : reinterpret_cast<const void*>(loop.body);
  byte_writer message;
  message.value(loop_header{comm::to_code(body), loop.argument_bytes, is_for_owner ? 1U : 0U});
  write_layout(message.raw({static_cast<const char*>(loop.argument), loop.argument_bytes}), own.indices());
  const corbel_array_use* given = loop.uses;
  for (const loop_array& use : own.arrays()) {
    message.value(use_header{use.array.name(), use.order, use.intent, use.is_slice ? 1 : 0});
    if (use.is_slice) message.value(*given->selection);
    ++given;
  }
  return message.take();
}

corbel_status serve_loop(const void* argument, std::size_t bytes, corbel_reply* reply) noexcept {
  return attempt([&] {
    byte_reader request({static_cast<const char*>(argument), bytes});
    const auto header = request.value<loop_header>();
    loop_body body{nullptr, nullptr, request.raw(header.argument_bytes)};
    if (header.is_for_owner != 0) {
      body.for_owner = reinterpret_cast<decltype(body.for_owner)>(comm::from_code(header.body));
    } else {
      body.for_box = reinterpret_cast<decltype(body.for_box)>(comm::from_code(header.body));
    }
    corbel_share own(read_layout(request), reply->site);
    while (!request.rest().empty()) {
      const auto use = request.value<use_header>();
      const auto chosen = use.is_slice != 0 ? request.value<corbel_selection>() : corbel_selection{};
      // This locale then has none of the loop's indices, and is here for a halo's sake.
      if (is_foreign(use.name)) continue;
      own.add(use.name, &chosen, use.intent).order = use.order;
    }
    run_own_share(own, body, reply);
  });
}

// A loop that stays on its caller's locale is not written out and read back.
struct loop_at_hand {
  corbel_share* own;
  const corbel_domain_loop* loop;
};

corbel_status serve_loop_at_hand(const void* argument, std::size_t /*bytes*/, corbel_reply* reply) noexcept {
  return attempt([&] {
    const auto& [own, loop] = *static_cast<const loop_at_hand*>(argument);
    std::string_view given(static_cast<const char*>(loop->argument), loop->argument_bytes);
    comm::small_bytes aligned;
    if (given.empty() || reinterpret_cast<std::uintptr_t>(given.data()) % comm::argument_alignment != 0) {
      aligned.append(given);
      given = aligned.view();
    }
    run_own_share(*own, {loop->body, loop->owner_body, given}, reply);
  });
}

// Gives each array with a halo its order. Returns the locales that the loop must reach.
locale_span order_halos(corbel_share& own, std::vector<numbered_write>& writing) {
  locale_span reached = own.indices().owners();
  for (loop_array& use : own.arrays()) {
    if (use.array.with_halo() == nullptr || !reads_halo(use.intent)) continue;
    use.order = order_for_reading(use.array);
    const bool is_written = std::ranges::any_of(own.arrays(), [&](const loop_array& other) {
      return writes(other.intent) && &other.array.record() == &use.array.record();
    });
    // All must have read their neighbours before any of those begins.
    if (is_written) carry_out_on_all_owners(use.array, std::exchange(use.order, {}));
  }
  for (loop_array& use : own.arrays()) {
    if (use.array.with_halo() == nullptr) continue;
    if (writes(use.intent)) use.order.write = writing.emplace_back(use.array).number();
    if (use.order.write != 0 || use.order.on_all_owners != 0) reached = reached.with(use.array.indices().owners());
  }
  return reached;
}

void spawn_on_owners(const corbel_domain_loop& loop, site_id site) {
  corbel_share own(loop.domain, site);
  own.add_checked({loop.uses, loop.use_count});
  if (own.indices().size() == 0) return;
  statement mark;
  begin_loop(mark, own);
  std::vector<numbered_write> writing;
  const locale_span reached = order_halos(own, writing);
  if (reached.is_only(process.locale)) {
    alignas(16) const loop_at_hand at_hand{&own, &loop};
    require_ok(comm::call_and_wait(comm::run_as::task, process.locale, {serve_loop_at_hand, bytes_of(at_hand), site},
                                   {loop.receive, loop.context}));
  } else {
    require_ok(comm::on_range(reached.lowest, reached.count(), {serve_loop, loop_message(own, loop), site},
                              loop.receive, loop.context));
  }
  for (const loop_array& use : own.arrays()) note_reading_done(use.array, use.order);
}

}  // namespace
}  // namespace corbel::rt::array

corbel_status corbel_forall_domain(const corbel_domain_loop* loop, corbel_site site) noexcept {
  using namespace corbel::rt;
  return array::attempt("a loop over a domain", [&] {
    if (!is_understood(loop)) throw failure(CORBEL_BAD_ARGUMENT, std::string("a corbel_domain_loop ") + not_understood);
    if ((loop->body == nullptr) == (loop->owner_body == nullptr) || (loop->uses == nullptr && loop->use_count > 0) ||
        (loop->argument == nullptr && loop->argument_bytes > 0)) {
      throw failure(CORBEL_BAD_ARGUMENT,
                    "a loop over a domain needs one body, and the uses and argument that it counts");
    }
    require_possible_size("a loop's argument", loop->argument_bytes);
    require_possible_count("a loop's list of uses", loop->use_count, sizeof *loop->uses);
    array::spawn_on_owners(*loop, telemetry::id_of(site));
  });
}
