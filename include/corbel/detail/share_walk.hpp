// Running a body over one locale's indices of a loop, on all its workers, with a view for each array.
#pragma once

#include <corbel/abi/array_loop.h>

#include <corbel/array_ref.hpp>
#include <corbel/detail/chunk_walk.hpp>
#include <corbel/loop.hpp>
#include <cstddef>
#include <tuple>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class Item>
inline constexpr bool is_array_use = false;
template <class Ref, int Intent>
inline constexpr bool is_array_use<array_use<Ref, Intent>> = true;

// The uses among a loop's items, for the C ABI. They refer to the items.
template <class... Items>
auto uses_among(const Items&... items) noexcept {
  std::array<corbel_array_use, (std::size_t{0} + ... + (is_array_use<Items> ? 1U : 0U))> uses;
  [[maybe_unused]] std::size_t next = 0;
  [[maybe_unused]] const auto add = [&]<class Item>(const Item& item) {
    if constexpr (is_array_use<Item>) uses[next++] = item.to_c();
  };
  (add(items), ...);
  return uses;
}

// Stands for a view among the items of the local loop, until a chunk gives it one.
template <class View>
struct view_slot {
  using view = View;
  using element = std::remove_pointer_t<decltype(std::declval<View>().data())>;

  corbel_array array;
  corbel_site site;
};

template <class Item>
inline constexpr bool is_view_slot = false;
template <class View>
inline constexpr bool is_view_slot<view_slot<View>> = true;

// A loop with these alone may do so little for an index that it is worth a second form, for cyclic arrays.
template <class Item>
inline constexpr bool is_numeric = std::is_arithmetic_v<Item>;
template <class View>
inline constexpr bool is_numeric<view_slot<View>> = std::is_arithmetic_v<typename view_slot<View>::element>;
template <class T, class Op>
inline constexpr bool is_numeric<reduction<T, Op>> = std::is_arithmetic_v<T>;

template <class Item>
inline constexpr bool is_reduction = false;
template <class T, class Op>
inline constexpr bool is_reduction<reduction<T, Op>> = true;

// How many of the first `count` are slots.
template <class... Items>
constexpr std::size_t slots_among(std::size_t count = sizeof...(Items)) noexcept {
  constexpr std::array<bool, sizeof...(Items)> is_slot{is_view_slot<std::remove_const_t<Items>>...};
  std::size_t slots = 0;
  for (std::size_t item = 0; item < count; ++item) slots += is_slot[item] ? 1U : 0U;
  return slots;
}

// As corbel_share_next, for a share that is this box.
template <std::size_t R>
[[gnu::always_inline]] inline void take_from_box(const box<R>& whole, corbel_range& numbers,
                                                 corbel_chunk& chunk) noexcept {
  index_t rest = numbers.first;
  index_t most = numbers.last - numbers.first;
  index_t taken = 1;
  for (std::size_t d = R; d-- > 0;) {
    const index_t count = whole[d].last - whole[d].first;
    const index_t offset = d == 0 ? rest : rest % count;
    const index_t length = std::min(count - offset, most);
    chunk.indices[d] = {whole[d].first + offset, whole[d].first + offset + length};
    taken *= length;
    rest /= count;
    // Only with all of this dimension may it take more than one index of the one before.
    most = length == count ? most / count : 1;
  }
  chunk.repeats = 1;
  chunk.period = 0;
  numbers.first += taken;
}

// What each worker reads of a loop. A short loop's time goes into fetching cache lines that the caller has just
// written, so this is small and, for a share that is one box, leads to nothing else.
template <class Walk, class Body, class... Items>
class share_walker {
  static constexpr std::size_t rank = Walk::rank;
  static constexpr std::size_t uses = slots_among<Items...>();

 public:
  using view_list = std::array<corbel_view, uses>;

  // `room` lasts as long as the loop.
  share_walker(const corbel_share* share, index_t size, const Body& body, view_list& room) noexcept
      : share_(share), body_(body), views_(room.data()) {
    corbel_range all{0, size};
    corbel_chunk first;
    if (corbel_share_next(share, &all, &first, room.data()) == 0 || all.first < size || first.repeats > 1) return;
    share_ = nullptr;
    whole_ = box_from<rank>(first.indices);
    for (std::size_t use = 0; use != uses; ++use) cores_[use].take_from(room[use]);
  }

  // With a state for each item.
  template <class... States>
  void operator()(index_t first, index_t last, States&... states) const {
    constexpr std::index_sequence_for<Items...> places;
    view_list room;
    chunk_views views{views_, cores_, {}};
    corbel_chunk chunk;
    for (corbel_range left{first, last}; left.first < left.last;) {
      if (share_ == nullptr) {
        detail::take_from_box(whole_, left, chunk);
      } else {
        corbel_share_next(share_, &left, &chunk, room.data());
        views.whole = room.data();
        for (std::size_t use = 0; use != uses; ++use) {
          views.cores[use].take_from(room[use]);
          views.advances[use] = room[use].advance;
        }
        if constexpr (Walk::deals && uses != 0 && (is_numeric<Items> && ...)) {
          if (is_dealt(places, chunk, views)) {
            run_dealt(places, chunk, views, states...);
            continue;
          }
        }
      }
      run(places, chunk, views, states...);
    }
  }

 private:
  struct chunk_views {
    const corbel_view* whole;
    std::array<view_core<rank>, uses> cores;
    std::array<std::int64_t, uses> advances;
  };

  // A function of its own, since a call beside the loop would push the body's constants out of their registers.
  template <std::size_t... Place, class... States>
  [[gnu::noinline]] void run(std::index_sequence<Place...> /*all*/, const corbel_chunk& chunk,
                             [[maybe_unused]] const chunk_views& views, States&... states) const {
    near_copy<Body> own = body_;
    Walk::run(chunk, own, for_chunk<Items, slots_among<Items...>(Place)>(states, views)...);
  }

  // Whether the chunk has one index of each period, and every array has those elements side by side.
  template <std::size_t... Place>
  static bool is_dealt(std::index_sequence<Place...> /*all*/, const corbel_chunk& chunk,
                       const chunk_views& views) noexcept {
    const auto is_packed = [&]<class Item>(const Item* /*type*/, [[maybe_unused]] std::size_t use) {
      if constexpr (is_view_slot<Item>) {
        const index_t bytes = sizeof(typename Item::element);
        const index_t advance = views.advances[use];
        return views.whole[use].strides[rank - 1] == bytes && advance % bytes == 0 &&
               advance / bytes == 1 - chunk.period;
      }
      return true;
    };
    return chunk.period > 1 && chunk.indices[rank - 1].last - chunk.indices[rank - 1].first == 1 &&
           (is_packed(static_cast<const Items*>(nullptr), slots_among<Items...>(Place)) && ...);
  }

  // Flattened, so that `run` remains the body's only caller, and has it inlined whatever its size.
  template <std::size_t... Place, class... States>
  [[gnu::noinline, gnu::flatten]] void run_dealt(std::index_sequence<Place...> /*all*/, const corbel_chunk& chunk,
                                                 const chunk_views& views, States&... states) const {
    near_copy<Body> own = body_;
    Walk::run_dealt(chunk, own, for_chunk<Items, slots_among<Items...>(Place)>(states, views)...);
  }

  // From a task's state to what it holds for a chunk.
  template <class Item, std::size_t Use, class State>
  [[gnu::always_inline]] static decltype(auto) for_chunk(State& state, const chunk_views& views) noexcept {
    if constexpr (is_view_slot<Item>) {
      moving_view<typename Item::view> held{{views.whole[Use], state.array, state.site}, views.advances[Use]};
      held.read_from(views.cores[Use]);
      return held;
    } else if constexpr ((std::is_const_v<State> ||
                          (is_reduction<Item> && std::is_trivially_copy_assignable_v<State>)) &&
                         !std::is_reference_v<near_copy<State>>) {
      return in_registers<State>(state);
    } else {
      return (state);
    }
  }

  const corbel_share* share_;  // null if it is `whole_`
  box<rank> whole_{};
  std::array<view_core<rank>, uses> cores_{};
  near_copy<Body> body_;
  const corbel_view* views_;
};

// For chunks that share no state.
inline void run_scheduled(const corbel_loop& loop, corbel_chunk_fn run, void* context, site where) {
  if (loop.schedule == CORBEL_SCHEDULE_AUTO) {
    return check(corbel_forall(loop.first, loop.last, run, context, where.handle()));
  }
  std::pair call{run, context};
  const auto run_part = [](void* pointer, int /*part*/, corbel_chunks* chunks) {
    const auto [body, its_context] = *static_cast<decltype(call)*>(pointer);
    corbel_status status = CORBEL_OK;
    for (range chunk; status == CORBEL_OK && corbel_next_chunk(chunks, &chunk.first, &chunk.last) != 0;) {
      status = body(its_context, chunk.first, chunk.last);
    }
    return status;
  };
  check(corbel_forall_parts(&loop, run_part, &call, where.handle()));
}

// `items` are those of a local loop, with a slot for each of the share's uses.
template <class Walk, class Body, class... Items>
void run_share(const corbel_share* share, schedule how, const Body& body, site where, const Items&... items) {
  using walker = share_walker<Walk, Body, Items...>;
  const corbel_loop loop = detail::loop_over(how, {0, corbel_share_size(share)});
  typename walker::view_list room;
  if constexpr ((is_view_slot<Items> && ...)) {
    struct alignas(64) frame {
      walker walk;
      std::tuple<const Items&...> slots;
    } shared{{share, loop.last, body, room}, {items...}};
    const corbel_chunk_fn run = [](void* context, index_t first, index_t last) {
      const auto& own = *static_cast<const frame*>(context);
      return invoke_body(
          [&] { std::apply([&](const auto&... slots) { own.walk(first, last, slots...); }, own.slots); });
    };
    detail::run_scheduled(loop, run, &shared, where);
  } else {
    const int parts = corbel_loop_parts(&loop);
    using keepers = std::tuple<typename Walk::template keeper<Items>...>;
    struct alignas(64) frame {
      walker walk;
      keepers kept;
    } shared{{share, loop.last, body, room}, keepers{typename Walk::template keeper<Items>(items, parts)...}};
    const auto run = [](void* context, int part, corbel_chunks* chunks) {
      auto& own = *static_cast<frame*>(context);
      return invoke_body([&] {
        detail::with_states<0>(own.kept, part, [&](auto&... states) {
          for (range chunk; corbel_next_chunk(chunks, &chunk.first, &chunk.last) != 0;) {
            own.walk(chunk.first, chunk.last, states...);
          }
        });
      });
    };
    check(corbel_forall_parts(&loop, run, &shared, where.handle()));
    std::apply([](auto&... each) { (each.conclude(), ...); }, shared.kept);
  }
}

// A walk that deals the share out to others than the workers alone.
template <class Walk, class Body, class... Items>
  requires Walk::splits
void run_share(const corbel_share* share, schedule /*how*/, const Body& body, site where, const Items&... items) {
  Walk::split(share, body, where, items...);
}

// Turns a body of a point into one of R indices, for code that works at any rank.
template <std::size_t R, class Body, class = std::make_index_sequence<R>>
struct of_point;
template <std::size_t R, class Body, std::size_t... D>
struct of_point<R, Body, std::index_sequence<D...>> {
  template <std::size_t>
  using index = index_t;

  std::remove_const_t<Body> body;  // Clang finds no const member plain

  template <class... Rest>
  [[gnu::always_inline]] void operator()(index<D>... indices, Rest&... rest) const {
    body(point<R>{indices...}, rest...);
  }
};

template <class Ref, int Intent>
class loop_item<array_use<Ref, Intent>> {
  static_assert(Intent == 0,
                "corbel: in, out and inout belong to a loop over a domain. Loop over the array's domain(), or capture "
                "r.local(intent).");
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
