// Loops over a domain that need no spawn, since each locale that takes part is already there. Nothing travels, so the
// body may capture anything.
#pragma once

#include <corbel/detail/share_walk.hpp>
#include <corbel/domain.hpp>
#include <corbel/team.hpp>
#include <corbel/travel.hpp>
#include <memory>
#include <numeric>
#include <tuple>
#include <vector>

namespace corbel {
inline namespace v1 {
namespace detail {

// One item of the loop's `with`. `item` is what the local loop is given.
template <class Value>
struct at_hand {
  at_hand(const Value& given, site /*where*/) noexcept : value(given) {}
  const Value& item() noexcept { return value; }
  void combine(const auto& /*over_members*/) noexcept {}
  void conclude() noexcept {}

  const Value& value;
};

template <class Ref, int Intent>
struct at_hand<array_use<Ref, Intent>> {
  at_hand(const array_use<Ref, Intent>& use, site where) noexcept : slot{use.items.handle(), where.handle()} {}
  const auto& item() noexcept { return slot; }
  void combine(const auto& /*over_members*/) noexcept {}
  void conclude() noexcept {}

  view_slot<typename array_use<Ref, Intent>::view> slot;
};

template <class T, class Op>
struct at_hand<reduction<T, Op>> {
  at_hand(const reduction<T, Op>& given, site /*where*/) : asked(given), own(given), total(given.identity) {}
  const reduction<T, Op>& item() noexcept {
    own.target = std::addressof(total);
    return own;
  }
  void combine(const auto& over_members) { over_members(total, asked); }
  void conclude() { asked.fold(*asked.target, std::move(total)); }

  const reduction<T, Op>& asked;
  reduction<T, Op> own;
  T total;
};

// `open(share, uses, count)` opens the share, and `over_members(total, reduction)` combines a result with the others'.
template <class Walk, class Open, class Combine, class Body, class... Items>
void run_in_place(const Open& open, const Combine& over_members, const Body& body, site where, const Items&... items) {
  const auto uses = detail::uses_among(items...);
  corbel_share* opened = nullptr;
  check(open(&opened, uses.data(), uses.size()));
  const std::unique_ptr<corbel_share, decltype(&corbel_share_close)> share(opened, corbel_share_close);
  std::tuple<at_hand<Items>...> here{at_hand<Items>(items, where)...};
  std::apply(
      [&](auto&... each) {
        detail::run_share<Walk>(opened, schedule(), body, where, each.item()...);
        (each.combine(over_members), ...);
        (each.conclude(), ...);
      },
      here);
}

// Folds every member's value, in the order of the ranks.
template <class T, class Op>
void reduce_over(team members, T& total, const reduction<T, Op>& what, site where) {
  if constexpr (std::is_arithmetic_v<T>) {
    total = members.all_reduce(total, what.op, where);
  } else {
    encoder own;
    own.put(total);
    const std::vector<std::size_t> sizes = members.all_gather(own.size(), where);
    std::vector<unsigned char> all(std::accumulate(sizes.begin(), sizes.end(), std::size_t{0}));
    members.all_gather(all, sizes, std::span(static_cast<const unsigned char*>(own.data()), own.size()), where);
    decoder each(all.data(), all.size());
    total = what.identity;
    for (std::size_t rank = 0; rank < sizes.size(); ++rank) what.fold(total, each.take<T>());
  }
}

template <class Walk, std::size_t R, class... Items, class Body>
void run_collective(team members, const domain<R>& indices, const arguments<Items...>& given, const Body& body,
                    site where) {
  const auto open = [&](corbel_share** share, const corbel_array_use* uses, std::size_t count) {
    return corbel_share_open_collective(share, members.handle(), indices.handle(), uses, count, where.handle());
  };
  const auto over_members = [&](auto& total, const auto& what) {
    // A replicated index counts once.
    const corbel_index_set all = detail::describe(indices, CORBEL_ALL_LOCALES);
    if (all.copies > 1 && all.first_locale != corbel_here()) total = what.identity;
    detail::reduce_over(members, total, what, where);
  };
  std::apply([&](const auto&... items) { detail::run_in_place<Walk>(open, over_members, body, where, items...); },
             given.items);
}

template <class Walk, std::size_t R, class... Items, class Body>
void run_alone(const owned_indices<R>& indices, const arguments<Items...>& given, const Body& body, site where) {
  const auto open = [&](corbel_share** share, const corbel_array_use* uses, std::size_t count) {
    return corbel_share_open(share, indices.whole().handle(), indices.locale(), uses, count, where.handle());
  };
  const auto alone = [](auto& /*total*/, const auto& /*what*/) {};
  std::apply([&](const auto&... items) { detail::run_in_place<Walk>(open, alone, body, where, items...); },
             given.items);
}

}  // namespace detail

// The collective form of a loop over a domain. Every member of the team calls it, in the same order, from the body of
// coforall_locales or from its main task. Each runs its own indices, and each gets the result of a reduction.
// It is no barrier: without a reduction, a member waits for nothing but its neighbours' halos.
template <std::size_t R, class... Items, class Body>
void forall(team members, const domain<R>& indices, const detail::arguments<Items...>& given, Body body,
            site where = std::source_location::current()) {
  detail::run_collective<detail::by_points<R>>(members, indices, given, body, where);
}

template <std::size_t R, class Body>
void forall(team members, const domain<R>& indices, Body body, site where = std::source_location::current()) {
  corbel::forall(members, indices, with(), std::move(body), where);
}

template <std::size_t R, class... Items, class Body>
void forall_chunks(team members, const domain<R>& indices, const detail::arguments<Items...>& given, Body body,
                   site where = std::source_location::current()) {
  detail::run_collective<detail::by_boxes<R>>(members, indices, given, body, where);
}

// A loop on this locale alone, over `d.local_indices()`. A halo is read from its owners as they are at that moment.
template <std::size_t R, class... Items, class Body>
void forall(const owned_indices<R>& indices, const detail::arguments<Items...>& given, Body body,
            site where = std::source_location::current()) {
  detail::run_alone<detail::by_points<R>>(indices, given, body, where);
}

template <std::size_t R, class Body>
void forall(const owned_indices<R>& indices, Body body, site where = std::source_location::current()) {
  corbel::forall(indices, with(), std::move(body), where);
}

template <std::size_t R, class... Items, class Body>
void forall_chunks(const owned_indices<R>& indices, const detail::arguments<Items...>& given, Body body,
                   site where = std::source_location::current()) {
  detail::run_alone<detail::by_boxes<R>>(indices, given, body, where);
}

}  // namespace v1
}  // namespace corbel
