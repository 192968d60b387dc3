// Loops over a domain, which run on the locales that own its indices.
#pragma once

#include <corbel/array.hpp>
#include <corbel/loop.hpp>
#include <corbel/plain.hpp>
#include <corbel/travel.hpp>
#include <functional>
#include <tuple>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

template <std::size_t Most>
struct use_list {
  std::array<corbel_array_use, Most> uses{};
  std::size_t count = 0;
};

struct nothing_to_collect {
  explicit nothing_to_collect(const auto& /*sent*/) noexcept {}
  void receive(decoder& /*reply*/) noexcept {}
  void conclude() noexcept {}
};

// How one item of a loop's `with` gets to the owners and back. This one is for a value.
template <class Value>
struct carried {
  // On the caller.
  static void send(const Value& value, encoder& request, auto& /*uses*/) { request.put(value); }
  using collector = nothing_to_collect;

  // On an owner: `item` is what the local loop is given.
  carried(decoder& request, const corbel_view*& /*views*/) : value_(request.take<Value>()) {}
  const Value& item() noexcept { return value_; }
  void answer(encoder& /*reply*/) noexcept {}

 private:
  Value value_;
};

template <class T, std::size_t R>
struct carried<array_use<T, R>> {
  static void send(const array_use<T, R>& array, encoder& /*request*/, auto& list) {
    list.uses[list.count++] = array.use;
  }
  using collector = nothing_to_collect;

  carried(decoder& /*request*/, const corbel_view*& views) noexcept : view_(*views++) {}
  const local_view<T, R>& item() noexcept { return view_; }
  void answer(encoder& /*reply*/) noexcept {}

 private:
  local_view<T, R> view_;
};

template <class T, class Op>
struct carried<reduction<T, Op>> {
  static void send(const reduction<T, Op>& what, encoder& request, auto& /*uses*/) {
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

  carried(decoder& request, const corbel_view*& /*views*/)
      : what_{nullptr, request.take<Op>(), request.take<T>()}, total_(what_.identity) {}
  const reduction<T, Op>& item() noexcept {
    what_.target = std::addressof(total_);
    return what_;
  }
  void answer(encoder& reply) { reply.put(total_); }

 private:
  reduction<T, Op> what_;
  T total_;
};

template <class T, std::size_t R>
class loop_item<array_use<T, R>> {
  static_assert(R == 0,
                "corbel: in, out and inout belong to a loop over a domain. Loop over the array's domain(), or capture "
                "r.local(intent).");
};

// Both ends of a loop with this body and these items.
template <class Body, class... Items>
struct domain_loop {
  static void run(const corbel_domain* indices, const Body& body, site where, const Items&... items) {
    require_plain_closure<Body>();
    encoder request;
    if constexpr (plain<Body> || function_pointer<Body>) request.put(body);
    use_list<sizeof...(Items)> list;
    (carried<Items>::send(items, request, list), ...);

    collectors results{typename carried<Items>::collector(items)...};
    const corbel_domain_loop loop{sizeof loop,    indices, list.uses.data(), list.count, serve, request.data(),
                                  request.size(), 1,       receive,          &results};
    check(corbel_forall_domain(&loop, where.handle()));
    std::apply([](auto&... each) { (each.conclude(), ...); }, results);
  }

 private:
  using collectors = std::tuple<typename carried<Items>::collector...>;

  static corbel_status serve(const void* argument, std::size_t bytes, const corbel_range* owned,
                             [[maybe_unused]] const corbel_view* views, corbel_reply* reply,
                             corbel_site where) noexcept {
    return invoke_body([&] {
      // A closure that failed the check has had its one error message.
      if constexpr (plain<Body> || function_pointer<Body>) {
        decoder request(argument, bytes);
        const auto body = request.take<Body>();
        // Braces evaluate from left to right.
        std::tuple<carried<Items>...> here{carried<Items>(request, views)...};
        encoder answer;
        std::apply(
            [&](auto&... each) {
              corbel::forall(range{owned->first, owned->last}, with(each.item()...), body, site(where));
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

}  // namespace detail

// Runs `body(i, ...)` for each index of the domain, on the locale that owns it. For `in`, `out` and `inout` the body
// gets a local view; the other items of `with` are as in a local loop, and travel as in `on`. So does the body.
template <std::size_t R, class... Items, class Body>
void forall(const domain<R>& indices, const detail::arguments<Items...>& given, Body body,
            site where = std::source_location::current()) {
  using loop = detail::domain_loop<Body, std::remove_cvref_t<Items>...>;
  std::apply([&](const auto&... items) { loop::run(indices.handle(), body, where, items...); }, given.items);
}

template <std::size_t R, class Body>
void forall(const domain<R>& indices, Body body, site where = std::source_location::current()) {
  corbel::forall(indices, with(), std::move(body), where);
}

// The sum of all elements of an array or a ref. With the same locales and workers it has the same bits on every run.
template <detail::array_or_ref Array>
[[nodiscard]] auto sum(const Array& items, site where = std::source_location::current()) {
  using T = typename Array::value_type;
  T total{};
  const auto add = [](index_t i, auto elements, T& partial) { partial = static_cast<T>(partial + elements(i)); };
  corbel::forall(items.domain(where), with(in(items), reduce_into(total, std::plus<>{})), add, where);
  return total;
}

}  // namespace v1
}  // namespace corbel
