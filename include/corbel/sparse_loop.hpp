// Sparse arrays in loops: as an item of a loop over a domain, or as what the loop is over.
#pragma once

#include <corbel/array_loop.hpp>
#include <corbel/collective_loop.hpp>
#include <corbel/detail/loop_site.hpp>
#include <corbel/sparse_array.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class Ref, int Intent>
struct sparse_item {
  static_assert(Intent == CORBEL_IN || !std::is_const_v<typename Ref::element_type>,
                "corbel: a const array cannot be written. Use corbel::in.");
  Ref items;
};

// This locale's view, for the length of a loop.
template <class Ref, int Intent>
class pinned_view {
  using part = typename Ref::part;

 public:
  pinned_view(const Ref& items, site where)
      : pin_(part::pin_of(items.parts().local(in, where).data(), where)), view_(items.local(intent<Intent>(), where)) {}
  const auto& item() noexcept { return view_; }

 private:
  typename part::pin pin_;
  decltype(std::declval<Ref>().local(intent<Intent>())) view_;
};

template <class Ref, int Intent>
struct carried<sparse_item<Ref, Intent>> : pinned_view<Ref, Intent> {
  static void send(const sparse_item<Ref, Intent>& use, encoder& request) { request.put(use.items); }
  using collector = nothing_to_collect;

  explicit carried(arrival& from) : pinned_view<Ref, Intent>(from.request.take<Ref>(), site(from.site)) {}
  void answer(encoder& /*reply*/) noexcept {}
};

template <class Ref, int Intent>
struct at_hand<sparse_item<Ref, Intent>> : pinned_view<Ref, Intent> {
  at_hand(const sparse_item<Ref, Intent>& use, site where) : pinned_view<Ref, Intent>(use.items, where) {}
  void combine(const auto& /*over_members*/) noexcept {}
  void conclude() noexcept {}
};

template <class Ref, int Intent>
class loop_item<sparse_item<Ref, Intent>> : loop_item<array_use<Ref, Intent>> {};

// An item that travels with the loop over the parts, and is meant for the loop within each.
template <class Item>
struct handed_on {
  const Item& item;
};

template <class Item>
struct carried<handed_on<Item>> : carried<Item> {
  static_assert(!is_array_use<Item>,
                "corbel: in, out and inout belong to a loop over a domain. In a loop over a sparse array, pass "
                "per_task([r] { return r.local(in); }), or capture a ref.");

  static void send(const handed_on<Item>& given, encoder& request) { carried<Item>::send(given.item, request); }
  struct collector : carried<Item>::collector {
    explicit collector(const handed_on<Item>& given) : carried<Item>::collector(given.item) {}
  };

  using carried<Item>::carried;
  auto item() noexcept { return std::addressof(carried<Item>::item()); }
};

struct sparse_loop {
  template <class T, std::size_t R, class Body, std::size_t... D, class... Items>
  static void run(const sparse_ref<T, R>& items, const Body& body, site where, std::index_sequence<D...> /*all*/,
                  const Items&... given) {
    const auto walk_part = [body](index_t locale, const auto& parts, site here, const auto*... own) {
      using leading = decltype(std::tuple_cat(index_arguments<R>(), std::declval<std::tuple<T&>>()));
      detail::require_accumulators_by_reference<Body, leading, std::remove_cvref_t<decltype(*own)>...>();
      parts(locale).pinned(here, [&](index_t count, const auto& lists, T* values) {
        const auto visit = [&body, lists, values](index_t number, auto&... states) {
          body(index_t{lists[D][number]}..., values[number], states...);
        };
        corbel::forall(range{0, count}, with(*own...), visit, here);
      });
    };
    // The intent tells the profiler whether the loop writes the array.
    const intent<(std::is_const_v<T> ? CORBEL_IN : CORBEL_INOUT)> use;
    corbel::forall(items.parts().domain(where), with(use(items.parts()), loop_site{}, handed_on<Items>{given}...),
                   walk_part, where);
  }
};

}  // namespace detail

// Runs `body(i, j, ..., element, items...)` for each stored element of a sparse array or ref, on the locale that owns
// it. The element is a reference. The body and the items travel as in a loop over a domain.
template <detail::sparse_array_or_ref Array, class... Items, class Body>
void forall(Array&& items, const detail::arguments<Items...>& given, Body body,
            site where = std::source_location::current()) {
  constexpr auto dimensions = std::make_index_sequence<std::remove_cvref_t<Array>::rank>{};
  std::apply([&](const auto&... each) { detail::sparse_loop::run(items.ref(), body, where, dimensions, each...); },
             given.items);
}

template <detail::sparse_array_or_ref Array, class Body>
void forall(Array&& items, Body body, site where = std::source_location::current()) {
  corbel::forall(items, with(), std::move(body), where);
}

}  // namespace v1
}  // namespace corbel
