// Running a body over one chunk of a loop over a domain: index by index, or a box at a time.
#pragma once

#include <corbel/abi/array_loop.h>

#include <algorithm>
#include <corbel/detail/accumulator_check.hpp>
#include <corbel/detail/lane_sum.hpp>
#include <corbel/local_view.hpp>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace corbel {
inline namespace v1 {
namespace detail {

// All of a view that an access reads: its strides in bytes, with its base in place of the last.
template <std::size_t R>
struct view_core {
  std::array<std::int64_t, R> words;

  [[gnu::always_inline]] void take_from(const corbel_view& view) noexcept {
    for (std::size_t d = 0; d + 1 < R; ++d) words[d] = view.strides[d];
    words[R - 1] = reinterpret_cast<std::intptr_t>(view.base);
  }
};

template <class View>
struct moving_view {
  View view;
  std::int64_t advance;

  // A body that only accesses elements then reads nothing of what `view` was made from.
  template <std::size_t R>
  [[gnu::always_inline]] void read_from(const view_core<R>& core) noexcept {
    for (std::size_t d = 0; d + 1 < R; ++d) {
      view.strides_[d] = core.words[d] / static_cast<index_t>(sizeof *view.base_);
    }
    view.base_ = reinterpret_cast<decltype(view.base_)>(core.words[R - 1]);
  }

  [[gnu::always_inline]] void move_on(index_t period) noexcept { view.move_on(advance, period); }

  // As seen from index `at`, which is `repeat` periods after `first`. The compiler can tell that an access at `at`
  // moves on by one element for each repeat.
  [[gnu::always_inline]] View dealt(index_t first, index_t repeat, index_t at) const noexcept {
    View moved = view;
    moved.base_ +=
        static_cast<std::ptrdiff_t>(static_cast<std::uint64_t>(first + repeat) - static_cast<std::uint64_t>(at));
    moved.indices_.ranges.back() = {at, at + 1};
    return moved;
  }
};

// A copy of a value or an accumulator for the length of a chunk, which no store through a view can change.
template <class State>
class in_registers {
 public:
  [[gnu::always_inline]] explicit in_registers(State& home) noexcept : copy_(home), home_(home) {}
  in_registers(const in_registers&) = delete;
  in_registers& operator=(const in_registers&) = delete;
  [[gnu::always_inline]] ~in_registers() {
    if constexpr (!std::is_const_v<State>) home_ = copy_;
  }

  [[gnu::always_inline]] State& get() noexcept { return copy_; }

 private:
  State copy_;
  State& home_;
};

// From what a task holds for a chunk to what the body is given.
template <class State>
[[gnu::always_inline]] inline State& for_body(State& state, index_t /*lane*/) noexcept {
  return state;  // NOLINT(bugprone-return-const-ref-from-parameter): never a temporary
}
template <class View>
[[gnu::always_inline]] inline const View& for_body(moving_view<View>& held, index_t /*lane*/) noexcept {
  return held.view;
}
template <class State>
[[gnu::always_inline]] inline State& for_body(in_registers<State>& held, index_t /*lane*/) noexcept {
  return held.get();
}
template <class T>
[[gnu::always_inline]] inline T& for_body(lanes<T>& held, index_t lane) noexcept {
  return held.sums[static_cast<std::size_t>(lane)];
}

template <class State>
[[gnu::always_inline]] inline decltype(auto) for_dealt(State& state, index_t lane, index_t /*first*/,
                                                       index_t /*repeat*/, index_t /*at*/) noexcept {
  return detail::for_body(state, lane);
}
template <class View>
// NOLINTNEXTLINE(readability-const-return-type): the body gets the same type as from `for_body`
[[gnu::always_inline]] inline const View for_dealt(moving_view<View>& held, index_t /*lane*/, index_t first,
                                                   index_t repeat, index_t at) noexcept {
  return held.dealt(first, repeat, at);
}

template <class State>
[[gnu::always_inline]] inline void to_next_repeat(State& /*state*/, index_t /*period*/) noexcept {}
template <class View>
[[gnu::always_inline]] inline void to_next_repeat(moving_view<View>& held, index_t period) noexcept {
  held.move_on(period);
}

// Iterations are independent, except through what a task keeps for itself in memory.
template <class State>
inline constexpr bool may_link_iterations = !std::is_const_v<State> && !std::is_arithmetic_v<State>;
template <class View>
inline constexpr bool may_link_iterations<moving_view<View>> = false;
template <class State>
inline constexpr bool may_link_iterations<in_registers<State>> = may_link_iterations<State>;
template <class T>
inline constexpr bool may_link_iterations<lanes<T>> = false;

template <class State>
inline constexpr bool has_lanes = false;
template <class T>
inline constexpr bool has_lanes<lanes<T>> = true;

// The body is called in one place, so that it is inlined whatever its size.
template <std::size_t R>
struct by_points {
  static constexpr std::size_t rank = R;
  static constexpr bool deals = true;
  using leading = index_arguments<R>;
  template <class Item>
  using keeper = typename with_lanes<Item>::type;

  template <class Body, class... Held>
  [[gnu::always_inline]] static void run(const corbel_chunk& chunk, const Body& body, Held&&... held) {
    const box<R> indices = box_from<R>(chunk.indices);
    rows(std::index_sequence<>{}, indices, point<R>{}, chunk.repeats, chunk.period, body, held...);
  }

  // For a chunk that has one index of each period, whose elements stand side by side: one loop over the repeats.
  template <class Body, class... Held>
  [[gnu::always_inline]] static void run_dealt(const corbel_chunk& chunk, const Body& body, Held&&... held) {
    const box<R> indices = box_from<R>(chunk.indices);
    constexpr index_t most = (has_lanes<std::remove_reference_t<Held>> || ...) ? index_t{sum_lanes} : INT64_MAX;
    for (index_t next = 0, count = 0, repeats = chunk.repeats, period = chunk.period; next < repeats; next += count) {
      count = std::min(repeats - next, most);
      dealt_row(std::make_index_sequence<R - 1>{}, indices, {next, next + count}, period, body, held...);
    }
  }

 private:
  template <std::size_t... Outer, class Body, class... Held>
  [[gnu::always_inline]] static void dealt_row(std::index_sequence<Outer...> /*all*/, const box<R>& indices,
                                               range repeats, index_t period, const Body& body, Held&... held) {
    const index_t first = indices[R - 1].first;
    const index_t end = repeats.last;
    const auto call = [&](index_t i, auto&&... given) __attribute__((always_inline)) {
      body(index_t{indices[Outer].first}..., index_t{i}, given...);
    };
#if !defined(__clang__)
#pragma GCC ivdep
#endif
    for (index_t repeat = repeats.first; repeat < end; ++repeat) {
      const index_t i = first + repeat * period;
      call(i, detail::for_dealt(held, repeat - repeats.first, first, repeat, i)...);
    }
  }

  template <std::size_t... Outer, class Body, class... Held>
  [[gnu::always_inline]] static void rows(std::index_sequence<Outer...> outer, const box<R>& indices, point<R> at,
                                          index_t repeats, index_t period, const Body& body, Held&... held) {
    constexpr std::size_t d = sizeof...(Outer);
    if constexpr (d + 1 < R) {
      for (index_t i = indices[d].first; i < indices[d].last; ++i) {
        at[d] = i;
        rows(std::make_index_sequence<d + 1>{}, indices, at, repeats, period, body, held...);
      }
    } else {
      for (index_t first = indices[d].first, last = indices[d].last;; first += period, last += period) {
        if constexpr ((has_lanes<Held> || ...)) {
          for (index_t next = first, count = 0; next < last; next += count) {
            const auto lane = static_cast<index_t>(static_cast<std::size_t>(next) % sum_lanes);
            count = std::min(last - next, static_cast<index_t>(sum_lanes) - lane);
            row(outer, at, next, next + count, next - lane, body, held...);
          }
        } else {
          row(outer, at, first, last, first, body, held...);
        }
        if (--repeats == 0) [[likely]]
          break;
        (detail::to_next_repeat(held, period), ...);
      }
    }
  }

  // `origin` is the index that has the first lane.
  template <std::size_t... Outer, class Body, class... Held>
  [[gnu::always_inline]] static void row(std::index_sequence<Outer...> /*set*/, [[maybe_unused]] const point<R>& at,
                                         index_t first, index_t last, [[maybe_unused]] index_t origin, const Body& body,
                                         Held&... held) {
    static_assert(std::is_invocable_v<const Body&, decltype(index_t{at[Outer]})..., index_t,
                                      decltype(detail::for_body(held, 0))...>,
                  "corbel: the body must take one index for each dimension, and then one argument for each item of "
                  "corbel::with(...). It must not be mutable.");
    if constexpr ((may_link_iterations<Held> || ...)) {  // NOLINT(bugprone-branch-clone): the pragma differs
      for (index_t i = first; i < last; ++i) {
        body(index_t{at[Outer]}..., index_t{i}, detail::for_body(held, i - origin)...);
      }
    } else if constexpr (sizeof...(Held) == 1) {
      // Such a body tends to be so short that the loop's own branch counts, most of all beside a busy hyperthread.
#if !defined(__clang__)
#pragma GCC ivdep
#pragma GCC unroll 4
#endif
      for (index_t i = first; i < last; ++i) {
        body(index_t{at[Outer]}..., index_t{i}, detail::for_body(held, i - origin)...);
      }
    } else {
#if !defined(__clang__)
#pragma GCC ivdep
#endif
      for (index_t i = first; i < last; ++i) {
        body(index_t{at[Outer]}..., index_t{i}, detail::for_body(held, i - origin)...);
      }
    }
  }
};

template <std::size_t R>
struct by_boxes {
  static constexpr std::size_t rank = R;
  static constexpr bool deals = false;
  using leading = std::tuple<dense<R>>;
  template <class Item>
  using keeper = loop_item<Item>;

  template <class Body, class... Held>
  static void run(const corbel_chunk& chunk, const Body& body, Held&&... held) {
    box<R> indices = box_from<R>(chunk.indices);
    for (index_t repeats = chunk.repeats;;) {
      body(detail::dense_of(indices), detail::for_body(held, 0)...);
      if (--repeats == 0) break;
      indices.ranges[R - 1] = {indices[R - 1].first + chunk.period, indices[R - 1].last + chunk.period};
      (detail::to_next_repeat(held, chunk.period), ...);
    }
  }
};

}  // namespace detail
}  // namespace v1
}  // namespace corbel
