// Loops over a domain, which run on the locales that own its indices.
#pragma once

#include <corbel/array.hpp>
#include <corbel/detail/share_walk.hpp>
#include <corbel/plain.hpp>
#include <corbel/travel.hpp>
#include <functional>
#include <tuple>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

struct nothing_to_collect {
  explicit nothing_to_collect(const auto& /*sent*/) noexcept {}
  void receive(decoder& /*reply*/) noexcept {}
  void conclude() noexcept {}
};

// What an owner reads its items from, one after the other.
struct arrival {
  decoder request;
  corbel_site site;
};

// How one item of a loop's `with` gets to the owners and back. This one is for a value.
template <class Value>
struct carried {
  // On the caller.
  static void send(const Value& value, encoder& request) { request.put(value); }
  using collector = nothing_to_collect;

  // On an owner: `item` is what the local loop is given.
  explicit carried(arrival& from) : value_(from.request.take<Value>()) {}
  const Value& item() noexcept { return value_; }
  void answer(encoder& /*reply*/) noexcept {}

 private:
  Value value_;
};

template <class Ref, int Intent>
struct carried<array_use<Ref, Intent>> {
  static void send(const array_use<Ref, Intent>& use, encoder& request) { request.put(use.items.handle()); }
  using collector = nothing_to_collect;

  explicit carried(arrival& from) : slot_{from.request.take<corbel_array>(), from.site} {}
  const auto& item() noexcept { return slot_; }
  void answer(encoder& /*reply*/) noexcept {}

 private:
  view_slot<typename array_use<Ref, Intent>::view> slot_;
};

template <class T, std::size_t R>
struct carried<array<T, R>> : carried<array_use<array_ref<T, R>, CORBEL_INOUT>> {
  static_assert(R == 0, "corbel: say what the loop does with this array: corbel::in(a), out(a) or inout(a).");
  static void send(const array<T, R>& /*items*/, encoder& /*request*/) noexcept {}
  using carried<array_use<array_ref<T, R>, CORBEL_INOUT>>::carried;
};

template <class T, class Op>
struct carried<reduction<T, Op>> {
  static void send(const reduction<T, Op>& what, encoder& request) {
    require_plain_closure<Op>();
    request.put(what.op);
    request.put(what.identity);
  }
  // Replies come in the order of the locales, and also from a loop that failed elsewhere.
  struct collector {
    explicit collector(const reduction<T, Op>& sent) : what(sent), total(sent.identity) {}
    void receive(decoder& reply) { what.fold(total, reply.take<T>()); }
    void conclude() { what.fold(*what.target, std::move(total)); }

    const reduction<T, Op>& what;
    T total;
  };

  explicit carried(arrival& from)
      : what_{nullptr, from.request.take<Op>(), from.request.take<T>()}, total_(what_.identity) {}
  const reduction<T, Op>& item() noexcept {
    what_.target = std::addressof(total_);
    return what_;
  }
  void answer(encoder& reply) { reply.put(total_); }

 private:
  reduction<T, Op> what_;
  T total_;
};

// Both ends of a loop with this body and these items.
template <class Walk, class Body, class... Items>
struct domain_loop {
  static void run(const corbel_domain* indices, schedule how, const Body& body, site where, const Items&... items) {
    require_plain_closure<Body>();
    encoder request;
    request.put(how);
    if constexpr (plain<Body> || function_pointer<Body>) request.put(body);
    (carried<Items>::send(items, request), ...);

    const auto uses = detail::uses_among(items...);
    collectors results{typename carried<Items>::collector(items)...};
    const corbel_domain_loop loop{sizeof loop,    indices, uses.data(), uses.size(), request.data(),
                                  request.size(), nullptr, serve,       receive,     &results};
    check(corbel_forall_domain(&loop, where.handle()));
    std::apply([](auto&... each) { (each.conclude(), ...); }, results);
  }

 private:
  using collectors = std::tuple<typename carried<Items>::collector...>;

  static corbel_status serve(const void* argument, std::size_t bytes, const corbel_share* share, corbel_reply* reply,
                             corbel_site where) noexcept {
    return invoke_body([&] {
      // A closure that failed the check has had its one error message.
      if constexpr (plain<Body> || function_pointer<Body>) {
        arrival from{{argument, bytes}, where};
        const auto how = from.request.take<schedule>();
        const auto body = from.request.take<Body>();
        // Braces evaluate from left to right.
        std::tuple<carried<Items>...> here{carried<Items>(from)...};
        encoder answer;
        std::apply(
            [&](auto&... each) {
              detail::run_share<Walk>(share, how, body, site(where), each.item()...);
              (each.answer(answer), ...);
            },
            here);
        if (answer.size() > 0) check(corbel_reply_write(reply, answer.data(), answer.size()));
      }
    });
  }

  static corbel_status receive(void* results, int /*locale*/, const void* data, std::size_t bytes) noexcept {
    return invoke_body([&] {
      [[maybe_unused]] decoder reply(data, bytes);
      std::apply([&](auto&... each) { (each.receive(reply), ...); }, *static_cast<collectors*>(results));
    });
  }
};

template <class Walk, class Body, class... Items>
void spawn_loop(const corbel_domain* indices, schedule how, const arguments<Items...>& given, const Body& body,
                site where) {
  using loop = domain_loop<Walk, Body, std::remove_cvref_t<Items>...>;
  std::apply([&](const auto&... items) { loop::run(indices, how, body, where, items...); }, given.items);
}

}  // namespace detail

// Runs `body(i, j, ..., items...)` for each index of the domain, on the locale that owns it. For `in`, `out` and
// `inout` the body gets a view of the tile that has the index. The other items of `with` are as in a local loop, and
// travel as in `on`. So does the body. The schedule applies within each locale.
template <std::size_t R, class... Items, class Body>
void forall(const domain<R>& indices, schedule how, const detail::arguments<Items...>& given, Body body,
            site where = std::source_location::current()) {
  detail::spawn_loop<detail::by_points<R>>(indices.handle(), how, given, body, where);
}

template <std::size_t R, class... Items, class Body>
void forall(const domain<R>& indices, const detail::arguments<Items...>& given, Body body,
            site where = std::source_location::current()) {
  corbel::forall(indices, schedule(), given, std::move(body), where);
}

template <std::size_t R, class Body>
void forall(const domain<R>& indices, Body body, site where = std::source_location::current()) {
  corbel::forall(indices, with(), std::move(body), where);
}

// As `forall`, but `body(chunk, items...)` is given a whole range or box at a time, which is never empty.
template <std::size_t R, class... Items, class Body>
void forall_chunks(const domain<R>& indices, const detail::arguments<Items...>& given, Body body,
                   site where = std::source_location::current()) {
  detail::spawn_loop<detail::by_boxes<R>>(indices.handle(), schedule(), given, body, where);
}

}  // namespace v1
}  // namespace corbel
