// Loops that the workers and the GPUs share. Without a GPU they run on the workers alone.
//
//   corbel::forall(space, corbel::cpu_share(10), corbel::with(corbel::out(a), corbel::in(b)),
//                  CORBEL_KERNEL((index_t i, auto x, auto y) { x(i) = 2 * y(i); }));
#pragma once

#include <corbel/abi/gpu_loop.h>

#include <corbel/detail/hybrid_walk.hpp>
#include <corbel/distributions.hpp>
#include <corbel/kernel.hpp>
#include <tuple>
#include <type_traits>

namespace corbel {
inline namespace v1 {

// How much of each locale's indices its workers get. They take the first, and its GPUs divide the rest.
class cpu_share {
 public:
  // Throws unless it is from 0 to 100.
  explicit cpu_share(double percent) : percent_(percent) {
    if (percent >= 0 && percent <= 100) return;
    detail::throw_error(CORBEL_BAD_ARGUMENT, "a cpu_share is a percentage, from 0 to 100");
  }
  // Each locale learns it from the earlier runs of the same loop.
  static constexpr cpu_share automatic() noexcept { return {}; }

  [[nodiscard]] constexpr double handle() const noexcept { return percent_; }

 private:
  constexpr cpu_share() noexcept = default;

  double percent_ = CORBEL_AUTOMATIC_SHARE;
};

// For a kernel that goes along a matrix's rows: `rows(in(a))`. A GPU gets each element whose first index is one of its
// own, and no halo. The array may have any rank, and `out` promises to write whole rows. Only a loop of rank 1 may
// write them.
template <class Ref, int Intent>
[[nodiscard]] detail::operand_use<Ref, Intent, CORBEL_ROWS> rows(const detail::array_use<Ref, Intent>& use) noexcept {
  static_assert(Intent == CORBEL_IN || !std::is_same_v<Ref, strided_slice<typename Ref::element_type, Ref::rank>>,
                "corbel: the rows of a strided slice cannot be written.");
  return {use.items, use.flags};
}

// For a kernel that reads anywhere in an array, of any shape. Each GPU gets all of it, so on several locales it must be
// replicated.
template <detail::array_or_ref Array>
[[nodiscard]] auto whole(Array&& items) noexcept {
  const auto use = in(items, no_halo);
  return detail::operand_use<std::remove_const_t<decltype(use.items)>, CORBEL_IN, CORBEL_WHOLE>{use.items, use.flags};
}

namespace detail {

// What a hybrid loop can go over, and how its body gets to the owners.
template <std::size_t R, class Walk, class Body, class... Items>
void run_hybrid(Walk /*how*/, const domain<R>& indices, const arguments<Items...>& given, const Body& body,
                site where) {
  detail::spawn_loop<Walk>(indices.handle(), schedule(), given, body, where);
}
template <std::size_t R, class Walk, class Body, class... Items>
void run_hybrid(Walk /*how*/, const owned_indices<R>& indices, const arguments<Items...>& given, const Body& body,
                site where) {
  detail::run_alone<Walk>(indices, given, body, where);
}
template <std::size_t R, class Walk, class Body, class... Items>
void run_hybrid(Walk /*how*/, const box<R>& indices, const arguments<Items...>& given, const Body& body, site where) {
  detail::run_alone<Walk>(corbel::local(indices, where).local_indices(), given, body, where);
}
template <class Walk, class Body, class... Items>
void run_hybrid(Walk how, range indices, const arguments<Items...>& given, const Body& body, site where) {
  detail::run_hybrid(how, box<1>(indices), given, body, where);
}

template <std::size_t R, class Walk, class Body, class... Items>
void run_hybrid(Walk /*how*/, const strided<R>& indices, const arguments<Items...>& given, const Body& body,
                site where) {
  detail::run_alone<Walk>(corbel::local(indices.bounds, where).slice(indices).local_indices(), given, body, where);
}

template <class Indices, std::size_t R = rank_of_set<Indices>>
concept hybrid_indices =
    std::is_same_v<Indices, range> || std::is_same_v<Indices, box<R>> || std::is_same_v<Indices, strided<R>> ||
    std::is_same_v<Indices, domain<R>> || std::is_same_v<Indices, owned_indices<R>>;

template <class... Items>
auto by_gpu_names(const arguments<Items...>& given) noexcept {
  return std::apply([](const auto&... items) { return corbel::with(detail::by_gpu_name(items)...); }, given.items);
}

}  // namespace detail

// One kernel for the workers and the GPUs, over a domain, its `local_indices()`, a range or a box. For `in` and `inout`
// each GPU is sent the elements at its own indices, and their halo. For `out` and `inout` those come back.
template <detail::hybrid_indices Indices, class... Items, class Body, class Text>
void forall(const Indices& indices, cpu_share share, const detail::arguments<Items...>& given,
            detail::kernel<Body, Text> /*body*/, site where = std::source_location::current()) {
  detail::run_hybrid(detail::by_hybrid_kernel<detail::rank_of_set<Indices>, detail::kernel<Body, Text>>(), indices,
                     detail::by_gpu_names(given), share.handle(), where);
}

template <detail::hybrid_indices Indices, class... Items, class Body>
void forall(const Indices& /*indices*/, cpu_share /*share*/, const detail::arguments<Items...>& /*given*/,
            Body /*body*/) {
  static_assert(!std::is_same_v<Body, Body>,
                "corbel: a GPU's code is compiled from a body's text. Write CORBEL_KERNEL((index_t i, ...) { ... }) in "
                "place of the lambda, or add a second body for the GPUs.");
}

// Two bodies, and no copies. `on_cpu` is that of a plain `forall`. `on_gpu(device, indices, items...)` is that of
// `forall_chunks` with a `gpu` in front: it runs on the host, perhaps on a spare thread, and starts that GPU's work.
// The loop then waits for the GPU's main stream.
template <detail::hybrid_indices Indices, class... Items, class OnCpu, std::copy_constructible OnGpu>
  requires(!std::is_convertible_v<OnGpu, site>)
void forall(const Indices& indices, cpu_share share, const detail::arguments<Items...>& given, OnCpu on_cpu,
            OnGpu on_gpu, site where = std::source_location::current()) {
  detail::run_hybrid(detail::by_hybrid_bodies<detail::rank_of_set<Indices>>(), indices, given,
                     detail::hybrid_bodies<OnCpu, OnGpu>{share.handle(), std::move(on_cpu), std::move(on_gpu)}, where);
}

// The collective forms of both.
template <std::size_t R, class... Items, class Body, class Text>
void forall(team members, const domain<R>& indices, cpu_share share, const detail::arguments<Items...>& given,
            detail::kernel<Body, Text> /*body*/, site where = std::source_location::current()) {
  detail::run_collective<detail::by_hybrid_kernel<R, detail::kernel<Body, Text>>>(
      members, indices, detail::by_gpu_names(given), share.handle(), where);
}

template <std::size_t R, class... Items, class OnCpu, std::copy_constructible OnGpu>
  requires(!std::is_convertible_v<OnGpu, site>)
void forall(team members, const domain<R>& indices, cpu_share share, const detail::arguments<Items...>& given,
            OnCpu on_cpu, OnGpu on_gpu, site where = std::source_location::current()) {
  detail::run_collective<detail::by_hybrid_bodies<R>>(
      members, indices, given,
      detail::hybrid_bodies<OnCpu, OnGpu>{share.handle(), std::move(on_cpu), std::move(on_gpu)}, where);
}

}  // namespace v1
}  // namespace corbel
