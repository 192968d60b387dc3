// Running a kernel over a chunk: its specialised code if that is ready, and otherwise the walk of an ordinary loop. The
// two visit the indices in one order, and add to the same accumulators, so a loop may change over at any chunk.
#pragma once

#include <corbel/abi/kernel.h>

#include <corbel/detail/kernel_items.hpp>
#include <corbel/detail/share_walk.hpp>
#include <corbel/detail/walk.hpp>
#include <cstddef>
#include <cstdint>
#include <tuple>

// GCC fuses a multiply and an add wherever it sees fit, and only a whole function can be told not to.
#if !defined(__clang__) && defined(__FP_FAST_FMA) && !defined(__ASSOCIATIVE_MATH__)
#define CORBEL_GENERAL_VERSION [[gnu::noinline, gnu::flatten, gnu::optimize("fp-contract=off")]]
#else
#define CORBEL_GENERAL_VERSION [[gnu::always_inline]]
#endif

namespace corbel {
inline namespace v1 {
namespace detail {

template <class Kernel, std::size_t R, class... Arguments>
[[gnu::cold, gnu::noinline]] corbel_kernel create_kernel() {
  constexpr std::array<corbel_kernel_item, sizeof...(Arguments)> items{Arguments::description...};
  corbel_kernel_source source = Kernel::source();
  source.rank = static_cast<int>(R);
  source.items = items.data();
  source.item_count = items.size();
  for (const corbel_kernel_item& each : items) {
    const bool is_view = each.role == CORBEL_KERNEL_VIEW || each.role == CORBEL_KERNEL_STRIDED_VIEW;
    if (is_view && CORBEL_CHECK_VIEWS) source.flags |= CORBEL_KERNEL_CHECKED;
  }
  corbel_kernel made = nullptr;
  check(corbel_kernel_create(&made, &source));
  return made;
}

// A kernel with the arguments of one loop.
template <class Kernel, std::size_t R, class... Arguments>
class kernel_call {
 public:
  // False if the general version must run. `held` is what the task has for each item.
  template <class... Held>
  [[gnu::always_inline]] static bool run(const corbel_chunk& chunk, bool dealt, Held&... held) {
    return run_with(chunk, dealt, Arguments(held)...);
  }

 private:
  [[gnu::always_inline]] static bool run_with(const corbel_chunk& chunk, bool dealt, Arguments&&... given) {
    const std::array<void*, sizeof...(Arguments) + 1> addresses{given.address()...};
    // NOLINTNEXTLINE(misc-misplaced-const): the handle is what is constant
    static const corbel_kernel handle = detail::create_kernel<Kernel, R, Arguments...>();
    const corbel_kernel_code code = corbel_kernel_find(handle, &chunk, addresses.data(), dealt ? 1 : 0);
    if (code == nullptr) return false;
    code(&chunk, addresses.data());
    (write_back(given), ...);
    return true;
  }

  template <class Argument>
  [[gnu::always_inline]] static void write_back([[maybe_unused]] Argument& given) noexcept {
    if constexpr (requires { given.write_back(); }) given.write_back();
  }
};

// All that a kernel can do with a view, in either version.
template <class View>
class kernel_view {
 public:
  [[gnu::always_inline]] explicit kernel_view(const View& whole) noexcept : view_(whole) {}

  [[gnu::always_inline]] auto& operator()(std::integral auto... indices) const { return view_(indices...); }

 private:
  View view_;
};

template <class Item>
[[gnu::always_inline]] inline Item&& for_kernel(Item&& item) noexcept {
  return std::forward<Item>(item);
}
template <class T, std::size_t R, bool Strided>
// NOLINTNEXTLINE(readability-const-return-type): so that a parameter may be `auto&`
[[gnu::always_inline]] inline const kernel_view<local_view<T, R, Strided>> for_kernel(
    const local_view<T, R, Strided>& view) noexcept {
  return kernel_view(view);
}

template <class Kernel>
struct general_body {
  template <class... Given>
  [[gnu::always_inline]] void operator()(Given&&... given) const {
    static_assert(std::is_invocable_v<const Kernel&, decltype(detail::for_kernel(std::forward<Given>(given)))...>,
                  "corbel: a kernel must take one index for each dimension, and then one argument for each item of "
                  "corbel::with(...). Declare a view as auto.");
    Kernel()(detail::for_kernel(std::forward<Given>(given))...);
  }
};

// A view without its bounds, which a kernel cannot ask for, and a worker would have to fetch from the loop's caller.
template <class View>
class view_address;
template <class T, std::size_t R, bool Strided>
class view_address<local_view<T, R, Strided>> {
  using view = local_view<T, R, Strided>;

 public:
  [[gnu::always_inline]] explicit view_address(const view& whole) noexcept {
    corbel_view needed{};
    view_argument<view>::copy_address(whole, needed);
    base_ = needed.base;
    for (std::size_t d = 0; d < strides_.size(); ++d) strides_[d] = needed.strides[d];
  }

  [[gnu::always_inline]] [[nodiscard]] view get() const noexcept {
    corbel_view needed{};
    needed.base = base_;
    for (std::size_t d = 0; d < strides_.size(); ++d) needed.strides[d] = strides_[d];
    return view(needed, {}, nullptr);
  }

 private:
  void* base_;
  [[no_unique_address]] std::array<std::int64_t, Strided ? R : R - 1> strides_;
};

template <class View>
class loop_item<view_address<View>> {
 public:
  using state = const View;
  loop_item(const view_address<View>& given, int /*parts*/) noexcept : address_(given) {}
  [[nodiscard]] View start() const noexcept { return address_.get(); }
  void finish(state& /*seen*/, int /*part*/) noexcept {}
  void conclude() noexcept {}

 private:
  view_address<View> address_;
};

// What a local loop keeps for an item.
template <class Item>
const Item& for_local_kernel(const Item& item) noexcept {
  return item;  // NOLINT(bugprone-return-const-ref-from-parameter): never a temporary
}
#if !CORBEL_CHECK_VIEWS
template <class T, std::size_t R, bool Strided>
auto for_local_kernel(const local_view<T, R, Strided>& view) noexcept {
  return view_address<local_view<T, R, Strided>>(view);
}
#endif
template <class Item>
using local_keeper = loop_item<std::remove_cvref_t<decltype(detail::for_local_kernel(std::declval<const Item&>()))>>;

// A function's own copy of what its caller holds for a chunk, where that can then stay in registers.
template <class State>
[[gnu::always_inline]] inline State& held_again(State& state) noexcept {
  return state;  // NOLINT(bugprone-return-const-ref-from-parameter): never a temporary
}
template <class View>
[[gnu::always_inline]] inline moving_view<View> held_again(moving_view<View>& held) noexcept {
  if constexpr (CORBEL_CHECK_VIEWS) return held;
  return {view_address<View>(held.view).get(), held.advance};
}
template <class State>
[[gnu::always_inline]] inline in_registers<State> held_again(in_registers<State>& held) noexcept {
  return in_registers<State>(held.get());
}

// As by_points, for a loop over a domain with these items.
template <std::size_t R, class... Items>
struct by_kernel : by_points<R> {
  template <class Kernel, class... Held>
  [[gnu::always_inline]] static void run(const corbel_chunk& chunk, const Kernel& /*body*/, Held&&... held) {
    if (!call<Kernel>::run(chunk, false, held...)) general<Kernel, false>(chunk, detail::held_again(held)...);
  }

  template <class Kernel, class... Held>
  [[gnu::always_inline]] static void run_dealt(const corbel_chunk& chunk, const Kernel& /*body*/, Held&&... held) {
    if (!call<Kernel>::run(chunk, true, held...)) general<Kernel, true>(chunk, detail::held_again(held)...);
  }

 private:
  template <class Kernel>
  using call = kernel_call<Kernel, R, typename argument_for<std::remove_cvref_t<Items>, true>::type...>;

  template <class Kernel, bool Dealt, class... Held>
  CORBEL_GENERAL_VERSION static void general(const corbel_chunk& chunk, Held&&... held) {
    if constexpr (Dealt) {
      by_points<R>::run_dealt(chunk, general_body<Kernel>(), detail::held_again(held)...);
    } else {
      by_points<R>::run(chunk, general_body<Kernel>(), detail::held_again(held)...);
    }
  }
};

// Each `take_chunk` takes one off the front of the positions, as `walk_of` numbers them.
[[gnu::always_inline]] inline void take_chunk(range /*indices*/, corbel_range& positions,
                                              corbel_chunk& chunk) noexcept {
  chunk.indices[0] = positions;
  chunk.repeats = 1;
  chunk.period = 0;
  positions.first = positions.last;
}

template <std::size_t R>
[[gnu::always_inline]] inline void take_chunk(const box<R>& indices, corbel_range& positions,
                                              corbel_chunk& chunk) noexcept {
  detail::take_from_box(indices, positions, chunk);
}

// The rest of a row, as one index and its repeats. The arithmetic is unsigned, so no bound can overflow it.
template <std::size_t R>
void take_chunk(const strided<R>& indices, corbel_range& positions, corbel_chunk& chunk) noexcept {
  auto rest = static_cast<std::uint64_t>(positions.first);
  for (std::size_t d = R; d-- > 0;) {
    const auto first = static_cast<std::uint64_t>(indices.bounds[d].first);
    const auto step = static_cast<std::uint64_t>(indices.steps[d]);
    const std::uint64_t count = (static_cast<std::uint64_t>(indices.bounds[d].last) - first - 1) / step + 1;
    const auto index = static_cast<index_t>(first + rest % count * step);
    chunk.indices[d] = {index, index + 1};
    if (d == R - 1) {
      chunk.repeats = std::min(static_cast<index_t>(count - rest % count), positions.last - positions.first);
    }
    rest /= count;
  }
  chunk.period = indices.steps[R - 1];
  positions.first += chunk.repeats;
}

template <class Indices>
inline constexpr std::size_t rank_of_set = 1;
template <template <std::size_t> class Set, std::size_t R>
inline constexpr std::size_t rank_of_set<Set<R>> = R;

// As each_point, for a local loop with these items.
template <class Indices, class Kernel, class... Items>
struct each_kernel_chunk {
  using walk = decltype(detail::walk_of(std::declval<const Indices&>()));

  Indices indices;
  walk points;

  template <class... States>
  [[gnu::always_inline]] void operator()(index_t first, index_t last, States&... states) const {
    using call =
        kernel_call<Kernel, rank_of_set<Indices>, typename argument_for<std::remove_cvref_t<Items>, false>::type...>;
    corbel_chunk chunk;
    for (corbel_range left{first, last}; left.first < left.last;) {
      const index_t next = left.first;
      detail::take_chunk(indices, left, chunk);
      if (!call::run(chunk, false, states...)) return general(next, last, in_registers<States>(states)...);
    }
  }

 private:
  template <class... Held>
  CORBEL_GENERAL_VERSION void general(index_t first, index_t last, Held&&... held) const {
    visit(first, last, detail::held_again(held)...);
  }

  template <class... Held>
  [[gnu::always_inline]] void visit(index_t first, index_t last, Held&&... held) const {
    points.visit(first, last,
                 [&](auto... at) { general_body<Kernel>()(index_t{at}..., detail::for_body(held, 0)...); });
  }
};

// As run_chunks, but all that a worker reads starts a cache line of its own: fetching those is most of a short loop.
template <class Kernel, class Indices, class... Items>
void run_local_kernel(const Indices& indices, schedule how, site where, const Items&... items) {
  const auto points = detail::walk_of(indices);
  const corbel_loop loop = detail::loop_over(how, points.positions());
  [[maybe_unused]] const int parts = corbel_loop_parts(&loop);
  using keepers = std::tuple<local_keeper<Items>...>;
  struct alignas(64) frame {
    keepers kept;
    each_kernel_chunk<Indices, Kernel, Items...> each;
  } shared{keepers{local_keeper<Items>(detail::for_local_kernel(items), parts)...}, {indices, points}};
  const auto run = [](void* context, int part, corbel_chunks* chunks) {
    auto& own = *static_cast<frame*>(context);
    return invoke_body([&] {
      detail::with_states<0>(own.kept, part, [&](auto&... states) {
        for (range chunk; corbel_next_chunk(chunks, &chunk.first, &chunk.last) != 0;)
          own.each(chunk.first, chunk.last, states...);
      });
    });
  };
  check(corbel_forall_parts(&loop, run, &shared, where.handle()));
  std::apply([](auto&... each) { (each.conclude(), ...); }, shared.kept);
}

}  // namespace detail
}  // namespace v1
}  // namespace corbel

#undef CORBEL_GENERAL_VERSION
