// Parallel loops on this locale. Bodies may capture anything, and are called as const.
#pragma once

#include <corbel/abi/loop.h>

#include <corbel/detail/walk.hpp>
#include <corbel/error.hpp>
#include <corbel/loop_state.hpp>
#include <corbel/range.hpp>
#include <corbel/site.hpp>
#include <corbel/with.hpp>
#include <tuple>
#include <type_traits>

namespace corbel {
inline namespace v1 {

class schedule;

namespace detail {
inline corbel_loop loop_over(schedule how, range positions) noexcept;
}  // namespace detail

// How a loop is cut; <corbel/abi/loop.h> describes each. `grain` is the fewest iterations that are worth a chunk.
class schedule {
 public:
  constexpr schedule() noexcept = default;
  friend constexpr schedule static_schedule(index_t grain) noexcept;
  friend constexpr schedule dynamic_schedule(index_t grain) noexcept;
  friend constexpr schedule guided_schedule(index_t grain) noexcept;

 private:
  friend corbel_loop detail::loop_over(schedule how, range positions) noexcept;

  constexpr schedule(int kind, index_t grain) noexcept : kind_(kind), grain_(grain) {}

  int kind_ = CORBEL_SCHEDULE_AUTO;
  index_t grain_ = 0;
};

constexpr schedule static_schedule(index_t grain = 0) noexcept { return {CORBEL_SCHEDULE_STATIC, grain}; }
constexpr schedule dynamic_schedule(index_t grain = 0) noexcept { return {CORBEL_SCHEDULE_DYNAMIC, grain}; }
constexpr schedule guided_schedule(index_t grain = 0) noexcept { return {CORBEL_SCHEDULE_GUIDED, grain}; }

// Ends the innermost loop early and without an error: chunks that have not started are skipped, and `cancelled()`
// turns true for those that have. In a task of a `sync` or a `coforall`, it only does the latter.
inline void cancel() { detail::check(corbel_cancel()); }

// Whether this task's loop, or one around it, was cancelled or has thrown. Cheap enough to poll in a long body.
inline bool cancelled() noexcept { return corbel_cancelled() != 0; }

namespace detail {

inline corbel_loop loop_over(schedule how, range positions) noexcept {
  return {sizeof(corbel_loop), positions.first, positions.last, how.grain_, how.kind_};
}

// Runs `part_body(part, chunks)` for each part of the loop.
template <class PartBody>
void run_parts(const corbel_loop& loop, const PartBody& part_body, site where) {
  const auto run = [](void* context, int part, corbel_chunks* chunks) {
    return invoke_body([&] { (*static_cast<const PartBody*>(context))(part, chunks); });
  };
  check(corbel_forall_parts(&loop, run, const_cast<PartBody*>(&part_body), where.handle()));
}

// Makes the items' states one after another as local variables, and calls `use` with all of them.
template <std::size_t Next, class Items, class Use, class... States>
[[gnu::always_inline]] inline void with_states(Items& items, int part, const Use& use, States&... states) {
  if constexpr (Next == std::tuple_size_v<Items>) {
    use(states...);
  } else {
    auto& item = std::get<Next>(items);
    typename std::remove_reference_t<decltype(item)>::state state = item.start();
    detail::with_states<Next + 1>(items, part, use, states..., state);
    item.finish(state, part);
  }
}

// Calls `chunk_body(first, last, states...)` for each chunk.
template <class ChunkBody, class... Given>
void run_chunks(const corbel_loop& loop, const std::tuple<Given...>& given, const ChunkBody& chunk_body, site where) {
  [[maybe_unused]] const int parts = corbel_loop_parts(&loop);
  auto items = std::apply(
      [&](const auto&... each) { return std::tuple<loop_item<std::remove_cvref_t<Given>>...>{{each, parts}...}; },
      given);
  detail::run_parts(
      loop,
      [&](int part, corbel_chunks* chunks) {
        detail::with_states<0>(items, part, [&](auto&... states) {
          for (range chunk; corbel_next_chunk(chunks, &chunk.first, &chunk.last) != 0;) {
            chunk_body(chunk.first, chunk.last, states...);
          }
        });
      },
      where);
  std::apply([](auto&... each) { (each.conclude(), ...); }, items);
}

template <class ChunkBody>
void run_plain_chunks(range positions, const ChunkBody& chunk_body, site where) {
  const corbel_chunk_fn run = [](void* context, index_t first, index_t last) {
    return invoke_body([&] { (*static_cast<const ChunkBody*>(context))(first, last); });
  };
  check(corbel_forall(positions.first, positions.last, run, const_cast<ChunkBody*>(&chunk_body), where.handle()));
}

// Turns a body for one point into a body for a chunk.
template <class Walk, class Body>
struct each_point {
  Walk walk;
  near_copy<Body> body;

  template <class... States>
  [[gnu::always_inline]] void operator()(index_t first, index_t last, States&... states) const {
    near_copy<Body> own = body;
    walk.visit(first, last, [&](auto... indices) { own(indices..., states...); });
  }
};

template <class Walk, class Body>
each_point<Walk, Body> for_points(const Walk& walk, const Body& body) {
  return {walk, body};
}

}  // namespace detail

// Runs `body(i)` for each i below `count`, each in a task of its own, so they may wait for each other. When all have
// ended it throws the first exception.
template <class Body>
void coforall(std::integral auto count, Body body, site where = std::source_location::current()) {
  const auto run = [](void* context, index_t index) {
    return detail::invoke_body([&] { (*static_cast<const Body*>(context))(index_t{index}); });
  };
  detail::check(corbel_coforall(static_cast<index_t>(count), run, static_cast<void*>(&body), where.handle()));
}

// Runs `body(i, ...)` for each point of a range, a box or a strided one. The indices are followed by what `with` lists.
// Iterations must not wait for each other. An exception skips the chunks that have not started, and is thrown when
// the others have ended.
template <detail::index_set Indices, class... Items, class Body>
void forall(const Indices& indices, schedule how, const detail::arguments<Items...>& given, Body body,
            site where = std::source_location::current()) {
  const auto walk = detail::walk_of(indices);
  detail::run_chunks(detail::loop_over(how, walk.positions()), given.items, detail::for_points(walk, body), where);
}

template <detail::index_set Indices, class... Items, class Body>
void forall(const Indices& indices, const detail::arguments<Items...>& given, Body body,
            site where = std::source_location::current()) {
  corbel::forall(indices, schedule(), given, std::move(body), where);
}

template <detail::index_set Indices, class Body>
void forall(const Indices& indices, schedule how, Body body, site where = std::source_location::current()) {
  corbel::forall(indices, how, with(), std::move(body), where);
}

template <detail::index_set Indices, class Body>
void forall(const Indices& indices, Body body, site where = std::source_location::current()) {
  const auto walk = detail::walk_of(indices);
  detail::run_plain_chunks(walk.positions(), detail::for_points(walk, body), where);
}

// As `forall`, but `body(chunk, ...)` is given a whole range at a time, which is never empty.
template <class... Items, class Body>
void forall_chunks(range indices, schedule how, const detail::arguments<Items...>& given, Body body,
                   site where = std::source_location::current()) {
  const auto chunk_body = [&](index_t first, index_t last, auto&... states) {
    std::as_const(body)(range{first, last}, states...);
  };
  detail::run_chunks(detail::loop_over(how, indices), given.items, chunk_body, where);
}

template <class... Items, class Body>
void forall_chunks(range indices, const detail::arguments<Items...>& given, Body body,
                   site where = std::source_location::current()) {
  corbel::forall_chunks(indices, schedule(), given, std::move(body), where);
}

template <class Body>
void forall_chunks(range indices, schedule how, Body body, site where = std::source_location::current()) {
  corbel::forall_chunks(indices, how, with(), std::move(body), where);
}

template <class Body>
void forall_chunks(range indices, Body body, site where = std::source_location::current()) {
  detail::run_plain_chunks(
      indices, [&](index_t first, index_t last) { std::as_const(body)(range{first, last}); }, where);
}

}  // namespace v1
}  // namespace corbel
