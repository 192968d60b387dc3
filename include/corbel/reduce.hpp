// Reductions and scans on this locale. `op` must be associative, and need not be commutative. With the same workers,
// the result has the same bits on every run.
#pragma once

#include <corbel/loop.hpp>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

namespace corbel {
inline namespace v1 {

// `initial`, folded with `term(i, ...)` for each point in order. `initial` is used once, so it need not be an identity.
template <detail::index_set Indices, class Op, class T, class Term>
[[nodiscard]] T reduce(const Indices& indices, Op op, T initial, Term term,
                       site where = std::source_location::current()) {
  const auto walk = detail::walk_of(indices);
  const corbel_loop loop = detail::loop_over(schedule(), walk.positions());
  std::vector<std::optional<T>> partials(static_cast<std::size_t>(corbel_loop_parts(&loop)));
  detail::run_parts(
      loop,
      [&](int part, corbel_chunks* chunks) {
        range chunk;
        if (corbel_next_chunk(chunks, &chunk.first, &chunk.last) == 0) return;
        std::optional<T>& partial = partials[static_cast<std::size_t>(part)];
        walk.visit(chunk.first, chunk.first + 1,
                   [&](auto... at) { partial.emplace(static_cast<T>(std::as_const(term)(at...))); });
        T own = std::move(*partial);
        walk.visit(chunk.first + 1, chunk.last, [&](auto... at) {
          own = static_cast<T>(std::as_const(op)(std::move(own), static_cast<T>(std::as_const(term)(at...))));
        });
        partial.emplace(std::move(own));
      },
      where);
  for (std::optional<T>& partial : partials) {
    if (partial) initial = static_cast<T>(op(std::move(initial), std::move(*partial)));
  }
  return initial;
}

// An inclusive scan: calls `store(i, x)`, where x is `initial` folded with every term up to and with `term(i)`, and
// returns the fold of all. `term(i)` is called up to twice, and before `store(i, x)`, so a scan may work in place.
template <class Op, class T, class Term, class Store>
T scan(range indices, Op op, T initial, Term term, Store store, site where = std::source_location::current()) {
  const corbel_loop loop = detail::loop_over(schedule(), indices);
  const auto parts = static_cast<std::size_t>(corbel_loop_parts(&loop));
  const auto fold = [&](T so_far, index_t i) {
    return static_cast<T>(std::as_const(op)(std::move(so_far), static_cast<T>(std::as_const(term)(i))));
  };
  const auto for_parts = [&](const auto& part_body) {
    const auto on_chunk = [&](int part, corbel_chunks* chunks) {
      range chunk;
      if (corbel_next_chunk(chunks, &chunk.first, &chunk.last) != 0) part_body(static_cast<std::size_t>(part), chunk);
    };
    detail::run_parts(loop, on_chunk, where);
  };

  // First each part's own fold, one place on; then what precedes each part; at last, in the extra place, the total.
  std::vector<std::optional<T>> before(parts + 1);
  before[0].emplace(initial);
  for_parts([&](std::size_t part, range chunk) {
    if (part + 1 == parts) return;
    auto own = static_cast<T>(std::as_const(term)(chunk.first));
    for (const index_t i : range{chunk.first + 1, chunk.last}) own = fold(std::move(own), i);
    before[part + 1].emplace(std::move(own));
  });
  for (std::size_t part = 1; part < parts; ++part) {
    if (!before[part]) return initial;  // the loop was cancelled
    before[part].emplace(static_cast<T>(op(T(*before[part - 1]), std::move(*before[part]))));
  }
  for_parts([&](std::size_t part, range chunk) {
    T own = std::move(*before[part]);
    for (const index_t i : chunk) {
      own = fold(std::move(own), i);
      std::as_const(store)(i, std::as_const(own));
    }
    if (part + 1 == parts) before[parts].emplace(std::move(own));
  });
  return std::move(before[parts]).value_or(std::move(initial));
}

}  // namespace v1
}  // namespace corbel
