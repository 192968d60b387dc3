// Reductions, scans and fills over arrays, refs and slices. An `op` must be associative and need not be commutative:
// the elements are folded in row-major order. With the same locales and workers, a result has the same bits on every
// run. The elements and the `op` travel as in `on`.
#pragma once

#include <algorithm>
#include <corbel/array_loop.hpp>
#include <corbel/detail/loop_site.hpp>
#include <cstddef>
#include <cstring>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

namespace corbel {
inline namespace v1 {
namespace detail {

template <class Array>
using value_of = typename std::remove_cvref_t<Array>::value_type;

// A site that `{}` does not convert to, so that this always stands for an identity.
struct given_site : site {
  given_site(site where) noexcept : site(where) {}
  given_site(std::source_location location) noexcept : site(location) {}
};

// A `+` of plain values is taken for an addition. That of strings is none.
template <class T, class Op>
constexpr bool commutes =
    (is_op<Op, T, std::plus> && std::is_trivially_copyable_v<T>) ||
    ((std::is_arithmetic_v<T> || is_a<T, std::complex>) &&
     (is_op<Op, T, std::multiplies> || is_op<Op, T, std::bit_and> || is_op<Op, T, std::bit_or> ||
      is_op<Op, T, std::bit_xor> || is_op<Op, T, std::logical_and> || is_op<Op, T, std::logical_or> ||
      std::is_same_v<Op, minimum> || std::is_same_v<Op, maximum>));

// The numbers of the domain's indices, with owners that are in order.
template <std::size_t R>
domain<1> numbers_in_order(const domain<R>& indices) {
  const range numbers{0, indices.size()};
  return indices.local_indices().size() == numbers.size() ? corbel::local(numbers) : corbel::block(numbers);
}

// Each task fetches its run of the row-major order, a piece at a time.
template <class T, std::size_t R, class Op>
void reduce_fetched(const strided_slice<const T, R>& items, const reduction<T, Op>& what, site where) {
  const auto fold_run = [](range run, const strided_slice<const T, R>& from, const Op& op, site here, T& partial) {
    constexpr index_t most = 1 + (index_t{1} << 20U) / static_cast<index_t>(sizeof(T));
    const corbel_index_set all = detail::describe(from.domain(here), CORBEL_ALL_LOCALES);
    array<T> buffer(range{0, std::min(most, run.size())}, "a reduction's buffer", partial, here);
    T* const piece = buffer.local(out, here).data();
    for (; !run.empty(); run.first += std::min(most, run.size())) {
      point<R> first{};
      index_t rest = run.first;
      for (std::size_t d = R; d-- > 0;) {
        const index_t count = (all.bounds[d].last - 1 - all.bounds[d].first) / all.steps[d] + 1;
        first[d] = all.bounds[d].first + rest % count * all.steps[d];
        rest /= count;
      }
      const std::span<T> fetched(piece, static_cast<std::size_t>(std::min(most, run.size())));
      from.get(first, fetched, here);
      for (const T& element : fetched) partial = static_cast<T>(op(std::move(partial), element));
    }
  };
  corbel::forall_chunks(detail::numbers_in_order(items.domain(where)), with(items, what.op, loop_site{}, what),
                        fold_run, where);
}

struct concatenate {
  template <class List>
  List operator()(List left, List right) const {
    for (auto& item : right) left.push_back(std::move(item));
    return left;
  }
};

// The owners of `to` are in order, and `from` is aligned with it. One loop folds each chunk, and a second, which is
// cut in the same way, scans each from the fold of those before it.
template <class T, class Op>
T scan_aligned(const strided_slice<T>& to, const strided_slice<const T>& from, const Op& op, T total, bool is_inclusive,
               site where) {
  using by_start = std::vector<std::pair<index_t, T>>;
  const auto fold_chunk = [](range chunk, const auto& terms, const Op& fold, by_start& folds) {
    T own = terms(chunk.first);
    for (const index_t i : range{chunk.first + 1, chunk.last}) own = static_cast<T>(fold(std::move(own), terms(i)));
    folds.emplace_back(chunk.first, std::move(own));
  };
  const auto scan_chunk = [is_inclusive](range chunk, const auto& results, const auto& terms, const Op& fold,
                                         const by_start& before) {
    const auto is_earlier = [&](const auto& each) { return each.first < chunk.first; };
    T own = std::partition_point(before.begin(), before.end(), is_earlier)->second;
    for (const index_t i : chunk) {
      const T term = terms(i);  // NOLINT(performance-unnecessary-copy-initialization): `results` may be `terms`
      if (!is_inclusive) results(i) = own;
      own = static_cast<T>(fold(std::move(own), term));
      if (is_inclusive) results(i) = own;
    }
  };
  const domain<1> indices = to.domain(where);
  const schedule even = static_schedule(4096);
  by_start folds;
  detail::spawn_loop<by_boxes<1>>(indices.handle(), even,
                                  with(in(from, no_halo), op, corbel::reduce_into(folds, concatenate{}, {})),
                                  fold_chunk, where);
  // A cancelled loop round the caller skips chunks, and would skip the second loop's too.
  if (cancelled()) return total;
  for (auto& [start, own] : folds) own = std::exchange(total, static_cast<T>(op(T(total), std::as_const(own))));
  detail::spawn_loop<by_boxes<1>>(indices.handle(), even, with(out(to), in(from, no_halo), op, folds), scan_chunk,
                                  where);
  return total;
}

template <class To, class From, class Op>
value_of<To> scan_array(To& target, const From& source, const Op& op, const value_of<To>& identity, bool is_inclusive,
                        site where) {
  using T = value_of<To>;
  static_assert(To::rank == 1 && From::rank == 1, "corbel: a scan needs one dimension. fix<D>(i) drops one.");
  static_assert(std::is_same_v<T, value_of<From>>, "corbel: a scan needs one type of element on both sides.");
  static_assert(!std::is_const_v<typename std::remove_cvref_t<decltype(detail::borrow(target))>::element_type>,
                "corbel: a const array cannot take a scan's results.");
  const auto from_zero = [where](const auto& items) {
    return items.reindex(range{0, items.domain(where).size()}, where);
  };
  const strided_slice<T> to = from_zero(detail::borrow(target));
  const strided_slice<const T> from = from_zero(detail::borrow(source));
  const domain<1> indices = to.domain(where);
  if (indices.size() != 0 && detail::describe(indices, CORBEL_ALL_LOCALES).is_ordered == 0) {
    array<T> copy(detail::numbers_in_order(indices), "a scan's copy", identity, where);
    corbel::assign(copy, from, where);
    const T total = detail::scan_aligned<T>(copy.ref(where), copy.ref(where), op, identity, is_inclusive, where);
    corbel::assign(to, copy, where);
    return total;
  }
  const bool may_overlap = std::memcmp(&to.handle(), &from.handle(), sizeof(corbel_array)) == 0;
  if (!may_overlap && indices.size() == from.domain(where).size() && corbel::aligned(indices, from.domain(where))) {
    return detail::scan_aligned<T>(to, from, op, identity, is_inclusive, where);
  }
  corbel::assign(to, from, where);
  return detail::scan_aligned<T>(to, to, op, identity, is_inclusive, where);
}

}  // namespace detail

// The fold of all elements, or `identity` if there is none. No element leaves its owner if `op` is a standard one on
// numbers, or if the rank is 1 and the owners are in order.
template <detail::array_or_ref Array, class Op>
[[nodiscard]] detail::value_of<Array> reduce(const Array& items, Op op, const detail::value_of<Array>& identity,
                                             site where = std::source_location::current()) {
  using T = detail::value_of<Array>;
  T total = identity;
  const auto what = corbel::reduce_into(total, op, identity);
  const auto indices = items.domain(where);
  if constexpr (!detail::commutes<T, Op>) {
    if (detail::describe(indices, CORBEL_ALL_LOCALES).is_ordered == 0) {
      detail::reduce_fetched<T, Array::rank>(detail::borrow(items), what, where);
      return total;
    }
  }
  if constexpr (detail::commutes<T, Op> || Array::rank == 1) {
    auto fold_in = [](const auto& at, const auto& elements, const Op& fold, T& partial) {
      partial = static_cast<T>(fold(std::move(partial), elements(at)));
    };
    corbel::forall(indices, with(in(items, no_halo), op, what),
                   detail::of_point<Array::rank, decltype(fold_in)>{fold_in}, where);
  }
  return total;
}

// For the arithmetic, bitwise and logical operations of <functional>, and for `minimum` and `maximum`.
template <detail::array_or_ref Array, class Op>
[[nodiscard]] detail::value_of<Array> reduce(const Array& items, Op op,
                                             detail::given_site where = std::source_location::current()) {
  return corbel::reduce(items, op, detail::identity_of<detail::value_of<Array>, Op>(), where);
}

template <detail::array_or_ref Array>
[[nodiscard]] detail::value_of<Array> sum(const Array& items, site where = std::source_location::current()) {
  return corbel::reduce(items, std::plus<>{}, where);
}

// Each element of `to` becomes the fold of those of `from` up to and with its own place. Returns the fold of all. The
// two have one dimension and one size, and any distributions. They may be the same, or overlap.
template <detail::array_or_ref To, detail::array_or_ref From, class Op>
detail::value_of<To> inclusive_scan(To&& to, const From& from, Op op, const detail::value_of<To>& identity,
                                    site where = std::source_location::current()) {
  return detail::scan_array(to, from, op, identity, true, where);
}

template <detail::array_or_ref To, detail::array_or_ref From, class Op = std::plus<>>
detail::value_of<To> inclusive_scan(To&& to, const From& from, Op op = {},
                                    detail::given_site where = std::source_location::current()) {
  return detail::scan_array(to, from, op, detail::identity_of<detail::value_of<To>, Op>(), true, where);
}

// As `inclusive_scan`, without the element's own place. So the first is `identity`.
template <detail::array_or_ref To, detail::array_or_ref From, class Op>
detail::value_of<To> exclusive_scan(To&& to, const From& from, Op op, const detail::value_of<To>& identity,
                                    site where = std::source_location::current()) {
  return detail::scan_array(to, from, op, identity, false, where);
}

template <detail::array_or_ref To, detail::array_or_ref From, class Op = std::plus<>>
detail::value_of<To> exclusive_scan(To&& to, const From& from, Op op = {},
                                    detail::given_site where = std::source_location::current()) {
  return detail::scan_array(to, from, op, detail::identity_of<detail::value_of<To>, Op>(), false, where);
}

// Assigns `value` to each element, on its owner.
template <detail::array_or_ref Array>
void fill(Array&& items, const detail::value_of<Array>& value, site where = std::source_location::current()) {
  auto store = [](const auto& at, const auto& elements, const auto& each) { elements(at) = each; };
  corbel::forall(items.domain(where), with(out(items), value),
                 detail::of_point<std::remove_cvref_t<Array>::rank, decltype(store)>{store}, where);
}

}  // namespace v1
}  // namespace corbel
